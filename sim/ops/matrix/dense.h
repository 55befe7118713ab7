#pragma once

// Products of dense arrays, for the chips whose matrix unit works in ordinary local memory.

#include <array>

#include "sim/ops/matrix/setup.h"
#include "sim/ops/structured/arrays.h"

namespace npusim::matrix {

/// What an instruction does besides multiplying.
struct Arithmetic {
  ProductTypes types{};
  const ProductRate* rate = nullptr;
  bool accumulates = false;
  /// How it finds what it adds to.
  DType earlier_type{};
  int earlier_shift = 0;
  /// Of the bias, if there is one.
  std::optional<DType> bias_type{};
  std::array<int64_t, 2> zero_point{};
};

/// `bias` is the position of that operand, if the row has one.
Arithmetic read_arithmetic(Setup& setup, std::optional<size_t> bias);
/// Stops the run if the product is too large for npusim.
void require_room(Setup& setup, int64_t m, int64_t k, int64_t n);

/// Rows that run along k.
struct DenseFactor {
  DType type{};
  int64_t zero_point = 0;
  const std::byte* values = nullptr;
  /// Its undefined bytes, while the arrays are tracing those.
  const std::byte* marks = nullptr;
};

struct DenseProduct {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  DenseFactor left{};
  DenseFactor right{};
  /// Each is null if the instruction has none.
  const std::byte* earlier = nullptr;
  const std::byte* bias = nullptr;
  bool is_bias_by_row = false;
  /// In rows. It may be `earlier`.
  std::byte* result = nullptr;
};

/// Computes values or marks, as the arrays hold. Returns an element that overflowed, or
/// kNoOverflow.
int64_t multiply(structured::Arrays& arrays, const Arithmetic& arithmetic,
                 const DenseProduct& product);

/// Makes a factor from a view by `arrange(elements)`, which returns them as rows along k.
template <class Arrange>
DenseFactor factor_of(structured::Arrays& arrays, size_t view, DType type, int64_t zero_point,
                      Arrange arrange) {
  return {type, zero_point, arrange(arrays.values(view), false),
          arrays.tracing() ? arrange(arrays.read(view), true) : nullptr};
}

}  // namespace npusim::matrix
