#pragma once

// Running sums along either axis of a matrix, in float and in order.

#include "move.h"

#ifndef __NPUSIM_UNNAMED /* CumSum CumSumConfig CumSumInfo */

namespace AscendC {

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
  bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo {
  uint32_t outter = 0, inner = 0;
};

namespace detail::lib {

/// Adds to each row all those above it. Rows of half are widened in `room`.
template <class T>
__NPUSIM_CALL void AccumulateDown(const Rows<T>& y, const Rows<T>& x, float* room) {
  const Rows<float> wide = AsFloat(x, room);
  const Rows<float> sums{kIsAny<T, float> ? reinterpret_cast<float*>(y.at) : room, y.columns,
                         y.rows};
  const auto row = [&](const Rows<float>& tile, int64_t at)
                       __NPUSIM_LAMBDA { return Reals{tile.At(at), y.columns}; };
  row(sums, 0) = From(row(wide, 0));
  for (int64_t at = 1; at < y.rows; ++at) {
    row(sums, at) = row(sums, at - 1) + row(wide, at);
  }
  if constexpr (!kIsAny<T, float>) {
    y = From(sums);
  }
}

/// Turns groups of 16 rows into columns, and back.
template <class T>
__NPUSIM_CALL void AccumulateAlong(Call& call, const Rows<T>& y, const Rows<T>& x) {
  const uint32_t least = sizes::CumSum(1, y.columns, sizeof(T));
  call.Require(least);
  const int64_t atOnce = min(call.bytes / least * 16, sizes::Rounded(y.rows, 16));
  T* const turned = call.Take<T>(atOnce * y.columns);
  float* const room = call.Take(0);
  InPieces(y.rows, atOnce, [&](int64_t top, int64_t rows) __NPUSIM_LAMBDA {
    const Rows<T> columns{turned, sizes::Rounded(rows, 16), y.columns};
    const auto turn = [&](auto toColumns, const Rows<T>& side, T* spare) __NPUSIM_LAMBDA {
      for (int64_t first = 0; first < rows; first += 16) {
        Turn<T, toColumns>(
            [&](int at) __NPUSIM_LAMBDA {
              return first + at < rows ? side.At(top + first + at)
                                       : spare + (toColumns ? 0 : at * y.columns);
            },
            [&](int64_t at) __NPUSIM_LAMBDA { return columns.At(at, first); }, y.columns,
            columns.pitch);
      }
      VectorBarrier();
    };
    turn(std::true_type(), x, x.At(top));
    AccumulateDown(columns, columns, room);
    turn(std::false_type(), y, reinterpret_cast<T*>(room));
  });
}

template <const CumSumConfig& config, class T>
__NPUSIM_CALL void RunningSums(Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& lastRow,
                               const LocalTensor<T>& src, const CumSumInfo& shape) {
  call.RequireBlocks<Floats<T>>(shape.inner, "inner");
  call.RequireThat(shape.outter != 0 && shape.inner != 0, "a shape that is not empty");
  const Rows<T> x{src.Pointer(), shape.inner, shape.outter},
      y{dst.Pointer(), shape.inner, shape.outter};
  if constexpr (config.isLastAxis) {
    AccumulateAlong(call, y, x);
  } else {
    call.Require(kIsAny<T, half> ? 4 * shape.inner * shape.outter : 0);
    AccumulateDown(y, x, call.Take(0));
  }
  if constexpr (config.outputLastRow) {
    call.NoteOperands(lastRow);
    Lanes<T>{lastRow.Pointer(), y.columns} = From(Lanes<T>{y.At(y.rows - 1), y.columns});
  }
}

}  // namespace detail::lib

// clang-format off
__NPUSIM_WITH_TMP_OR_STACK(CumSum, (class T, const CumSumConfig& config = defaultCumSumConfig),
    (const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src),
    (const CumSumInfo& info), RunningSums<config>(call, dst, lastRow, src, info))
// clang-format on

}  // namespace AscendC

#endif
