// y = silu(a @ w.T) in float16, as a mixed kernel. A block's cube core passes each tile through GM
// to its two vector cores, and computes the next one meanwhile. `scratch` holds two float32 tiles
// for each block.

#include "kernel_operator.h"
#include "tile_product.h"

using namespace AscendC;

constexpr int kSlots = 2;
constexpr int kHalfTile = kTile / 2;
/// The mode of a flag between a cube core and both of its vector cores, and two such flags.
constexpr uint8_t kInBlock = 2;
constexpr uint16_t kFilled = 0;
constexpr uint16_t kEmptied = 1;

/// A vector core's half of each tile.
class Activation {
 public:
  __aicore__ Activation(TPipe& pipe, GM_ADDR y, int n) : n_(n) {
    y_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
    pipe.InitBuffer(in_, 2, kHalfTile * kTile * sizeof(float));
    pipe.InitBuffer(out_, 2, kHalfTile * kTile * sizeof(half));
    pipe.InitBuffer(divisors_, kHalfTile * kTile * sizeof(float));
  }

  __aicore__ void Compute(const Tile& tile, const GlobalTensor<float>& from) {
    const int first = GetSubBlockIdx() * kHalfTile;
    const int rows = min(kHalfTile, tile.rows - first);
    if (rows <= 0) {
      return;
    }
    // Rows in UB are whole blocks, also as float16.
    const int pitch = AlignUp(tile.columns, 16);
    auto x = in_.AllocTensor<float>();
    DataCopy(x, from[first * kTile], DataCopyParams(rows, pitch / 8, (kTile - pitch) / 8, 0));
    in_.EnQue(x);

    x = in_.DeQue<float>();
    auto divisors = divisors_.Get<float>();
    auto y = out_.AllocTensor<half>();
    Muls(divisors, x, -1.0f, rows * pitch);
    Exp(divisors, divisors, rows * pitch);
    Adds(divisors, divisors, 1.0f, rows * pitch);
    Div(x, x, divisors, rows * pitch);
    Cast(y, x, RoundMode::CAST_NONE, rows * pitch);
    in_.FreeTensor(x);
    out_.EnQue(y);

    y = out_.DeQue<half>();
    DataCopyPad(y_[static_cast<int64_t>(tile.row + first) * n_ + tile.column], y,
                DataCopyExtParams(rows, tile.columns * sizeof(half), 0,
                                  (n_ - tile.columns) * sizeof(half), 0));
    out_.FreeTensor(y);
  }

 private:
  int n_;
  GlobalTensor<half> y_;
  TQue<TPosition::VECIN, 1> in_;
  TQue<TPosition::VECOUT, 1> out_;
  TBuf<TPosition::VECCALC> divisors_;
};

extern "C" __global__ __aicore__ void matmul_silu(GM_ADDR a, GM_ADDR w, GM_ADDR y, GM_ADDR scratch,
                                                  int m, int n, int k) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  TileProduct product(pipe, a, w, k);
  Activation activation(pipe, y, n);
  const int block = GetBlockIdx() / GetTaskRation();
  GlobalTensor<float> slots;
  slots.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(scratch) + block * kSlots * kTile * kTile);

  const int tiles = Tile::Count(m, n);
  for (int number = block, turn = 0; number < tiles; number += GetBlockNum(), ++turn) {
    const Tile tile(number, m, n);
    const GlobalTensor<float> slot = slots[turn % kSlots * kTile * kTile];
    if ASCEND_IS_AIC {
      if (turn >= kSlots) {
        CrossCoreWaitFlag(kEmptied);
      }
      product.Compute(tile, slot, kTile);
      CrossCoreSetFlag<kInBlock, PIPE_FIX>(kFilled);
    } else {
      CrossCoreWaitFlag(kFilled);
      activation.Compute(tile, slot);
      if (number + kSlots * GetBlockNum() < tiles) {
        CrossCoreSetFlag<kInBlock, PIPE_MTE2>(kEmptied);
      }
    }
  }
}
