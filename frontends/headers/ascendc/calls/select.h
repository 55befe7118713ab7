#pragma once

// Comparisons that give a bit for each element, and selection by such bits.

#include "elementwise.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

/// The vector unit writes it, so it is memory, whose races and undefined bytes are checked.
inline uint64_t compareMaskRegister[2];

namespace detail {

#define __NPUSIM_COMPARE(mode, prefix, settings, ...)                                   \
  switch (mode) {                                                                       \
    case CMPMODE::LT: return Vector(prefix "lt" settings __NPUSIM_EXTENT, __VA_ARGS__); \
    case CMPMODE::GT: return Vector(prefix "gt" settings __NPUSIM_EXTENT, __VA_ARGS__); \
    case CMPMODE::EQ: return Vector(prefix "eq" settings __NPUSIM_EXTENT, __VA_ARGS__); \
    case CMPMODE::LE: return Vector(prefix "le" settings __NPUSIM_EXTENT, __VA_ARGS__); \
    case CMPMODE::GE: return Vector(prefix "ge" settings __NPUSIM_EXTENT, __VA_ARGS__); \
    case CMPMODE::NE: return Vector(prefix "ne" settings __NPUSIM_EXTENT, __VA_ARGS__); \
  }

template <class T>
__NPUSIM_CALL void RequireComparable(CMPMODE mode) {
  if (g_coreType != AIC && !kIsVectorFloat<T> && !(kIsAny<T, int32_t> && mode == CMPMODE::EQ)) {
    __NPUSIM_STOP("unsupported",
                  "the chip compares half and float, and int32_t only by CMPMODE::EQ\nhint: Cast "
                  "to float first");
  }
}

template <class T>
__NPUSIM_CALL void RequireSelectable() {
  if (g_coreType != AIC && !kIsVectorFloat<T>) {
    __NPUSIM_STOP("unsupported",
                  "the chip selects only half and float\nhint: ReinterpretCast the tensors to the "
                  "one of the same size");
  }
}

/// Select takes its mask argument whatever isSetMask says.
template <class T, bool isSetMask>
__NPUSIM_CALL Extent SelectMasked(Mask mask, int64_t repeat) {
  __NPUSIM_WARN_IF(!isSetMask && g_coreType != AIC && (mask.low | mask.high) == 0, "state-misuse",
                   "pass the mask, or call the Select that has no mask argument",
                   "Select ignores isSetMask, so with a mask of %d it writes nothing", 0);
  return Masked<T>(mask, repeat);
}

template <class T>
__NPUSIM_CALL void CompareWith(const Extent& extent, void* bits, T* src0, T* src1, CMPMODE mode,
                               const BinaryRepeatParams& p) {
  RequireComparable<T>(mode);
  __NPUSIM_COMPARE(mode, "vcmp_", " type blk:3 rep:3", extent, bits, src0, src1, kType<T>, 1,
                   p.src0BlkStride, p.src1BlkStride, 1, p.src0RepStride, p.src1RepStride)
}
template <class T>
__NPUSIM_CALL void CompareWith(const Extent& extent, void* bits, T* src, T scalar, CMPMODE mode,
                               const UnaryRepeatParams& p) {
  RequireComparable<T>(mode);
  __NPUSIM_COMPARE(mode, "vcmps_", " type blk:2 rep:2", extent, bits, src, Bits(scalar), kType<T>,
                   1, p.srcBlkStride, 1, p.srcRepStride)
}

/// `last` is a pointer or a scalar. These instructions have no mask, so only whole repeats count.
template <class T, class Last>
__NPUSIM_CALL void CompareRepeats(uint8_t* bits, T* src, Last last, CMPMODE mode, uint32_t count) {
  // The most repeats whose bits fill whole blocks.
  constexpr uint32_t kChunk = 252;
  if ASCEND_IS_AIC {
    return;
  }
  __NPUSIM_WARN_IF(
      count % kLanes<T> != 0, "misaligned",
      "round the count up to a multiple of 256 B, and leave room in the tensors",
      "the comparison covers whole repeats of %d elements, so it drops the last %u of %u",
      kLanes<T>, count % kLanes<T>, count);
  for (uint32_t left = count / kLanes<T>; left != 0;) {
    const uint32_t repeats = left < kChunk ? left : kChunk;
    CompareWith<T>(Unmasked<T>(repeats), bits, src, last, mode, {});
    left -= repeats;
    bits += kChunk * kLanes<T> / 8;
    src += kChunk * kLanes<T>;
    if constexpr (kIsAny<Last, T*>) {
      last += kChunk * kLanes<T>;
    }
  }
}

__NPUSIM_CALL void LoadCompareMask(const void* src) {
  OnVector("vmove_mask", compareMaskRegister, src);
}

/// What Select does first. Its scalar, or the address of its bits, reaches the compare register
/// through the top of UB. The rows take those directly, but the time and the scratch are spent.
template <class T>
__NPUSIM_CALL void PrepareSelect(const void* bits, SELMODE mode, T scalar) {
  if ASCEND_IS_AIC {
    return;
  }
  if (mode == SELMODE::VSEL_CMPMASK_SPR) {
    LoadCompareMask(bits);
  } else {
    T* scratch = At<T>(Hardware::UB, TMP_UB_OFFSET);
    PassMask(32);
    Fill({32, ~0ULL, ~0ULL, 0, 1}, scratch, scalar);
    VectorBarrier();
    LoadCompareMask(scratch);
    __npusim("forget", scratch, 32 * sizeof(T));
  }
  VectorBarrier();
}

template <class T>
__NPUSIM_CALL void SelectTensors(const Extent& extent, T* dst, const void* bits, T* src0, T* src1,
                                 SELMODE mode, const BinaryRepeatParams& p) {
  if (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) {
    __NPUSIM_STOP("operand-range",
                  "a Select between two tensors takes VSEL_TENSOR_TENSOR_MODE or VSEL_CMPMASK_SPR");
  }
  RequireSelectable<T>();
  Vector("vsel type blk:4 rep:4" __NPUSIM_EXTENT, extent, dst, bits, src0, src1, kType<T>,
         p.dstBlkStride, 1, p.src0BlkStride, p.src1BlkStride, p.dstRepStride,
         mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : 1, p.src0RepStride, p.src1RepStride);
}

template <class T>
__NPUSIM_CALL void SelectScalar(const Extent& extent, T* dst, const void* bits, T* src, T scalar,
                                SELMODE mode, const BinaryRepeatParams& p) {
  if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) {
    __NPUSIM_STOP("operand-range", "a Select with a scalar takes VSEL_TENSOR_SCALAR_MODE");
  }
  RequireSelectable<T>();
  Vector("vsels type blk:3 rep:3" __NPUSIM_EXTENT, extent, dst, bits, src, Bits(scalar), kType<T>,
         p.dstBlkStride, 1, p.src0BlkStride, p.dstRepStride, 1, p.src0RepStride);
}

