// Softmax along each float16 row, computed in float32, with static tensors and the kernel's own
// flags in place of queues. A row has at most 8,192 elements.
//
// npusim run examples/ascend-c/softmax.cpp --shape 96x1001 --dtype float16 -p rows=96 -p width=1001

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kWidest = 8192;

template <HardEvent event>
__aicore__ inline void HandOver() {
  SetFlag<event>(EVENT_ID0);
  WaitFlag<event>(EVENT_ID0);
}

extern "C" __global__ __vector__ void softmax(__gm__ half* x, __gm__ half* y, int32_t rows,
                                              uint32_t width) {
  InitSocState();
  GlobalTensor<half> xGm, yGm;
  xGm.SetGlobalBuffer(x);
  yGm.SetGlobalBuffer(y);
  LocalMemAllocator<Hardware::UB> ub;
  const LocalTensor<half> stored = ub.Alloc<half, kWidest>();
  const LocalTensor<float> values = ub.Alloc<float, kWidest>();
  const LocalTensor<float> work = ub.Alloc<float, kWidest / 8>();
  const LocalTensor<float> result = ub.Alloc<float, 8>();
  const DataCopyExtParams bytes(1, width * sizeof(half), 0, 0, 0);

  for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
    DataCopyPad(stored, xGm[row * width], bytes, DataCopyPadExtParams<half>());
    HandOver<HardEvent::MTE2_V>();
    Cast(values, stored, RoundMode::CAST_NONE, width);
    ReduceMax(result, values, work, width);
    Adds(values, values, -result.GetValue(0), width);
    Exp(values, values, width);
    ReduceSum(result, values, work, width);
    Muls(values, values, 1.0f / result.GetValue(0), width);
    Cast(stored, values, RoundMode::CAST_RINT, width);
    HandOver<HardEvent::V_MTE3>();
    DataCopyPad(yGm[row * width], stored, bytes);
    HandOver<HardEvent::MTE3_MTE2>();
  }
  PipeBarrier<PIPE_ALL>();
}
