// c = a @ w.T in float32, on the cube cores of the 910B. The blocks take tiles in turn.

#include "kernel_operator.h"
#include "tile_product.h"

extern "C" __global__ __aicore__ void matmul_tiled(GM_ADDR a, GM_ADDR w, GM_ADDR c, int m, int n,
                                                   int k) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  AscendC::TPipe pipe;
  TileProduct product(pipe, a, w, k);
  AscendC::GlobalTensor<float> result;
  result.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(c));
  for (int number = AscendC::GetBlockIdx(); number < Tile::Count(m, n);
       number += AscendC::GetBlockNum()) {
    const Tile tile(number, m, n);
    product.Compute(tile, result[static_cast<int64_t>(tile.row) * n + tile.column], n);
  }
}