/// The select instruction itself. By its mode, the compare register holds the bits, the scalar or
/// the address of the bits, and `last` is the second source or the bits.
template <class T>
__NPUSIM_CALL void SelectByRegister(T* dst, T* src, void* last, SELMODE mode, int64_t repeat,
                                    const BinaryRepeatParams& p) {
  if ASCEND_IS_AIC {
    return;
  }
  const Extent extent = Current<T>(repeat);
  if (mode == SELMODE::VSEL_CMPMASK_SPR) {
    return SelectTensors(extent, dst, compareMaskRegister, src, static_cast<T*>(last), mode, p);
  }
  __npusim("drain v");
  if (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) {
    SelectScalar(extent, dst, last, src, *reinterpret_cast<T*>(compareMaskRegister), mode, p);
  } else {
    SelectTensors(extent, dst,
                  At<uint8_t>(Hardware::UB, static_cast<uint32_t>(compareMaskRegister[0])), src,
                  static_cast<T*>(last), mode, p);
  }
}

}  // namespace detail

template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0,
                           const LocalTensor<T>& src1, CMPMODE mode, detail::Mask,
                           int64_t repeatTime, const BinaryRepeatParams& params) {
  detail::CompareWith(detail::Unmasked<T>(repeatTime), dst.Pointer(), src0.Pointer(),
                      src1.Pointer(), mode, params);
}
template <class T, class U>
__NPUSIM_CALL void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0,
                           const LocalTensor<T>& src1, CMPMODE mode, uint32_t count) {
  detail::CompareRepeats(detail::As<uint8_t>(dst), src0.Pointer(), src1.Pointer(), mode, count);
}
template <class T, bool isSetMask = true>
__NPUSIM_CALL void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
                           detail::Mask mask, const BinaryRepeatParams& params) {
  detail::CompareWith(detail::Masked<T, T, isSetMask>(mask, 1), compareMaskRegister, src0.Pointer(),
                      src1.Pointer(), mode, params);
}

