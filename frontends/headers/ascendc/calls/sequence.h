#pragma once

// Evenly spaced numbers: the scalar unit stores one block, and vector adds extend it.

#include "elementwise.h"

namespace AscendC {
namespace detail {

/// first + i * step, with float16 computed in float32.
template <class T>
__NPUSIM_CALL T Term(T first, T step, int64_t i) {
  using Wide = typename Conditional<kIsVectorFloat<T>, float, int64_t>::type;
  return static_cast<T>(static_cast<Wide>(first) + static_cast<Wide>(step) * static_cast<Wide>(i));
}

/// Extends `period` terms to `count`, in runs of that many that lie `pitch` elements apart.
template <class T>
__NPUSIM_CALL void Extend(const LocalTensor<T>& dst, T step, int64_t count, int64_t period,
                          int64_t pitch) {
  for (int64_t done = period, at = 0; done < count; done += period, at += pitch) {
    Adds(dst[at + pitch], dst[at], Term(T{}, step, period),
         count - done < period ? count - done : period, 1, {});
    VectorBarrier();
  }
}

template <class T>
__NPUSIM_CALL void FirstRepeat(const LocalTensor<T>& dst, T first, T step, int64_t count,
                               int64_t blockStride = 1) {
  for (int64_t i = 0; i < count && i < kPerBlock<T>; ++i) {
    dst.SetValue(i, Term(first, step, i));
  }
  Await<HardEvent::S_V>();
  Extend(dst, step, count < kLanes<T> ? count : kLanes<T>, kPerBlock<T>,
         blockStride * kPerBlock<T>);
}

}  // namespace detail

template <class T>
__NPUSIM_CALL void CreateVecIndex(const LocalTensor<T>& dst, const T& firstValue, uint32_t count) {
  detail::FirstRepeat(dst, firstValue, static_cast<T>(1), count);
  detail::Extend(dst, static_cast<T>(1), count, detail::kLanes<T>, detail::kLanes<T>);
}

template <class T>
__NPUSIM_CALL void CreateVecIndex(const LocalTensor<T>& dst, const T& firstValue, detail::Mask mask,
                                  int64_t repeatTime, uint16_t dstBlkStride, uint8_t dstRepStride) {
  using namespace detail;
  if (repeatTime == 0) {
    return;
  }
  if (mask.first != Mask::kByBits) {
    FirstRepeat(dst, firstValue, static_cast<T>(1), mask.first, dstBlkStride);
  } else {
    for (int32_t i = 0; i < kLanes<T>; ++i) {
      if (((i < 64 ? mask.low >> i : mask.high >> (i - 64)) & 1) != 0) {
        dst.SetValue(i / kPerBlock<T> * dstBlkStride * kPerBlock<T> + i % kPerBlock<T>,
                     Term(firstValue, static_cast<T>(1), i));
      }
    }
    Await<HardEvent::S_V>();
  }
  const int64_t pitch = dstRepStride * kPerBlock<T>;
  for (int64_t repeat = 1; repeat < repeatTime; ++repeat) {
    Adds(dst[repeat * pitch], dst[(repeat - 1) * pitch], static_cast<T>(kLanes<T>), mask, 1,
         {dstBlkStride, dstBlkStride, 8, 8});
    VectorBarrier();
  }
}

/// Beyond one block it writes whole blocks.
template <class T>
__NPUSIM_CALL void ArithProgression(const LocalTensor<T>& dst, T firstValue, T diffValue,
                                    int32_t count) {
  using namespace detail;
  if (count <= kPerBlock<T>) {
    Await<HardEvent::V_S>();
  } else {
    count = (count + kPerBlock<T> - 1) / kPerBlock<T> * kPerBlock<T>;
  }
  FirstRepeat(dst, firstValue, diffValue, count);
  Extend(dst, diffValue, count, kLanes<T>, kLanes<T>);
}
template <class T>
__NPUSIM_CALL void Arange(const LocalTensor<T>& dst, T firstValue, T diffValue, int32_t count) {
  ArithProgression(dst, firstValue, diffValue, count);
}

}  // namespace AscendC
