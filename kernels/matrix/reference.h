#pragma once

// The product by which the matrix kernels' references are computed. It shares nothing with the
// simulator's.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/operator.h"

namespace npusim::matrix {

/// Elements of any type on the host. Steps count elements.
struct HostMatrix {
  const std::byte* first = nullptr;
  DType type{};
  int64_t row_step = 0;
  int64_t column_step = 1;

  [[nodiscard]] HostMatrix from(int64_t row, int64_t column) const {
    return {first + (row * row_step + column * column_step) * size_of(type), type, row_step,
            column_step};
  }
};

/// [m, k] by [k, n], in rows. Each sum takes its products in ascending k, and is rounded to float32
/// after each.
std::vector<float> host_product(const HostMatrix& a, const HostMatrix& b, int64_t m, int64_t k,
                                int64_t n);

/// Of the chunks that such a reference is asked for: each reads all of the right factor.
constexpr size_t kReferenceBytes = 4 << 20;

/// Rounds a chunk's elements from the whole rows, of `columns` each, that `compute` gives.
void fill_rows(const Chunk& chunk, DType type, int64_t columns, bool saturates,
               const std::function<std::vector<double>(int64_t top, int64_t rows)>& compute);

}  // namespace npusim::matrix
