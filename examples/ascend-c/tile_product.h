#pragma once

// The cube's part of c = a @ w.T, for float16 matrices a (m x k) and w (n x k) of any size.

#include "kernel_operator.h"

constexpr int kTile = 128;

/// A part of the result, up to kTile x kTile. Tiles are numbered row by row.
struct Tile {
  __aicore__ static int Count(int m, int n) {
    return AscendC::DivCeil(m, kTile) * AscendC::DivCeil(n, kTile);
  }
  __aicore__ Tile(int number, int m, int n)
      : row(number / AscendC::DivCeil(n, kTile) * kTile),
        column(number % AscendC::DivCeil(n, kTile) * kTile),
        rows(min(kTile, m - row)),
        columns(min(kTile, n - column)) {}

  int row, column, rows, columns;
};

class TileProduct {
  using TPosition = AscendC::TPosition;
  static constexpr int kSide = 16;
  static constexpr int kFractal = kSide * kSide;

 public:
  __aicore__ TileProduct(AscendC::TPipe& pipe, GM_ADDR a, GM_ADDR w, int k) : k_(k) {
    a_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(a));
    w_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(w));
    pipe.InitBuffer(a1_, 2, kTile * kTile * sizeof(half));
    pipe.InitBuffer(b1_, 2, kTile * kTile * sizeof(half));
    pipe.InitBuffer(a2_, 2, kTile * kTile * sizeof(half));
    pipe.InitBuffer(b2_, 2, kTile * kTile * sizeof(half));
    pipe.InitBuffer(sums_, 2, kTile * kTile * sizeof(float));
  }

  /// Stores the tile's rows `pitch` elements apart.
  __aicore__ void Compute(const Tile& tile, const AscendC::GlobalTensor<float>& to, int pitch) {
    auto sum = sums_.AllocTensor<float>();
    for (int done = 0; done < k_; done += kTile) {
      const int depth = min(kTile, k_ - done);
      Load(a1_, a_[static_cast<int64_t>(tile.row) * k_ + done], tile.rows, depth);
      Load(b1_, w_[static_cast<int64_t>(tile.column) * k_ + done], tile.columns, depth);
      Split(Fractals(tile.rows), Fractals(tile.columns), Fractals(depth));
      Multiply(sum, tile, depth, done == 0);
    }
    sums_.EnQue(sum);
    sum = sums_.DeQue<float>();
    const uint16_t strip = Fractals(tile.rows) * kSide;
    AscendC::Fixpipe(to, sum,
                     AscendC::FixpipeParamsV220(tile.columns, tile.rows, strip, pitch, false));
    sums_.FreeTensor(sum);
  }

 private:
  __aicore__ static int Fractals(int length) { return AscendC::DivCeil(length, kSide); }

  /// Into L1, as strips of 16 columns.
  template <class Queue>
  __aicore__ void Load(Queue& queue, const AscendC::GlobalTensor<half>& from, int rows, int depth) {
    auto strips = queue.template AllocTensor<half>();
    AscendC::DataCopy(strips, from,
                      AscendC::Nd2NzParams(1, rows, depth, 0, k_, Fractals(rows) * kSide, 1, 0));
    queue.EnQue(strips);
  }

  /// Into L0. L0A takes its fractals row by row, and L0B takes them as they lie.
  __aicore__ void Split(int rows, int columns, int depth) {
    auto a1 = a1_.DeQue<half>();
    auto a2 = a2_.AllocTensor<half>();
    for (int row = 0; row < rows; ++row) {
      AscendC::LoadData(a2[row * depth * kFractal], a1,
                        AscendC::LoadData2DParams(row, depth, rows, 0, 0, false, 0));
    }
    a2_.EnQue(a2);
    a1_.FreeTensor(a1);

    auto b1 = b1_.DeQue<half>();
    auto b2 = b2_.AllocTensor<half>();
    AscendC::LoadData(b2, b1, AscendC::LoadData2DParams(0, depth * columns, 1, 0, 0, false, 0));
    b2_.EnQue(b2);
    b1_.FreeTensor(b1);
  }

  __aicore__ void Multiply(const AscendC::LocalTensor<float>& sum, const Tile& tile, int depth,
                           bool isFirst) {
    auto a2 = a2_.DeQue<half>();
    auto b2 = b2_.DeQue<half>();
    // With m = 1 the cube would read L0A as a plain vector.
    AscendC::Mmad(sum, a2, b2,
                  AscendC::MmadParams(max(tile.rows, 2), tile.columns, depth, 0, false, isFirst));
    // A small product may not have ended when the next one reads its result.
    if ((tile.rows / kSide) * (tile.columns / kSide) < 10) {
      AscendC::PipeBarrier<PIPE_M>();
    }
    a2_.FreeTensor(a2);
    b2_.FreeTensor(b2);
  }

  int k_;
  AscendC::GlobalTensor<half> a_, w_;
  AscendC::TQue<TPosition::A1, 1> a1_;
  AscendC::TQue<TPosition::B1, 1> b1_;
  AscendC::TQue<TPosition::A2, 1> a2_;
  AscendC::TQue<TPosition::B2, 1> b2_;
  AscendC::TQue<TPosition::CO1, 1> sums_;
};