#define __NPUSIM_COMPARE_SCALAR(Name)                                                          \
  template <class T, class U, bool isSetMask = true>                                           \
  __NPUSIM_CALL void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, T scalar,      \
                          CMPMODE mode, detail::Mask, int64_t repeatTime,                      \
                          const UnaryRepeatParams& params) {                                   \
    detail::CompareWith(detail::Unmasked<T>(repeatTime), dst.Pointer(), src.Pointer(), scalar, \
                        mode, params);                                                         \
  }                                                                                            \
  template <class T, class U>                                                                  \
  __NPUSIM_CALL void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, T scalar,      \
                          CMPMODE mode, uint32_t count) {                                      \
    detail::CompareRepeats(detail::As<uint8_t>(dst), src.Pointer(), scalar, mode, count);      \
  }
__NPUSIM_COMPARE_SCALAR(CompareScalar)
__NPUSIM_COMPARE_SCALAR(Compares)

template <class T>
__NPUSIM_CALL void SetCmpMask(const LocalTensor<T>& src) {
  detail::LoadCompareMask(src.Pointer());
}
template <class T>
__NPUSIM_CALL void GetCmpMask(const LocalTensor<T>& dst) {
  detail::OnVector("vmove_mask", dst.Pointer(), compareMaskRegister);
}

template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,
                          const LocalTensor<T>& src0, const LocalTensor<T>& src1, SELMODE mode,
                          detail::Mask mask, int64_t repeatTime, const BinaryRepeatParams& params) {
  detail::PrepareSelect(selMask.Pointer(), mode, 0U);
  detail::SelectTensors(detail::SelectMasked<T, isSetMask>(mask, repeatTime), dst.Pointer(),
                        selMask.Pointer(), src0.Pointer(), src1.Pointer(), mode, params);
}
template <class T, class U>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,
                          const LocalTensor<T>& src0, const LocalTensor<T>& src1, SELMODE mode,
                          uint32_t count) {
  detail::PrepareSelect(selMask.Pointer(), mode, 0U);
  detail::SelectTensors(detail::Counted(count), dst.Pointer(), selMask.Pointer(), src0.Pointer(),
                        src1.Pointer(), mode, {});
  detail::VectorBarrier();
}
template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,
                          const LocalTensor<T>& src0, T src1, SELMODE mode, detail::Mask mask,
                          int64_t repeatTime, const BinaryRepeatParams& params) {
  detail::PrepareSelect(nullptr, SELMODE::VSEL_TENSOR_SCALAR_MODE, src1);
  detail::SelectScalar(detail::SelectMasked<T, isSetMask>(mask, repeatTime), dst.Pointer(),
                       selMask.Pointer(), src0.Pointer(), src1, mode, params);
}
template <class T, class U>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,
                          const LocalTensor<T>& src0, T src1, SELMODE mode, uint32_t count) {
  detail::PrepareSelect(nullptr, SELMODE::VSEL_TENSOR_SCALAR_MODE, src1);
  detail::SelectScalar(detail::Counted(count), dst.Pointer(), selMask.Pointer(), src0.Pointer(),
                       src1, mode, {});
}
template <class T, SELMODE mode>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                          const LocalTensor<T>& src1, int64_t repeatTime,
                          const BinaryRepeatParams& params) {
  detail::SelectByRegister(dst.Pointer(), src0.Pointer(), src1.Pointer(), mode, repeatTime, params);
}
template <class T, class U>
__NPUSIM_CALL void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask,
                          const LocalTensor<T>& src0, int64_t repeatTime,
                          const BinaryRepeatParams& params) {
  detail::SelectByRegister(dst.Pointer(), src0.Pointer(), selMask.Pointer(),
                           SELMODE::VSEL_TENSOR_SCALAR_MODE, repeatTime, params);
}

}  // namespace AscendC
