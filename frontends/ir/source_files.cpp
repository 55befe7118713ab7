#include "frontends/ir/source_files.h"

#include <llvm/Support/MemoryBuffer.h>

#include "frontends/toolchain.h"

namespace npusim::frontends {

std::string read_file(const std::filesystem::path& path) {
  const auto file = llvm::MemoryBuffer::getFile(path.string());
  return file ? (*file)->getBuffer().str() : "";
}

const std::filesystem::path& header_folder() {
  static const auto kFolder =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("headers");
  return kFolder;
}

bool is_users_file(std::string_view path) {
  return !path.starts_with(header_folder().native()) && !is_system_header(path);
}

}  // namespace npusim::frontends
