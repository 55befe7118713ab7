#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "files/tensor.h"

namespace npusim::inline files {

/// Elements agree if |actual - expected| <= atol + rtol * |expected|. Any NaN equals any other, an
/// infinity only itself, and 0 equals -0. A float also agrees with a wider one that rounds to it.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

struct Mismatch {
  /// In row-major order.
  int64_t index = 0;
  /// Register bits: see format_value() and to_double().
  uint64_t actual = 0;
  uint64_t expected = 0;
  /// |actual - expected|; infinite if only one is a NaN.
  double error = 0;
};

/// Compares a tensor with its reference, a chunk at a time.
struct Comparison {
  static constexpr size_t kMostListed = 8;

  DType type{};
  Tolerance tolerance{};
  /// The reference's; see can_compare().
  DType expected_type = type;

  int64_t compared = 0;
  int64_t mismatches = 0;
  /// How many more elements the tensor has than its reference; they count as mismatches.
  int64_t surplus = 0;
  /// The mismatch with the largest error.
  Mismatch worst{};
  std::vector<Mismatch> first{};
  /// If set, hears of each.
  std::function<void(const Mismatch&)> on_mismatch{};

  /// Takes the next elements of both tensors, as many of each.
  void add(std::span<const std::byte> actual, std::span<const std::byte> expected);

  [[nodiscard]] bool matches() const { return mismatches == 0; }
  /// "3 of 1024 elements differ; ..." in a few lines, with indices into `shape`.
  [[nodiscard]] std::string describe(const Shape& shape) const;
};

/// "[2, 3]" for an index in row-major order.
std::string format_index(int64_t index, const Shape& shape);

/// Whether `wide` has every value of `narrow`.
bool can_hold(DType wide, DType narrow);
/// Whether the reference's type holds the other, or is a narrower one of its kind.
bool can_compare(DType actual, DType expected);

/// Throws InputError unless the element counts agree, and the types can be compared.
Comparison compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});

}  // namespace npusim::inline files
