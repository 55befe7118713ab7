// The layers that examples/ascend-c lacks. A float32 row has 512 or 1,024 elements.

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kWidest = 1024;

namespace {

__aicore__ inline GlobalTensor<float> At(__gm__ float* first) {
  GlobalTensor<float> tensor;
  tensor.SetGlobalBuffer(first);
  return tensor;
}

}  // namespace

extern "C" __global__ __vector__ void rotary(__gm__ float* x, __gm__ float* w, __gm__ float* y,
                                             int32_t rows, uint32_t width) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inQueue;
  TQue<TPosition::VECOUT, 1> outQueue;
  pipe.InitBuffer(inQueue, 2, 2 * width * sizeof(float));
  pipe.InitBuffer(outQueue, 2, width * sizeof(float));
  const uint32_t half = width / 2;
  for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
    LocalTensor<float> in = inQueue.AllocTensor<float>();
    DataCopy(in, At(x + row * width), width);
    DataCopy(in[width], At(w + row * width), width);
    inQueue.EnQue(in);
    in = inQueue.DeQue<float>();
    LocalTensor<float> out = outQueue.AllocTensor<float>();
    const LocalTensor<float> cosines = in[width];
    const LocalTensor<float> sines = in[width + half];
    Mul(out, in, cosines, half);
    Mul(out[half], in[half], cosines, half);
    MulAddDst(out[half], in, sines, half);
    Mul(sines, in[half], sines, half);
    Sub(out, out, sines, half);
    inQueue.FreeTensor(in);
    outQueue.EnQue(out);
    out = outQueue.DeQue<float>();
    DataCopy(At(y + row * width), out, width);
    outQueue.FreeTensor(out);
  }
}

extern "C" __global__ __vector__ void top_k(__gm__ float* x, __gm__ float* y, int32_t rows,
                                            uint32_t width) {
  constexpr uint32_t kKept = 8;
  LocalMemAllocator<Hardware::UB> ub;
  const LocalTensor<float> scores = ub.Alloc<float, kWidest>();
  const LocalTensor<int32_t> positions = ub.Alloc<int32_t, kWidest>();
  const LocalTensor<float> sorted = ub.Alloc<float, 2 * kWidest>();
  const LocalTensor<float> work = ub.Alloc<float, 2 * kWidest>();
  CreateVecIndex(positions, 0, width);
  for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
    DataCopy(scores, At(x + row * width), width);
    PipeBarrier<PIPE_ALL>();
    Sort<float, true>(sorted, scores, positions.ReinterpretCast<uint32_t>(), work, width / 32);
    Extract(scores, work.ReinterpretCast<uint32_t>(), sorted, 1);
    PipeBarrier<PIPE_ALL>();
    DataCopy(At(y + row * kKept), scores, kKept);
    PipeBarrier<PIPE_ALL>();
  }
}

extern "C" __global__ __vector__ void gather(__gm__ float* x, __gm__ int32_t* index,
                                             __gm__ float* y, int32_t rows, uint32_t width) {
  TPipe pipe;
  TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
  pipe.InitBuffer(queue, 2, width * sizeof(float));
  for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, At(x + int64_t{index[row]} * width), width);
    queue.EnQue(tile);
    tile = queue.DeQue<float>();
    DataCopy(At(y + row * width), tile, width);
    queue.FreeTensor(tile);
  }
}
