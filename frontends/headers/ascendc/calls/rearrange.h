#pragma once

// Calls that move elements within UB: broadcasts, gathers and transposes.

#include "elementwise.h"

namespace AscendC {

struct CopyRepeatParams {
  __NPUSIM_CALL CopyRepeatParams() {}
  __NPUSIM_CALL CopyRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint16_t dstRep, uint16_t srcRep)
      : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}

  uint16_t dstStride = 0;
  uint16_t srcStride = 0;
  uint16_t dstRepeatSize = 8;
  uint16_t srcRepeatSize = 8;
};

struct BrcbRepeatParams {
  __NPUSIM_CALL BrcbRepeatParams() {}
  __NPUSIM_CALL BrcbRepeatParams(uint16_t dstBlk, uint16_t dstRep)
      : dstBlkStride(dstBlk), dstRepStride(dstRep) {}

  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = 8;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
  __NPUSIM_CALL GatherMaskParams() {}
  __NPUSIM_CALL GatherMaskParams(uint8_t src0Blk, uint16_t repeats, uint16_t src0Rep,
                                 uint8_t src1Rep)
      : src0BlockStride(src0Blk),
        repeatTimes(repeats),
        src0RepeatStride(src0Rep),
        src1RepeatStride(src1Rep) {}

  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = 8;
  uint8_t src1RepeatStride = 8;
};

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  __NPUSIM_CALL constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats,
                                               uint16_t dstRep, uint16_t srcRep)
      : dstHighHalf(dstHigh),
        srcHighHalf(srcHigh),
        repeatTimes(repeats),
        dstRepStride(dstRep),
        srcRepStride(srcRep) {}

  bool dstHighHalf = false;
  bool srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0;
  uint16_t srcRepStride = 0;
};

enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE,
  TRANSPOSE_NZ2ND_0213,
  TRANSPOSE_NZ2NZ_0213,
  TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITHOUT_N,
  TRANSPOSE_NZ2NZ_012_WITHOUT_N,
  TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM,
  TRANSPOSE_GRAD_ND_UB_GM,
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
  constexpr TransposeParamsExt() = default;
  __NPUSIM_CALL constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w,
                                             TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  uint16_t nSize = 0;
  uint16_t cSize = 0;
  uint16_t hSize = 0;
  uint16_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

/// The number of elements that a GatherMask kept.
inline uint32_t keptCountRegister;

