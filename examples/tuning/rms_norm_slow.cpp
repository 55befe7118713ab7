// y = x / sqrt(mean(x * x) + 1e-6) along each float32 row, as a first draft: docs/tutorial.md
// makes it fast. A row is a multiple of 64 elements.

#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void rms_norm(__gm__ float* x, __gm__ float* y, int32_t rows,
                                               int32_t width) {
  GlobalTensor<float> xGm, yGm;
  xGm.SetGlobalBuffer(x);
  yGm.SetGlobalBuffer(y);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> xQueue;
  TQue<TPosition::VECOUT, 1> yQueue;
  TBuf<TPosition::VECCALC> sumBuffer;
  pipe.InitBuffer(xQueue, 1, width * sizeof(float));
  pipe.InitBuffer(yQueue, 1, width * sizeof(float));
  pipe.InitBuffer(sumBuffer, 1024);

  for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
    LocalTensor<float> in = xQueue.AllocTensor<float>();
    DataCopy(in, xGm[row * width], width);
    xQueue.EnQue(in);

    in = xQueue.DeQue<float>();
    LocalTensor<float> out = yQueue.AllocTensor<float>();
    LocalTensor<float> sum = sumBuffer.Get<float>();
    Mul(out, in, in, width);
    ReduceSum(sum, out, sum[8], width);
    Muls(out, in, 1.0f / sqrt(sum.GetValue(0) / width + 1e-6f), width);
    xQueue.FreeTensor(in);
    yQueue.EnQue(out);

    out = yQueue.DeQue<float>();
    DataCopy(yGm[row * width], out, width);
    yQueue.FreeTensor(out);
    PipeBarrier<PIPE_ALL>();
  }
}
