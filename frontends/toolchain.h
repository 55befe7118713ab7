#pragma once

// Where clang, its tools and the system's headers are.

#include <filesystem>
#include <string>
#include <string_view>

namespace npusim::frontends {

/// For kernels.
constexpr std::string_view kKernelCompiler = "clang-19";
/// For code that runs on the host, and so must match its libraries.
constexpr std::string_view kHostCompiler = "clang++-19";

/// Its path if npusim came with its own, in toolchain/bin of npusim-cc's folder. Otherwise its
/// name, to look for on the PATH.
std::string find_tool(const std::filesystem::path& compiler_folder, std::string_view name);

/// Whether it belongs to the compiler, or to the C or C++ library.
bool is_system_header(std::string_view path);

}  // namespace npusim::frontends