namespace detail {

/// In counter mode the count is that of each repeat, whose blocks go on at the block stride.
template <class T>
__NPUSIM_CALL void CopyLanes(const Extent& extent, T* dst, T* src, UnaryStrides s) {
  if (extent.counter == 0) {
    return Unary(__NPUSIM_UNARY_ROW("vcopy"), extent, dst, src, s);
  }
  OnVector("vcopy type blk:2 rep:2 repeat each", dst, src, kType<T>, s.dstBlk, s.srcBlk, s.dstRep,
           s.srcRep, extent.low != 0 ? extent.repeat : 0, extent.low);
}

template <class T>
__NPUSIM_CALL void BroadcastBlocks(T* dst, T* src, int64_t repeat, int64_t blockStride,
                                   int64_t repeatStride) {
  if constexpr (kIs310P) {
    // The 310P lacks the instruction. A row of copies of each block, transposed, gives the same.
    T* scratch = At<T>(Hardware::UB, TMP_UB_OFFSET);
    using Word = typename Conditional<sizeof(T) == 2, int16_t, int32_t>::type;
    constexpr int kSide = kPerBlock<T>;
    set_mask_norm();
    for (int64_t done = 0; done < repeat; ++done) {
      const int first = done * 8 % kSide;
      Unary(__NPUSIM_UNARY_ROW("vadds"), Counted(kSide * kSide), reinterpret_cast<Word*>(scratch),
            reinterpret_cast<Word*>(src + done * 8 - first), {1, 0, 8, 0}, 0);
      VectorBarrier();
      T* columns = scratch + kSide * kSide;
      __npusim("vtranspose2d type rows total", columns, scratch, kType<Word>, kSide, kSide);
      VectorBarrier();
      Unary(__NPUSIM_UNARY_ROW("vadds"), Masked<T>(kLanes<T>, 1),
            reinterpret_cast<Word*>(dst + done * repeatStride * kSide),
            reinterpret_cast<Word*>(columns + first * kSide), {blockStride, 1, 8, 8}, 0);
      VectorBarrier();
    }
    __npusim("forget", scratch, 2 * kSide * kSide * sizeof(T));
  } else {
    OnVector("vbcb type blk rep repeat", dst, src, kMovedType<T>, blockStride, repeatStride,
             repeat);
  }
}

template <class T>
__NPUSIM_CALL void GatherLanes(const Extent& extent, T* dst, const void* table,
                               const uint32_t* offsets, int64_t repeatStride) {
  Vector("vgather type rep" __NPUSIM_EXTENT, extent, dst, table, offsets, kMovedType<T>,
         repeatStride);
}

/// In counter mode, the 910B takes `count` elements in each repeat, and the 310P that many in all.
template <class T>
__NPUSIM_CALL void PackLanes(T* dst, uint32_t* kept, T* src, const void* bits, int64_t pattern,
                             bool counter, uint64_t count, const GatherMaskParams& p) {
  if (counter && kIs310P) {
    OnVector("vreduce type pattern blk:3 rep:4 total", dst, kept, src, bits, kMovedType<T>, pattern,
             1, 1, p.src0BlockStride, 8, 0, p.src0RepeatStride, p.src1RepeatStride, count);
  } else if (!counter || count != 0) {
    OnVector("vreduce type pattern blk:3 rep:4 repeat each", dst, kept, src, bits, kMovedType<T>,
             pattern, 1, 1, p.src0BlockStride, 8, 0, p.src0RepeatStride, p.src1RepeatStride,
             p.repeatTimes, counter ? count : 0);
  }
}

/// What a fixed pattern keeps is known beforehand, so nothing waits for it.
template <class T>
__NPUSIM_CALL uint64_t KeptByPattern(uint32_t pattern, bool counter, uint64_t count,
                                     uint64_t repeats) {
  const uint32_t period = pattern == 7 ? 1 : pattern <= 2 ? 2 : 4;
  const uint32_t first = pattern == 7 ? 0 : pattern - (pattern <= 2 ? 1 : 3);
  const uint64_t each = ((counter ? count : kLanes<T>)+period - 1 - first) / period;
  return counter && kIs310P ? each : each * repeats;
}

/// Reading the register waits for the vector unit.
__NPUSIM_CALL uint64_t KeptCount() {
  if ASCEND_IS_AIC {
    return 0;
  }
  __npusim("drain v");
  return keptCountRegister;
}

__NPUSIM_CALL void SetGatherMask(bool counter, uint32_t count) {
  counter ? set_mask_count() : set_mask_norm();
  PassMask({count, 0});
}

/// Each of `dst` and `src` gives the address of a block by its number.
template <class T, class To, class From>
__NPUSIM_CALL void TransposeBlocks(To dst, From src, const TransDataTo5HDParams& p) {
#define __NPUSIM_BLOCKS(at)                                                                     \
  at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8), at(9), at(10), at(11), at(12), \
      at(13), at(14), at(15)
  OnVector("vnchwconv type repeat step:2 halves:2", __NPUSIM_BLOCKS(dst), __NPUSIM_BLOCKS(src),
           kMovedType<T>, p.repeatTimes, p.dstRepStride, p.srcRepStride, p.dstHighHalf,
           p.srcHighHalf);
#undef __NPUSIM_BLOCKS
}

