#pragma once

// A tensor's data type and shape, known wholly or in part.

#include <optional>
#include <string>
#include <string_view>

#include "isa/types.h"

namespace npusim {

struct TensorHint {
  std::optional<DType> type{};
  std::optional<Shape> shape{};

  /// With its gaps filled from `other`.
  [[nodiscard]] TensorHint or_else(const TensorHint& other) const {
    return {type ? type : other.type, shape ? shape : other.shape};
  }
};

struct TensorType {
  DType type = DType::f16;
  Shape shape{};

  operator TensorHint() const { return {type, shape}; }
  bool operator==(const TensorType&) const = default;
};

/// "DTYPE:SHAPE" or "DTYPE". Throws InputError.
TensorHint parse_tensor_hint(std::string_view text);
/// Such as "float16 4x1024"; "?" stands for what is not known.
std::string format_hint(const TensorHint& hint);

}  // namespace npusim
