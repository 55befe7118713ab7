#include "api/output_set.h"

#include <fmt/format.h>

#include "api/files/tensor_file.h"
#include "isa/errors.h"

namespace npusim::api {

OutputFile* OutputSet::open(const std::string& path) {
  return path.empty() ? nullptr : add(OutputFile(path));
}

OutputFile* OutputSet::open_tensor(const std::string& path) {
  return path.empty() ? nullptr : add(create_tensor_file(path));
}

OutputFile* OutputSet::add(OutputFile file) {
  for (const OutputFile& other : files_) {
    if (file.collides_with(other)) {
      throw InputError(fmt::format("{}: two outputs would go to this one file", file.path()));
    }
  }
  return &files_.emplace_back(std::move(file));
}

void OutputSet::keep(OutputFile& file, std::string contents) {
  file.finish();
  kept_.emplace_back(&file, std::move(contents));
}

void OutputSet::keep_text(OutputFile& file, std::string_view text, std::string contents) {
  file.write(std::as_bytes(std::span(text)));
  keep(file, std::move(contents));
}

std::vector<std::pair<std::string, std::string>> OutputSet::commit(
    const std::function<void()>& poll) {
  if (poll) {
    poll();
  }
  std::vector<std::pair<std::string, std::string>> written;
  for (const auto& [file, contents] : kept_) {
    file->commit();
    written.emplace_back(file->path(), contents);
  }
  return written;
}

}  // namespace npusim::api
