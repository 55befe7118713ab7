#include "frontends/toolchain.h"

#include <algorithm>
#include <array>

namespace npusim::frontends {

std::string find_tool(const std::filesystem::path& compiler_folder, std::string_view name) {
  const std::filesystem::path own = compiler_folder / "toolchain/bin" / name;
  return std::filesystem::exists(own) ? own.native() : std::string(name);
}

bool is_system_header(std::string_view path) {
  constexpr std::array kFolders{"/usr/include/", "/lib/gcc/", "/lib/clang/"};
  return std::ranges::any_of(
      kFolders, [&](const char* folder) { return path.find(folder) != std::string_view::npos; });
}

}  // namespace npusim::frontends
