#pragma once

// The 310P's deprecated Gemm and Conv2D: a whole product from L1, in tiles along k.

#include "fixpipe.h"

#ifndef __NPUSIM_UNNAMED /* GemmTiling GetGemmTiling Conv2dParams Conv2dTilling */
namespace AscendC {

/// With one tile along m and one along n, all orders are the same.
enum class LoopMode : uint8_t { MODE_NM, MODE_MN, MODE_KM, MODE_KN };

struct GemmTiling {
  uint32_t blockSize = 16;
  LoopMode loopMode = LoopMode::MODE_NM;
  uint32_t mNum = 0, nNum = 0, kNum = 0, roundM = 0, roundN = 0, roundK = 0;
  uint32_t c0Size = 32, dtypeSize = 1;
  uint32_t mBlockNum = 0, nBlockNum = 0, kBlockNum = 0, mIterNum = 1, nIterNum = 1, kIterNum = 0;
  uint32_t mTileBlock = 0, nTileBlock = 0, kTileBlock = 0;
  uint32_t kTailBlock = 0, mTailBlock = 0, nTailBlock = 0;
  bool kHasTail = false, mHasTail = false, nHasTail = false, kHasTailEle = false;
  uint32_t kTailEle = 0;
};

struct Conv2dTilling : GemmTiling {
  uint32_t dTypeSize = 1, strideH = 0, strideW = 0, dilationH = 0, dilationW = 0, hi = 0, wi = 0;
  uint32_t ho = 0, wo = 0, height = 0, width = 0, howo = 0, mTileNums = 0, mTailNums = 0;
};

/// Pairs are (h, w), and the pads (left, right, top, bottom).
struct Conv2dParams {
  __NPUSIM_CALL Conv2dParams() {}
  __NPUSIM_CALL Conv2dParams(const uint32_t (&image)[2], const uint32_t (&window)[2],
                             const uint32_t (&step)[2], uint32_t channels, uint32_t filters,
                             const uint32_t (&pads)[4], const uint32_t (&spacing)[2],
                             uint32_t start, bool isPartial)
      : imgShape{image[0], image[1]},
        kernelShape{window[0], window[1]},
        stride{step[0], step[1]},
        cin(channels),
        cout(filters),
        padList{pads[0], pads[1], pads[2], pads[3]},
        dilation{spacing[0], spacing[1]},
        initY(start),
        partialSum(isPartial) {}