/// Between NCHW and NHWC, a block of pixels at a time. Transposing 16 copies of a block gives each
/// of its elements a block of its own, and transposing any 16 of those packs their elements again.
template <class T>
__NPUSIM_CALL void TransposeImage(T* dst, T* src, T* scratch, int64_t channels, int64_t pixels,
                                  bool toPixels) {
  constexpr int64_t kBlock = kPerBlock<T>;
  // Of 32-bit elements each gets two blocks, and bytes go half a block at a time.
  constexpr int64_t kEach = sizeof(T) == 4 ? 2 * kBlock : kBlock;
  constexpr int kHalves = sizeof(T) == 1 ? 2 : 1;
  __npusim_composed("Transpose");
  T* unused = scratch + channels * kBlock * kEach;
  for (int64_t first = 0; first < pixels; first += kBlock) {
    const auto block = [&](int64_t number, bool isByChannel) {
      return isByChannel ? number * pixels + first : first * channels + number * kBlock;
    };
    for (int64_t part = 0; part < channels * kHalves; ++part) {
      TransposeBlocks<T>([&](int i) { return scratch + (16 * part + i) * kBlock; },
                         [&](int) { return src + block(part / kHalves, toPixels); },
                         {false, part % kHalves != 0, 1, 0, 0});
    }
    VectorBarrier();
    for (int64_t part = 0; part < channels * kHalves; ++part) {
      const auto element = [&](int i) {
        const int64_t at = part * (kBlock / kHalves) + i % kBlock;
        return scratch + kEach * (toPixels ? at % channels * kBlock + at / channels
                                           : at % kBlock * channels + at / kBlock);
      };
      TransposeBlocks<T>(
          [&](int i) {
            return i == 0 ? dst + block(part / kHalves, !toPixels) : unused + i * kBlock;
          },
          element, {part % kHalves != 0, false, 1, 0, 0});
      VectorBarrier();
    }
  }
}

template <class T>
struct TensorList {
  __NPUSIM_CALL T* operator()(int i) const { return tensors[i].Pointer(); }
  const LocalTensor<T>* tensors;
};
template <class Address = uint64_t>
struct AddressList {
  __NPUSIM_CALL void* operator()(int i) const {
    return Synchronised(Raw(reinterpret_cast<uint8_t*>(addresses[i]), Hardware::UB));
  }
  const Address* addresses;
};

}  // namespace detail

template <class T, bool isSetMask = true>
__NPUSIM_CALL void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, detail::Mask mask,
                        int64_t repeatTime, const CopyRepeatParams& params) {
  if constexpr (detail::kIs310P) {
    __NPUSIM_STOP("unsupported", "the 310P has no Copy\nhint: use DataCopy, or Adds with 0");
  }
  detail::CopyLanes(
      detail::Masked<T, T, isSetMask>(mask, repeatTime), dst.Pointer(), src.Pointer(),
      {params.dstStride, params.srcStride, params.dstRepeatSize, params.srcRepeatSize});
}

template <class T>
__NPUSIM_CALL void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeatTime,
                        const BrcbRepeatParams& params) {
  ResetMask();
  detail::BroadcastBlocks(dst.Pointer(), src.Pointer(), repeatTime, params.dstBlkStride,
                          params.dstRepStride);
}

template <class T>
__NPUSIM_CALL void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                          const LocalTensor<uint32_t>& srcOffset, uint32_t srcBaseOffset,
                          detail::Mask mask, int64_t repeatTime, int64_t dstRepStride) {
  detail::GatherLanes(detail::Masked<T>(mask, repeatTime), dst.Pointer(),
                      detail::As<uint8_t>(src) + srcBaseOffset, srcOffset.Pointer(), dstRepStride);
}
template <class T>
__NPUSIM_CALL void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                          const LocalTensor<uint32_t>& srcOffset, uint32_t srcBaseOffset,
                          uint32_t count) {
  constexpr uint32_t kLanes = detail::kLanes<T>;
  const uint32_t body = count / kLanes * kLanes;
  if (body != 0) {
    Gather(dst, src, srcOffset, srcBaseOffset, kLanes, count / kLanes, 8);
  }
  if (count != body) {
    Gather(dst[body], src, srcOffset[body], srcBaseOffset, count - body, 1, 8);
  }
}

