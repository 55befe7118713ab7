#pragma once

// NumPy's .npy format.

#include <optional>
#include <string>

#include "files/tensor.h"

namespace npusim::inline files {

/// Booleans are bytes of 0 and 1, of either sign.
constexpr DType type_for_booleans(std::optional<DType> wanted) {
  return wanted == DType::i8 ? DType::i8 : DType::u8;
}

bool is_npy(const Tensor& file);
/// Shares the file's bytes where it can. Throws InputError with no place.
Tensor decode_npy(const Tensor& file, std::optional<DType> wanted);
/// What goes before the tensor's bytes.
std::string npy_header(const Tensor& tensor);

}  // namespace npusim::inline files
