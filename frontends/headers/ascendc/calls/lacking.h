#pragma once

// Calls of the vendor's that npusim lacks. A kernel that names one compiles, and a run fails only
// if it gets there.

namespace AscendC {

// clang-format off
// Vector and cube instructions.
__NPUSIM_LACKS(AddDeqRelu) __NPUSIM_LACKS(AddReluCast) __NPUSIM_LACKS(SubReluCast)
__NPUSIM_LACKS(MulCast) __NPUSIM_LACKS(CastDeq) __NPUSIM_LACKS(CastDequant)
__NPUSIM_LACKS(Gatherb) __NPUSIM_LACKS(Scatter) __NPUSIM_LACKS(BilinearInterpolation)
__NPUSIM_LACKS(VectorPadding) __NPUSIM_LACKS(MmadWithSparse) __NPUSIM_LACKS(LoadDataWithSparse)
__NPUSIM_LACKS(LoadImageToLocal) __NPUSIM_LACKS(SetCtrlSpr) __NPUSIM_LACKS(GetCtrlSpr)
__NPUSIM_LACKS(SetSaturationFlag) __NPUSIM_LACKS(GetSaturationFlag) __NPUSIM_LACKS(SetStoreAtomicConfig)
__NPUSIM_LACKS(IBSet) __NPUSIM_LACKS(IBWait) __NPUSIM_LACKS(WaitPreBlock) __NPUSIM_LACKS(NotifyNextBlock)
__NPUSIM_LACKS(InitDetermineComputeWorkspace) __NPUSIM_LACKS(GetStoreAtomicConfig)
__NPUSIM_LACKS(GetProgramCounter) __NPUSIM_LACKS(CheckLocalMemoryIA)
__NPUSIM_LACKS(MetricsProfStart) __NPUSIM_LACKS(MetricsProfStop)
// The high-level library.
__NPUSIM_LACKS(Acos) __NPUSIM_LACKS(Acosh) __NPUSIM_LACKS(Asin)
__NPUSIM_LACKS(Asinh) __NPUSIM_LACKS(Atan) __NPUSIM_LACKS(Atanh)
__NPUSIM_LACKS(ClampMax) __NPUSIM_LACKS(ClampMin) __NPUSIM_LACKS(Cos)
__NPUSIM_LACKS(Cosh) __NPUSIM_LACKS(CumSum) __NPUSIM_LACKS(Digamma)
__NPUSIM_LACKS(Erf) __NPUSIM_LACKS(Erfc) __NPUSIM_LACKS(Floor)
__NPUSIM_LACKS(Fmod) __NPUSIM_LACKS(Frac) __NPUSIM_LACKS(Lgamma)
__NPUSIM_LACKS(Log10) __NPUSIM_LACKS(Log2) __NPUSIM_LACKS(Power)
__NPUSIM_LACKS(Round) __NPUSIM_LACKS(Sign) __NPUSIM_LACKS(Sin)
__NPUSIM_LACKS(Sinh) __NPUSIM_LACKS(Tan) __NPUSIM_LACKS(Tanh)
__NPUSIM_LACKS(Trunc) __NPUSIM_LACKS(Xor) __NPUSIM_LACKS(FasterGelu)
__NPUSIM_LACKS(GeGLU) __NPUSIM_LACKS(Gelu) __NPUSIM_LACKS(ReGlu)
__NPUSIM_LACKS(Sigmoid) __NPUSIM_LACKS(Silu) __NPUSIM_LACKS(SwiGLU)
__NPUSIM_LACKS(Swish) __NPUSIM_LACKS(LogSoftMax) __NPUSIM_LACKS(SimpleSoftMax)
__NPUSIM_LACKS(SoftMax) __NPUSIM_LACKS(SoftmaxFlashV2) __NPUSIM_LACKS(SoftmaxGrad)
__NPUSIM_LACKS(BatchNorm) __NPUSIM_LACKS(DeepNorm) __NPUSIM_LACKS(GroupNorm)
__NPUSIM_LACKS(LayerNorm) __NPUSIM_LACKS(RmsNorm) __NPUSIM_LACKS(AscendAntiQuant)
__NPUSIM_LACKS(AscendDequant) __NPUSIM_LACKS(AscendQuant) __NPUSIM_LACKS(Broadcast)
__NPUSIM_LACKS(BroadCast) __NPUSIM_LACKS(DropOut) __NPUSIM_LACKS(Mean)
__NPUSIM_LACKS(SelectWithBytesMask) __NPUSIM_LACKS(Sum) __NPUSIM_LACKS(TopK)
    // clang-format on

    struct SumParams {
  uint32_t outter = 1, inner, n;
};
struct MeanParams {
  uint32_t outter = 1, inner, n;
};
struct DequantParams {
  uint32_t m, n, calCount;
};
struct SoftMaxShapeInfo {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};
struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

// The forms that share a name with a call that npusim has, or whose last argument may be in braces.
#define __NPUSIM_LACKS_FORM(name, what, ...)                       \
  __NPUSIM_CALL void name(__VA_ARGS__) {                           \
    __NPUSIM_STOP("unsupported", "npusim does not support " what); \
  }
#define __NPUSIM_LACKS_WITH_SCRATCH(Head, name, what, ...)                                        \
  Head __NPUSIM_LACKS_FORM(name, what, const LocalTensor<T>&, const LocalTensor<T>&, __VA_ARGS__) \
  Head __NPUSIM_LACKS_FORM(name, what, const LocalTensor<T>&, const LocalTensor<T>&,              \
                           const LocalTensor<uint8_t>&, __VA_ARGS__)
#define __NPUSIM_BY_TYPE template <class T, bool isReuseSource = false>
#define __NPUSIM_BY_PATTERN template <class T, class Axes, bool isReuseSource = false>

// clang-format off
__NPUSIM_LACKS_WITH_SCRATCH(__NPUSIM_BY_TYPE, Ceil, "Ceil of a tensor", uint32_t = 0)
__NPUSIM_LACKS_WITH_SCRATCH(__NPUSIM_BY_TYPE, Sum, "Sum", const SumParams&)
__NPUSIM_LACKS_WITH_SCRATCH(__NPUSIM_BY_PATTERN, ReduceSum, "ReduceSum by a Pattern", const uint32_t*, bool)
__NPUSIM_LACKS_WITH_SCRATCH(__NPUSIM_BY_PATTERN, ReduceMax, "ReduceMax by a Pattern", const uint32_t*, bool)
__NPUSIM_LACKS_WITH_SCRATCH(__NPUSIM_BY_PATTERN, ReduceMin, "ReduceMin by a Pattern", const uint32_t*, bool)
// clang-format on

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
template <PipeMode>
struct GroupBarrier {
  __NPUSIM_CALL GroupBarrier(GM_ADDR, uint32_t, uint32_t) {
    __NPUSIM_STOP("unsupported", "npusim does not support GroupBarrier");
  }
  __NPUSIM_LACKING(Arrive)
  __NPUSIM_LACKING(Wait)
  __NPUSIM_LACKING(GetWorkspaceLen)
};

}  // namespace AscendC