template <class T, class U, GatherMaskMode mode = defaultGatherMaskMode>
__NPUSIM_CALL void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                              const LocalTensor<U>& src1Pattern, bool reduceMode, uint32_t mask,
                              const GatherMaskParams& params, uint64_t& rsvdCnt) {
  static_assert(detail::kIsAny<U, uint16_t, uint32_t>,
                "the pattern of GatherMask is uint16_t or uint32_t");
  detail::SetGatherMask(reduceMode, mask);
  detail::PackLanes(detail::As<U>(dst), &keptCountRegister, detail::As<U>(src0),
                    src1Pattern.Pointer(), 0, reduceMode, mask, params);
  const bool isEmpty = reduceMode ? mask == 0 || (params.repeatTimes == 0 && !detail::kIs310P)
                                  : params.repeatTimes == 0;
  rsvdCnt = isEmpty ? 0 : detail::KeptCount();
  set_mask_norm();
}
__NPUSIM_CALL int64_t GetGatherMaskRemainCount() { return detail::KeptCount(); }
template <class T, GatherMaskMode mode = defaultGatherMaskMode>
__NPUSIM_CALL void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                              uint8_t src1Pattern, bool reduceMode, uint32_t mask,
                              const GatherMaskParams& params, uint64_t& rsvdCnt) {
  if (src1Pattern < 1 || src1Pattern > (detail::kIs310P ? 6 : 7)) {
    __NPUSIM_STOP("operand-range", "the pattern of GatherMask is %d, but the range is 1 to %d",
                  src1Pattern, detail::kIs310P ? 6 : 7);
  }
  detail::SetGatherMask(reduceMode, mask);
  detail::PackLanes(dst.Pointer(), nullptr, src0.Pointer(), src0.Pointer(), src1Pattern, reduceMode,
                    mask, params);
  rsvdCnt = detail::KeptByPattern<T>(src1Pattern, reduceMode, mask, params.repeatTimes);
  set_mask_norm();
}

template <class T>
__NPUSIM_CALL void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  detail::OnVector("vtranspose type", dst.Pointer(), src.Pointer(), detail::kMovedType<T>);
}
template <class T>
__NPUSIM_CALL void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                             const LocalTensor<uint8_t>& scratch,
                             const TransposeParamsExt& params) {
  const uint32_t pixels = params.hSize * params.wSize;
  const bool toPixels = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
  if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) {
    Transpose(dst, src);
  } else if (toPixels || params.transposeType == TransposeType::TRANSPOSE_NHWC2NCHW) {
    for (uint32_t at = 0; at < params.nSize * params.cSize * pixels; at += params.cSize * pixels) {
      if constexpr (detail::kIs310P) {
        __npusim("vtranspose2d type rows total", dst.Pointer() + at, src.Pointer() + at,
                 detail::kMovedType<T>, toPixels ? params.cSize : pixels,
                 toPixels ? pixels : params.cSize);
      } else {
        detail::TransposeImage(dst.Pointer() + at, src.Pointer() + at,
                               detail::As<PrimT<T>>(scratch), params.cSize, pixels, toPixels);
      }
    }
  } else if (params.transposeType != TransposeType::TRANSPOSE_TYPE_NONE) {
    __NPUSIM_STOP("unsupported",
                  "this Transpose takes only TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC and "
                  "TRANSPOSE_NHWC2NCHW");
  }
}

template <class T>
__NPUSIM_CALL void TransDataTo5HD(const LocalTensor<T> (&dstList)[16],
                                  const LocalTensor<T> (&srcList)[16],
                                  const TransDataTo5HDParams& params) {
  detail::TransposeBlocks<T>(detail::TensorList<T>{dstList}, detail::TensorList<T>{srcList},
                             params);
}
template <class T>
__NPUSIM_CALL void TransDataTo5HD(const uint64_t* dstList, const uint64_t* srcList,
                                  const TransDataTo5HDParams& params) {
  detail::TransposeBlocks<T>(detail::AddressList<>{dstList}, detail::AddressList<>{srcList},
                             params);
}
template <class T>
__NPUSIM_CALL void TransDataTo5HD(const LocalTensor<uint64_t>& dstList,
                                  const LocalTensor<uint64_t>& srcList,
                                  const TransDataTo5HDParams& params) {
  TransDataTo5HD<T>(dstList.Pointer(), srcList.Pointer(), params);
}
/// The vendor's own layer under it, which some kernels call.
template <class T>
__NPUSIM_CALL void TransDataTo5HDImpl(T* const* dstList, T* const* srcList,
                                      const TransDataTo5HDParams& params) {
  detail::TransposeBlocks<T>(detail::AddressList<T*>{dstList}, detail::AddressList<T*>{srcList},
                             params);
}

}  // namespace AscendC
