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
__NPUSIM_LACKS(SetSaturationFlag) __NPUSIM_LACKS(SetStoreAtomicConfig)
__NPUSIM_LACKS(IBSet) __NPUSIM_LACKS(IBWait) __NPUSIM_LACKS(WaitPreBlock) __NPUSIM_LACKS(NotifyNextBlock)
__NPUSIM_LACKS(InitDetermineComputeWorkspace)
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

}  // namespace AscendC
