#include "files/files_read.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "isa/errors.h"

namespace npusim::inline files {
namespace {

thread_local FilesRead* current_files = nullptr;

}  // namespace

FilesRead::Scope::Scope(FilesRead& files) : outer_(std::exchange(current_files, &files)) {}
FilesRead::Scope::~Scope() { current_files = outer_; }

void FilesRead::add(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  paths_.insert(path);
}

std::vector<std::string> FilesRead::paths() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> regular;
  std::ranges::copy_if(paths_, back_inserter(regular), [](const std::string& path) {
    std::error_code is_no_file;
    return std::filesystem::is_regular_file(path, is_no_file);
  });
  return regular;
}

void note_read(const std::string& path) {
  if (current_files != nullptr) {
    current_files->add(path);
  }
}

void refuse_replacing(const std::string& output, const std::vector<std::string>& read) {
  for (const std::string& path : read) {
    if (std::error_code is_no_file; std::filesystem::equivalent(output, path, is_no_file)) {
      throw InputError(output + ": this call reads the file, and would replace it");
    }
  }
}

}  // namespace npusim::inline files
