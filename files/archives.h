#pragma once

// Files that hold several tensors by name: NumPy's .npz, and .safetensors.

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "files/tensor.h"

namespace npusim::inline files {

/// Gives the position of the wanted one among an archive's keys.
using KeyChooser = std::function<size_t(const std::vector<std::string>& keys)>;

/// As decode_npy(). Only the chosen tensor's data are read.
Tensor decode_npz(const Tensor& file, const KeyChooser& choose, std::optional<DType> wanted);
Tensor decode_safetensors(const Tensor& file, const KeyChooser& choose,
                          std::optional<DType> wanted);

void print_npz(std::ostream& out, const NamedTensors& tensors);
void print_safetensors(std::ostream& out, const NamedTensors& tensors);

}  // namespace npusim::inline files
