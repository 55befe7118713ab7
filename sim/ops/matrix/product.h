#pragma once

// The host's matrix product, over the layouts of Ascend's L0 buffers.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "isa/matrix.h"

namespace npusim::matrix {

/// Rows that run along k, in fractals: 16 rows by one block.
struct Factor {
  const std::byte* fractals = nullptr;
  FactorType type{};
  /// Bytes to the fractal that has the next 16 rows, and to the one that has the next block.
  int64_t band_pitch = 0;
  int64_t block_pitch = 0;
  /// How float32 becomes HF32.
  bool ties_away = false;
};

/// sums(i, j) += left(i, k) * right(j, k), for ascending k. A float sum takes each product exactly
/// and rounds once, to float32; an integer sum saturates.
struct Product {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  Factor left{};
  Factor right{};
  /// In strips of 16 columns, each of m rows rounded up to 16. Their padding gets any values.
  std::byte* sums = nullptr;
  /// f32, i32 or u32.
  DType type = DType::f32;
  /// Otherwise the sums start from 0.
  bool accumulates = false;
  /// Set if a sum is a NaN. May be null.
  bool* has_nan = nullptr;

  [[nodiscard]] int64_t index_of(int64_t row, int64_t column) const {
    return (column / kSide * rounded_up(m, kSide) + row) * kSide + column % kSide;
  }
  /// The (row, column) of an index.
  [[nodiscard]] std::pair<int64_t, int64_t> place_of(int64_t index) const {
    const int64_t strip = index_of(0, kSide);
    return {index % strip / kSide, index / strip * kSide + index % kSide};
  }
  [[nodiscard]] int64_t padded_elements() const {
    return rounded_up(m, kSide) * rounded_up(n, kSide);
  }
};

/// Returns the index of a sum that overflowed. Integer factors have at most 8 bits.
std::optional<int64_t> multiply(const Product& product);

}  // namespace npusim::matrix
