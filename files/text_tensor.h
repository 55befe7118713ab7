#pragma once

// Tensors as rows of numbers.

#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "files/tensor.h"

namespace npusim::inline files {

/// Throws InputError naming `path` and the line.
Tensor parse_text_tensor(std::string_view text, const std::string& path, DType type,
                         const std::optional<Shape>& shape);

/// One line for each run of the last axis; a tensor of rank 1 is a column.
void print_text_tensor(std::ostream& out, const Tensor& tensor, char separator);

}  // namespace npusim::inline files
