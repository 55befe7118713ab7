#include "api/run/output_set.h"

#include <fmt/format.h>

#include <filesystem>

#include "api/request.h"
#include "files/tensor_file.h"
#include "isa/errors.h"

namespace npusim::api {

OutputSet::OutputSet(const Request& request) : read_paths_(request.source.files) {
  read_paths_.push_back(request.chip);
  for (const TensorArgument& tensor : request.tensors) {
    for (const TensorSource* source : {&tensor.input, &tensor.expected}) {
      if (const auto* path = std::get_if<std::string>(source)) {
        read_paths_.push_back(*path);
      }
    }
  }
}

OutputFile* OutputSet::open(const std::string& path) {
  for (const std::string& read : read_paths_) {
    if (std::error_code is_no_file; std::filesystem::equivalent(path, read, is_no_file)) {
      throw InputError(fmt::format("{}: this call reads the file, and would replace it", path));
    }
  }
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
