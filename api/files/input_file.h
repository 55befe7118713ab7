#pragma once

#include <string>

#include "api/tensor.h"

namespace npusim {

/// All bytes of a file, pipe or /dev/stdin, as a uint8 tensor. A large regular file is mapped, and
/// writing to the bytes never changes it. Throws InputError naming the path and the cause.
Tensor read_bytes(const std::string& path);

/// The same as a string, for sources and other text.
std::string read_text(const std::string& path);

}  // namespace npusim
