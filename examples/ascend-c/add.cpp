// z = x + y, for any number of elements. The blocks take tiles in turn, and the last tile is short.
//
// npusim run examples/ascend-c/add.cpp --shape 100003 -p n=100003 -p blocks=8

#include "kernel_operator.h"

using namespace AscendC;

#ifndef TILE
#define TILE 4096
#endif
#ifndef BUFFERS
#define BUFFERS 2
#endif

class Adder {
 public:
  __aicore__ Adder(TPipe& pipe, GM_ADDR x, GM_ADDR y, GM_ADDR z) {
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
    zGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(z));
    pipe.InitBuffer(xQueue, BUFFERS, TILE * sizeof(float));
    pipe.InitBuffer(yQueue, BUFFERS, TILE * sizeof(float));
    pipe.InitBuffer(zQueue, BUFFERS, TILE * sizeof(float));
  }

  __aicore__ void CopyIn(int64_t first, uint32_t count) {
    const DataCopyExtParams bytes(1, count * sizeof(float), 0, 0, 0);
    LocalTensor<float> x = xQueue.AllocTensor<float>();
    LocalTensor<float> y = yQueue.AllocTensor<float>();
    DataCopyPad(x, xGm[first], bytes, DataCopyPadExtParams<float>());
    DataCopyPad(y, yGm[first], bytes, DataCopyPadExtParams<float>());
    xQueue.EnQue(x);
    yQueue.EnQue(y);
  }

  __aicore__ void Compute(uint32_t count) {
    LocalTensor<float> x = xQueue.DeQue<float>();
    LocalTensor<float> y = yQueue.DeQue<float>();
    LocalTensor<float> z = zQueue.AllocTensor<float>();
    Add(z, x, y, count);
    zQueue.EnQue(z);
    xQueue.FreeTensor(x);
    yQueue.FreeTensor(y);
  }

  __aicore__ void CopyOut(int64_t first, uint32_t count) {
    LocalTensor<float> z = zQueue.DeQue<float>();
    // DataCopy would round the last tile down to a multiple of 32 bytes.
    DataCopyPad(zGm[first], z, DataCopyExtParams(1, count * sizeof(float), 0, 0, 0));
    zQueue.FreeTensor(z);
  }

 private:
  GlobalTensor<float> xGm, yGm, zGm;
  TQue<TPosition::VECIN, 1> xQueue, yQueue;
  TQue<TPosition::VECOUT, 1> zQueue;
};

extern "C" __global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, int64_t n) {
  TPipe pipe;
  Adder adder(pipe, x, y, z);
  for (int64_t first = GetBlockIdx() * TILE; first < n; first += GetBlockNum() * TILE) {
    const uint32_t count = min(n - first, TILE);
    adder.CopyIn(first, count);
    adder.Compute(count);
    adder.CopyOut(first, count);
  }
}
