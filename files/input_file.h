#pragma once

#include <string>
#include <string_view>

#include "files/tensor.h"

namespace npusim::inline files {

/// All bytes of a file, pipe or /dev/stdin, as a uint8 tensor. A large regular file is mapped, and
/// writing to the bytes never changes it. Throws InputError naming the path and the cause.
Tensor read_bytes(const std::string& path);
/// Reads in what is mapped, so that its first use is not slowed.
void load_pages(const Tensor& tensor);

inline std::string_view as_text(const Tensor& file) {
  return {file.as<char>().data(), file.bytes().size()};
}

/// All bytes of a file as a string, for sources and other text.
std::string read_text(const std::string& path);

/// Throws InputError naming the path, if it is a larger file than a source or a baseline may be.
void require_modest_size(const std::string& path);

}  // namespace npusim::inline files