  uint32_t imgShape[2] = {}, kernelShape[2] = {}, stride[2] = {}, cin = 0, cout = 0;
  uint32_t padList[4] = {}, dilation[2] = {}, initY = 0;
  bool partialSum = false;
};

/// A tile along k fills half of L0A or of L0B.
template <class T>
__NPUSIM_CALL GemmTiling GetGemmTiling(uint32_t m, uint32_t k, uint32_t n) {
  constexpr uint32_t kDepth = detail::kPerBlock<T>;
  GemmTiling t{.mNum = m, .nNum = n, .kNum = k, .c0Size = kDepth, .dtypeSize = sizeof(T)};
  t.mBlockNum = t.mTileBlock = t.mTailBlock = DivCeil(m, 16);
  t.nBlockNum = t.nTileBlock = t.nTailBlock = DivCeil(n, 16);
  t.kBlockNum = DivCeil(k, kDepth);
  t.roundM = 16 * t.mBlockNum;
  t.roundN = 16 * t.nBlockNum;
  t.roundK = kDepth * t.kBlockNum;
  const uint32_t room = min(TOTAL_L0A_SIZE / t.mBlockNum, TOTAL_L0B_SIZE / t.nBlockNum) / 2;
  t.kTileBlock = max(min(room / BYTE_PER_FRACTAL, k / kDepth), 1);
  t.kIterNum = DivCeil(t.kBlockNum, t.kTileBlock);
  t.kTailBlock = t.kBlockNum - (t.kIterNum - 1) * t.kTileBlock;
  t.kHasTail = t.kTailBlock != t.kTileBlock;
  t.mHasTail = t.roundM != m;
  t.kHasTailEle = t.roundK != k;
  t.kTailEle = k % (t.kTileBlock * kDepth);
  return t;
}

template <class T>
__NPUSIM_CALL Conv2dTilling GetConv2dTiling(const Conv2dParams& p) {
  const auto windows = [&](int axis, uint32_t pads) __attribute__((always_inline, nodebug)) {
    const uint32_t reach = p.dilation[axis] * (p.kernelShape[axis] - 1) + 1;
    return (p.imgShape[axis] + pads - reach) / p.stride[axis] + 1;
  };
  const uint32_t ho = windows(0, p.padList[2] + p.padList[3]);
  const uint32_t wo = windows(1, p.padList[0] + p.padList[1]);
  const GemmTiling t =
      GetGemmTiling<T>(ho * wo, p.cin * p.kernelShape[0] * p.kernelShape[1], p.cout);
  return {t,
          sizeof(T),
          p.stride[0],
          p.stride[1],
          p.dilation[0],
          p.dilation[1],
          p.imgShape[0],
          p.imgShape[1],
          ho,
          wo,
          p.kernelShape[0],
          p.kernelShape[1],
          ho * wo,
          t.roundM,
          ho * wo};
}

namespace detail {

/// `right` is [k / c0][n][c0]. `loadBand(l0a, band, first, count)` loads `count` fractals of the
/// left factor's rows from 16 * band on. Sums for UB pass through the start of L0C.
template <class T, class U, class LoadBand>
__NPUSIM_CALL void MultiplyInTiles(const LocalTensor<T>& dst, const LocalTensor<U>& right,
                                   const GemmTiling& t, bool accumulates, bool isPartial,
                                   LoadBand loadBand) {
  if constexpr (!kIs310P) {
    __NPUSIM_STOP("unsupported", "only the 310P has Gemm and Conv2D\nhint: use Mmad or Matmul");
  }
  constexpr uint32_t kFractal = BYTE_PER_FRACTAL / sizeof(U);
  const bool isInUb = dst.Memory() == Hardware::UB;
  LocalTensor<T> sums = dst;
  const DataCopyParams tiles(1, t.mBlockNum * t.nBlockNum, 0, 0);
  DataCopyEnhancedParams asMatrix;
  asMatrix.blockMode = BlockMode::BLOCK_MODE_MATRIX;
  if (isInUb) {
    sums.address_.logicPos = static_cast<uint8_t>(TPosition::CO1);
    sums.InitBuffer(0, t.roundM * t.roundN);
    if (accumulates) {
      DataCopy(sums, dst, tiles, asMatrix);
    }
    Await<HardEvent::V_M>();
  }

  const bool hasHalves = 2 * t.kTileBlock * t.mBlockNum * BYTE_PER_FRACTAL <= TOTAL_L0A_SIZE &&
                         2 * t.kTileBlock * t.nBlockNum * BYTE_PER_FRACTAL <= TOTAL_L0B_SIZE;
  const TEventID ids[2] = {GetTPipePtr()->AllocEventID<HardEvent::M_MTE1>(),
                           GetTPipePtr()->AllocEventID<HardEvent::M_MTE1>()};
  SetFlag<HardEvent::M_MTE1>(ids[0]);
  SetFlag<HardEvent::M_MTE1>(ids[1]);
  for (uint32_t first = 0, half = 0; first < t.kBlockNum;
       first += t.kTileBlock, half ^= hasHalves) {
    const uint32_t count = min(t.kTileBlock, t.kBlockNum - first);
    const TEventID id = half == 0 ? ids[0] : ids[1];
    U* a = At<U>(Hardware::L0A, half * TOTAL_L0A_SIZE / 2);
    U* b = At<U>(Hardware::L0B, half * TOTAL_L0B_SIZE / 2);
    WaitFlag<HardEvent::M_MTE1>(id);
    LoadFractals(b, right.Pointer(), first * t.nBlockNum, count * t.nBlockNum, 1, 0, false, false);
    for (uint32_t band = 0; band < t.mBlockNum; ++band) {
      loadBand(a + band * count * kFractal, band, first, count);
    }
    Await<HardEvent::MTE1_M>();
    PipeBarrier<PIPE_M>();
    Multiply(sums.Pointer(), a, b, nullptr, t.roundM,
             min(count * t.c0Size, t.kNum - first * t.c0Size), t.roundN, 0, false,
             first == 0 && !accumulates);
    SetFlag<HardEvent::M_MTE1>(id);
  }
  for (const TEventID id : ids) {
    WaitFlag<HardEvent::M_MTE1>(id);
    GetTPipePtr()->ReleaseEventID<HardEvent::M_MTE1>(id);
  }
  if (isInUb && !isPartial) {
    PipeBarrier<PIPE_ALL>();
    DataCopy(dst, sums, tiles, asMatrix);
  }
}

}  // namespace detail

/// As the vendor's code and unlike its reference, it takes the shape from the tiling, ignores
/// `partialsum`, and accumulates if `initValue` is 1.
template <class T, class U, class S>
__NPUSIM_CALL void Gemm(const LocalTensor<T>& dst, const LocalTensor<U>& src0,
                        const LocalTensor<S>& src1, uint32_t m, uint32_t k, uint32_t n,
                        const GemmTiling& tiling, bool partialsum = true, int32_t initValue = 0) {
  __npusim_composed("Gemm");
  const uint32_t bands = tiling.mBlockNum;
  detail::MultiplyInTiles(dst, src1, tiling, initValue == 1, false,
                          [&](U* to, uint32_t band, uint32_t first, uint32_t count)
                              __attribute__((always_inline, nodebug)) {
                                detail::LoadFractals(to, src0.Pointer(), first * bands + band,
                                                     count, bands, 0, false, false);
                              });
}

template <class T, class U>
__NPUSIM_CALL void Conv2D(const LocalTensor<T>& dst, const LocalTensor<U>& featureMap,
                          const LocalTensor<U>& weight, const Conv2dParams& p,
                          const Conv2dTilling& t) {
  __npusim_composed("Conv2D");
  if (p.initY > 1) {
    __NPUSIM_STOP("operand-range", "initY is %u, but must be 0 or 1", p.initY);
  }
  const uint8_t pads[4] = {uint8_t(p.padList[0]), uint8_t(p.padList[1]), uint8_t(p.padList[2]),
                           uint8_t(p.padList[3])};
  detail::MultiplyInTiles(
      dst, weight, t, p.initY == 1, p.partialSum,
      [&](U* to, uint32_t band, uint32_t first,
          uint32_t count) __attribute__((always_inline, nodebug)) {
        const uint32_t taps = t.height * t.width;
        detail::LoadTaps(to, featureMap.Pointer(), IS_RESER_LOAD3D_DEFAULT_CONFIG,
                         LoadData3DParamsV1<U>(
                             pads, t.hi, t.wi, first / taps, first % t.width,
                             first % taps / t.width, 16 * band % t.wo * t.strideW - pads[0],
                             16 * band / t.wo * t.strideH - pads[2], t.strideW, t.strideH, t.width,
                             t.height, t.dilationW, t.dilationH, 1, 0, count, 0, U(0)));
      });
}

}  // namespace AscendC
#endif
