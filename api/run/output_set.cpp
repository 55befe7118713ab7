#include "api/run/output_set.h"

#include <fmt/format.h>

#include "files/tensor_file.h"
#include "isa/errors.h"

namespace npusim::api {

OutputFile* OutputSet::open(const std::string& path, Kind kind) {
  if (path.empty()) {
    return nullptr;
  }
  OutputFile file = kind == Kind::text ? OutputFile(path) : create_tensor_file(path);
  refuse_if_read(file, kind);
  for (const auto& [other, its_kind] : files_) {
    if (file.collides_with(other)) {
      throw InputError(fmt::format("{}: two outputs would go to this one file", path));
    }
  }
  return &files_.emplace_back(std::move(file), kind).first;
}

void OutputSet::refuse_if_read(const OutputFile& file, Kind kind) const {
  refuse_replacing(file.path(), kind == Kind::output ? shared_.sources_read.paths()
                                                     : files_read_by(request_, shared_));
}

void OutputSet::keep(OutputFile& file, std::string contents) {
  file.finish();
  kept_.emplace_back(&file, std::move(contents));
}

void OutputSet::keep_text(OutputFile& file, std::string_view text, std::string contents) {
  file.write(std::as_bytes(std::span(text)));
  keep(file, std::move(contents));
}

std::vector<std::pair<std::string, std::string>> OutputSet::commit() {
  if (request_.launch.poll) {
    request_.launch.poll();
  }
  // A sweep's points have read more since the files were opened.
  for (const auto& [file, kind] : files_) {
    refuse_if_read(file, kind);
  }
  std::vector<std::pair<std::string, std::string>> written;
  for (const auto& [file, contents] : kept_) {
    file->commit();
    written.emplace_back(file->path(), contents);
  }
  return written;
}

}  // namespace npusim::api
