#pragma once

// Reductions along one axis of a matrix.

#include "fold.h"

// clang-format off
#ifndef __NPUSIM_UNNAMED /* Sum SumParams Mean MeanParams Pattern ReduceXorSum */
// clang-format on

namespace AscendC {

struct SumParams {
  uint32_t outter = 1, inner, n;
};
struct MeanParams {
  uint32_t outter = 1, inner, n;
};

/// R marks the axis that is reduced.
namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

namespace detail::lib {

template <class T, class Params>
__NPUSIM_CALL Rows<T> RowsOf(const Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                             const Params& params) {
  call.RequireBlocks<Floats<T>>(params.inner, "inner");
  call.RequireThat(params.n - 1 < params.inner, "an n of 1 to inner");
  call.RequireApart<Overlap::onlyInPlace>({dst, params.outter},
                                          {src, (params.outter - 1) * params.inner + params.n});
  return {src.Pointer(), params.n, params.outter, params.inner};
}

template <class T>
__NPUSIM_CALL void SumRows(Call& call, T* results, const Rows<T>& src) {
  if (src.columns <= kLanes<T>) {
    return ReduceShortRows<ReduceType::SUM>(results, src);
  }
  call.Require(sizes::Sum(src.columns, sizeof(T)));
  for (int64_t row = 0; row < src.rows; ++row) {
    SumAsTree(results + row, src.At(row), src.columns, call.Take<T>(0));
  }
}

template <class Sum, class T>
__NPUSIM_CALL void AverageRows(Call& call, T* results, const Rows<T>& src) {
  static_assert(kIsAny<Sum, T, float>, "accType is T or float");
  const float share = 1.0f / src.columns;
  if constexpr (kIsAny<Sum, T>) {
    SumRows(call, results, src);
    Lanes<T>{results, src.rows} *= share;
  } else {
    call.Require(sizes::Mean(src.columns, sizeof(T), 4));
    float* const wide = call.Take(src.columns);
    for (int64_t row = 0; row < src.rows; ++row) {
      SumAsTree(wide, AsFloat(Lanes<T>{src.At(row), src.columns}, wide).at, src.columns, wide);
      Await<HardEvent::V_S>();
      results[row] = *wide * share;
      Await<HardEvent::S_V>();
    }
    PublishResult();
  }
}

/// The chip cannot multiply across lanes, so the scalar unit takes the last block of each row.
template <bool isReuseSource>
__NPUSIM_CALL void MultiplyRows(Call& call, float* results, const Rows<float>& src) {
  float* const block = call.Take(8);
  const int64_t blocks = src.columns / 8;
  for (int64_t row = 0; row < src.rows; ++row) {
    if (blocks != 0) {
      FoldRows(__NPUSIM_BINARY_ROW("vmul"), block, Rows<float>{src.At(row), 8, blocks},
               isReuseSource ? src.At(row) : call.Take(0));
    }
    Await<HardEvent::V_S>();
    float product = 1;
    for (int lane = 0; blocks != 0 && lane < 8; ++lane) {
      product *= block[lane];
    }
    for (int64_t column = 8 * blocks; column < src.columns; ++column) {
      product *= *src.At(row, column);
    }
    results[row] = product;
  }
  PublishResult();
}

/// Of bytes that are 0 or 1.
template <ReduceType type>
__NPUSIM_CALL void ReduceTruthRows(Call& call, uint8_t* results, const Rows<uint8_t>& src) {
  const Lanes<half> wide{call.Take<half>(src.columns), src.columns};
  const Lanes<half> truths{call.Take<half>(src.rows), src.rows};
  for (int64_t row = 0; row < src.rows; ++row) {
    wide = From(Lanes<uint8_t>{src.At(row), 0});
    ReduceRows<type>(truths.at + row, {wide.at, src.columns, 1, 0}, wide.at);
  }
  Lanes<uint8_t>{results, src.rows} = From(truths);
}

/// `type` is NONE for a product.
template <ReduceType type, class Axes, bool isReuseSource, class T>
__NPUSIM_CALL void ReduceByPattern(Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                   const uint32_t shape[], bool srcInnerPad) {
  static_assert(kIsAny<Axes, Pattern::Reduce::AR, Pattern::Reduce::RA>, "the pattern is AR or RA");
  constexpr bool kOfRows = kIsAny<Axes, Pattern::Reduce::AR>;
  constexpr sizes::Fold kFold = type == ReduceType::SUM    ? sizes::Fold::sum
                                : type == ReduceType::NONE ? sizes::Fold::product
                                                           : sizes::Fold::extreme;
  call.RequireThat(srcInnerPad || shape[1] % kPerBlock<T> == 0, "rows that are padded to 32 B");
  call.Require(sizes::Reduce(kFold, kOfRows, shape[0], shape[1], sizeof(T), isReuseSource));
  const Rows<On910B<T>> x{src.Pointer(), shape[1], shape[0],
                          sizes::Rounded(shape[1], kPerBlock<T>)};
  call.RequireApart<Overlap::onlyInPlace>({dst, shape[kOfRows ? 0 : 1]}, {src, x.rows * x.pitch});
  T* const work = isReuseSource ? x.at : call.Take<T>(0);
  if constexpr (!kOfRows && sizeof(T) == 1) {
    FoldRows(type == ReduceType::MAX ? __NPUSIM_BINARY_ROW("vor") : __NPUSIM_BINARY_ROW("vand"),
             As<int16_t>(dst), {As<int16_t>(src), (x.columns + 1) / 2, x.rows, x.pitch / 2},
             reinterpret_cast<int16_t*>(work));
  } else if constexpr (!kOfRows) {
    FoldRows(type == ReduceType::NONE ? __NPUSIM_BINARY_ROW("vmul") : kCombiningRow<type>,
             dst.Pointer(), x, work);
  } else if constexpr (sizeof(T) == 1) {
    ReduceTruthRows<type>(call, dst.Pointer(), x);
  } else if constexpr (type == ReduceType::NONE) {
    MultiplyRows<isReuseSource>(call, dst.Pointer(), x);
  } else {
    ReduceRows<type>(dst.Pointer(), x, work, isReuseSource ? x.pitch : kLanes<T>);
  }
}

/// The sum saturates.
template <bool isReuseSource>
__NPUSIM_CALL void SumXor(Call& call, int16_t* result, const Lanes<int16_t>& a,
                          const Lanes<int16_t>& b) {
  const Reals wide{call.Take(a.columns), a.columns};
  const Lanes<int16_t> both = wide.As<int16_t>().Columns(0, a.columns);
  const Lanes<int16_t> either{isReuseSource ? a.at : call.Take<int16_t>(a.columns), a.columns};
  both = a & b;
  both = ~both;
  either = a | b;
  either = either & both;
  if constexpr (kIs310P) {
    either.As<half>() = From(either);
    wide = From(either.As<half>());
  } else {
    wide = From(either);
  }
  SumAsTree(wide.at, wide.at, wide.columns, wide.at);
  Await<HardEvent::V_S>();
  *result = max(min(*wide.at, float{INT16_MAX}), float{INT16_MIN});
  PublishResult();
}

}  // namespace detail::lib

#define __NPUSIM_BY_PATTERN(Name, type, then, ...)                                          \
  __NPUSIM_WITH_TMP_OR_STACK(Name, (class T, class pattern, bool isReuseSource = false),    \
                             (const LocalTensor<T>& dst, const LocalTensor<T>& src),        \
                             (const uint32_t srcShape[], bool srcInnerPad),                 \
                             ReduceByPattern<ReduceType::type, pattern, isReuseSource,      \
                                             typename detail::Takes<T, __VA_ARGS__>::Type>( \
                                 call, dst, src, srcShape, srcInnerPad);                    \
                             then)

// clang-format off
__NPUSIM_BY_PATTERN(ReduceSum, SUM, , float)
__NPUSIM_BY_PATTERN(ReduceProd, NONE, , float)
__NPUSIM_BY_PATTERN(ReduceMax, MAX, , half, float)
__NPUSIM_BY_PATTERN(ReduceMin, MIN, , half, float)
__NPUSIM_BY_PATTERN(ReduceAny, MAX, , uint8_t, float)
__NPUSIM_BY_PATTERN(ReduceAll, MIN, , uint8_t, float)
__NPUSIM_BY_PATTERN(ReduceMean, SUM,
    constexpr int kReduced = (std::is_same_v<pattern, Pattern::Reduce::AR>);
    (Reals{dst.Pointer(), srcShape[1 - kReduced]} *= 1.0f / srcShape[kReduced]),
    float)
__NPUSIM_WITH_TMP_OR_STACK(Sum,
    (class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const SumParams& sumParams),
    SumRows(call, dst.Pointer(), RowsOf(call, dst, src, sumParams)))
__NPUSIM_WITH_TMP_OR_STACK(Mean,
    (class T, class accType = T, bool isReuseSource = false, bool isBasicBlock = false,
     int32_t reduceDim = -1),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const MeanParams& meanParams),
    AverageRows<accType>(call, dst.Pointer(), RowsOf(call, dst, src, meanParams)))
__NPUSIM_WITH_TMP_OR_STACK(ReduceXorSum, (class T, bool isReuseSource = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1),
    (const uint32_t calCount),
    call.Require(detail::sizes::ReduceXorSum(calCount, isReuseSource));
    call.RequireApart({dst, 1}, {src0, calCount});
    call.RequireApart({dst, 1}, {src1, calCount});
    SumXor<isReuseSource>(call, dst.Pointer(), Lanes<typename detail::Takes<T, int16_t>::Type>{src0.Pointer(), calCount},
           {src1.Pointer(), calCount}))
// clang-format on

}  // namespace AscendC

#endif
