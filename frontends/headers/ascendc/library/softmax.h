#pragma once

// Softmax along rows, its running forms and its gradient, all computed in float.

#include "fold.h"

// clang-format off
#ifndef __NPUSIM_UNNAMED /* SoftMax SimpleSoftMax LogSoftMax AdjustSoftMaxRes SoftmaxFlash
    SoftmaxFlashV2 SoftmaxFlashV3 SoftMaxParams SoftmaxGrad SoftmaxGradFront SoftMaxFlashV2TilingFunc
    SoftMaxFlashV2TilingFuncImpl */
// clang-format on

namespace AscendC {

struct SoftMaxParams {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
  uint32_t loopCnt = 1;
  uint32_t splitMeanCnt = 8;
  float alpha = 0.9375f;
};

/// The vendor's own layer, which some kernels call. Its space counts floats.
__NPUSIM_CALL constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(
    uint32_t srcM, uint32_t srcK, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
    uint32_t localWorkSpaceSize, bool = false, bool isBasicBlock = false,
    bool isDataFormatNZ = false, bool isFlashOutputBrc = false) {
  SoftMaxTiling tiling;
  if (isDataFormatNZ) {
    detail::sizes::TileSoftMax(tiling, srcM, srcK, dataTypeSize2,
                               detail::sizes::RowsAtOnce(localWorkSpaceSize / (srcK + 48), srcM));
  } else {
    detail::sizes::TileSoftMaxFlashV2(tiling, srcM, srcK, dataTypeSize1, dataTypeSize2,
                                      4 * localWorkSpaceSize, isBasicBlock, isFlashOutputBrc);
  }
  return tiling;
}
__NPUSIM_CALL constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(
    const SoftMaxShapeInfo& shape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
    uint32_t localWorkSpaceSize, bool isUpdate = false, bool isBasicBlock = false,
    bool isDataFormatNZ = false, bool isFlashOutputBrc = false) {
  return SoftMaxFlashV2TilingFuncImpl(shape.srcM, shape.srcK, dataTypeSize1, dataTypeSize2,
                                      localWorkSpaceSize / 4, isUpdate, isBasicBlock,
                                      isDataFormatNZ, isFlashOutputBrc);
}

namespace detail::lib {

/// In NZ, a matrix is strips of this many columns, one after another.
constexpr int64_t kStrip = 16;

/// Some rows of a softmax, and the space for them. A statistic, such as the sum, fills a block for
/// each row, or with `isDense` one element.
template <bool isNz, bool isDense = false>
struct SoftmaxRows {
  SoftMaxShapeInfo shape;
  int64_t first, rows;
  /// A block for each row, and a repeat for each, which every reduction spoils.
  float *values, *work;
  /// Whatever else the call has asked for.
  float* rest;

  template <class T>
  static constexpr bool kIsDirect = kIsAny<T, float> && !isNz;

  __NPUSIM_CALL Rows<float> Room(int index) const {
    return {rest + index * rows * shape.srcK, shape.srcK, rows};
  }
  /// Where these rows of a tensor are computed on.
  template <class T>
  __NPUSIM_CALL Rows<float> Home(const LocalTensor<T>& tensor, int room = 0) const {
    if constexpr (kIsDirect<T>) {
      return Stored(tensor, 0);
    } else {
      return Room(room);
    }
  }
  template <class T>
  __NPUSIM_CALL Rows<float> Load(const LocalTensor<T>& tensor, int room = 0) const {
    const Rows<float> home = Home(tensor, room);
    EachStrip(tensor, home, [](auto stored, auto wide) __NPUSIM_LAMBDA { From(stored)(wide); });
    return home;
  }
  template <class T>
  __NPUSIM_CALL void Store(const LocalTensor<T>& tensor, const Rows<float>& home) const {
    EachStrip(tensor, home, [](auto stored, auto wide) __NPUSIM_LAMBDA { From(wide)(stored); });
  }

  __NPUSIM_CALL Reals Statistic(float* at) const { return {at, isDense ? rows : 8 * rows}; }
  /// One of seven statistics in `work`, after that of a reduction.
  __NPUSIM_CALL Reals Slot(int index) const { return Statistic(work + (index + 1) * 8 * rows); }
  template <ReduceType type>
  __NPUSIM_CALL Reals Reduced(const Rows<float>& x) const {
    ReduceRows<type>(values, x.Columns(0, shape.oriSrcK), work);
    return Statistic(isDense ? values : Spread(work, values, rows));
  }
  __NPUSIM_CALL Rows<float> ForEachRow(const Reals& statistic) const {
    return PerRow(isDense ? Spread(work, statistic.at, rows) : statistic.at);
  }
  template <class S>
  __NPUSIM_CALL Reals Get(const LocalTensor<S>& tensor, const Reals& room) const {
    if constexpr (kIsAny<S, float> || isDense) {
      return AsFloat(Lanes<S>{StatisticIn(tensor), room.columns}, room.at);
    } else {
      return Statistic(AsFloat(Rows<S>{StatisticIn(tensor), 8, rows, kPerBlock<S>}, room.at).at);
    }
  }
  template <class S>
  __NPUSIM_CALL void Put(const LocalTensor<S>& tensor, const Reals& statistic) const {
    if constexpr (kIsAny<S, float> || isDense) {
      Lanes<S>{StatisticIn(tensor), statistic.columns} = From(statistic);
    } else {
      Rows<S>{StatisticIn(tensor), kPerBlock<S>, rows} = From(PerRow(statistic.at));
    }
  }
  __NPUSIM_CALL void Put(std::nullptr_t, const Reals&) const {}
  template <class S>
  __NPUSIM_CALL S* StatisticIn(const LocalTensor<S>& tensor) const {
    return tensor.Pointer() + first * (isDense ? 1 : kPerBlock<S>);
  }

  /// y = e^(x - largest). As on a card the padding is written, but it must not overflow.
  __NPUSIM_CALL void Exponentiate(const Rows<float>& y, const Rows<float>& x,
                                  const Reals& largest) const {
    y = x - ForEachRow(largest);
    y.Columns(0, shape.oriSrcK) = Exp(y);
  }

  template <class T>
  __NPUSIM_CALL Rows<T> Stored(const LocalTensor<T>& tensor, int64_t column) const {
    const int64_t width = isNz ? kStrip : shape.srcK;
    return {tensor.Pointer() + column * shape.srcM + first * width, width, rows};
  }
  template <class T, class Move>
  __NPUSIM_CALL void EachStrip(const LocalTensor<T>& tensor, const Rows<float>& home,
                               Move move) const {
    if constexpr (isNz) {
      for (int64_t column = 0; column < shape.srcK; column += kStrip) {
        move(Stored(tensor, column), home.Columns(column, kStrip));
      }
    } else if constexpr (!kIsDirect<T>) {
      move(Lanes<T>{Stored(tensor, 0).at, rows * shape.srcK}, Reals{home.at, rows * shape.srcK});
    } else {
      return;
    }
    VectorBarrier();
  }
};

template <class T>
__NPUSIM_CALL SoftMaxShapeInfo SoftmaxShape(const Call& call, const LocalTensor<T>& src,
                                            SoftMaxShapeInfo shape) {
  if (shape.srcM == 0 || shape.srcK == 0) {
    const ShapeInfo info = ShapeOf(call, src);
    shape = {1, info.shape[info.shapeDim - 1], 1, info.originalShape[info.originalShapeDim - 1]};
    for (int axis = 0; axis + 1 < info.shapeDim; ++axis) {
      shape.srcM *= info.shape[axis];
    }
    for (int axis = 0; axis + 1 < info.originalShapeDim; ++axis) {
      shape.oriSrcM *= info.originalShape[axis];
    }
  }
  call.RequireBlocks<Floats<T>>(shape.srcK, "srcK");
  call.RequireThat(shape.oriSrcK - 1 < shape.srcK, "an oriSrcK of 1 to srcK");
  return shape;
}

/// Runs `compute` on as many rows at a time as a tiling for this shape says, or else as fit. Each
/// row takes `vendors` bytes on a card, and here `floats` beside those of all SoftmaxRows.
template <bool isNz, bool isDense = false, class Tiling, class Compute>
__NPUSIM_CALL void ForSoftmaxRows(Call& call, const SoftMaxShapeInfo& shape, const Tiling& tiling,
                                  uint32_t vendors, uint32_t floats, Compute compute) {
  const uint32_t rows = isNz ? shape.oriSrcM : shape.srcM;
  const uint32_t ours = 4 * (8 + 64 + floats);
  const uint32_t unit = isDense ? sizes::Lesser(16, rows) : 1;
  uint32_t atOnce = call.bytes / sizes::Greater(ours, vendors);
  if (!isNz && tiling.srcM == shape.srcM && tiling.srcK == shape.srcK) {
    call.RequireThat(tiling.splitM != 0, "a tiling that was made for the space of one row or more");
    call.Require(tiling.splitM * vendors);
    atOnce = sizes::Lesser(tiling.splitM, call.bytes / ours);
  } else {
    call.RequireClear(vendors * (isNz ? 1 : sizes::RowsAtOnce(atOnce, rows)));
  }
  if (atOnce < rows && isDense) {
    atOnce = atOnce >= 16 ? atOnce / 16 * 16 : atOnce / 8 * 8;
  }
  if (atOnce == 0) {
    call.Require(unit * sizes::Greater(ours, vendors));
  }
  atOnce = sizes::Greater(sizes::Lesser(atOnce, rows), 1);
  float* const values = call.Take(8 * atOnce);
  float* const work = call.Take(64 * atOnce);
  InPieces(rows, atOnce, [&](int64_t first, int64_t some) __NPUSIM_LAMBDA {
    compute(SoftmaxRows<isNz, isDense>{shape, first, some, values, work, call.Take(0)});
  });
}

/// The floats of a row that is not computed on where it lies.
template <class T, bool isNz>
__NPUSIM_CALL uint32_t RowRoom(const SoftMaxShapeInfo& shape) {
  return SoftmaxRows<isNz>::template kIsDirect<T> ? 0 : shape.srcK;
}

/// `sum` and `max` may be null.
template <bool isNz, bool takesLog, size_t statisticSize, class T, class Out, class Tiling>
__NPUSIM_CALL void PlainSoftmax(Call& call, const LocalTensor<T>& dst, const Out& sum,
                                const Out& max, const LocalTensor<T>& src, const Tiling& tiling,
                                const SoftMaxShapeInfo& given) {
  const SoftMaxShapeInfo shape = SoftmaxShape(call, src, given);
  call.NoteOperands(sum, max);
  call.RequireApart<takesLog ? Overlap::forbidden : Overlap::onlyInPlace>(
      {dst, shape.srcM * shape.srcK}, {src, shape.srcM * shape.srcK});
  ForSoftmaxRows<isNz>(call, shape, tiling, sizes::SoftMaxRow(shape.srcK, statisticSize),
                       RowRoom<T, isNz>(shape), [&](const auto& part) __NPUSIM_LAMBDA {
                         const Rows<float> x = part.Load(src), y = part.Home(dst);
                         const Reals largest = part.template Reduced<ReduceType::MAX>(x);
                         part.Put(max, largest);
                         part.Exponentiate(y, x, largest);
                         const Reals total = part.template Reduced<ReduceType::SUM>(y);
                         part.Put(sum, total);
                         y /= part.ForEachRow(total);
                         if constexpr (takesLog) {
                           y.Columns(0, shape.oriSrcK) = Ln(y);
                           y *= 0.4342944819f;
                         }
                         part.Store(dst, y);
                       });
}

template <bool isNz, class T, class S>
__NPUSIM_CALL void GivenSoftmax(Call& call, const LocalTensor<T>& dst, const LocalTensor<S>& sum,
                                const LocalTensor<S>& max, const LocalTensor<T>& src,
                                const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given) {
  const SoftMaxShapeInfo shape = SoftmaxShape(call, src, given);
  call.NoteOperands(sum, max);
  const auto compute = [&](const auto& part) __NPUSIM_LAMBDA {
    const Rows<float> y = part.Home(dst);
    part.Exponentiate(y, part.Load(src), part.Get(max, part.Slot(0)));
    y /= part.ForEachRow(part.Get(sum, part.Slot(0)));
    part.Store(dst, y);
  };
  if constexpr (SoftmaxRows<isNz>::template kIsDirect<T>) {
    compute(SoftmaxRows<isNz>{shape, 0, shape.srcM});
  } else {
    ForSoftmaxRows<isNz>(call, shape, tiling, sizes::SoftMaxRow(shape.srcK, sizeof(S)), shape.srcK,
                         compute);
  }
}

/// The operands of a running softmax.
template <class T, class S>
struct Running {
  const LocalTensor<T>& dst;
  const LocalTensor<S>&sum, &max;
  const LocalTensor<T>&src, &expMax;
  const LocalTensor<S>&inSum, &inMax;

  /// The floats of a row beside its elements. Sums in float are kept in `sum` itself.
  static constexpr uint32_t kKept = kIsAny<S, float> ? 0 : 8;

  /// Raises the maxima to the earlier ones and stores expMax. Returns the earlier sums, rescaled.
  template <class Part>
  __NPUSIM_CALL Reals Update(const Part& part, const Reals& largest, const Reals& earlier) const {
    const Reals scale = part.Slot(1);
    const Reals kept = part.Statistic(kKept == 0 ? reinterpret_cast<float*>(part.StatisticIn(sum))
                                                 : part.Room(1).at);
    largest = Max(largest, earlier);
    scale = earlier - largest;
    scale = Exp(scale);
    part.Put(expMax, scale);
    kept = scale * part.Get(inSum, part.Slot(2));
    return kept;
  }
};

/// The first version also divides by the sums. `ownMax` may be null.
template <int version, bool isNz, bool isDense, class T, class S, class Out>
__NPUSIM_CALL void RunningSoftmax(Call& call, bool isUpdate, bool isBasicBlock,
                                  const Running<T, S>& io, const Out& ownMax,
                                  const SoftMaxTiling& tiling, const SoftMaxShapeInfo& given) {
  const SoftMaxShapeInfo shape = SoftmaxShape(call, io.src, given);
  call.NoteOperands(io.sum, io.max);
  if (isUpdate) {
    call.NoteOperands(io.expMax, io.inSum, io.inMax);
  }
  const uint32_t vendors =
      version == 1
          ? sizes::SoftMaxFlashRow(shape.srcK, sizeof(S), isUpdate)
          : sizes::SoftMaxFlashV2Row(shape.srcK, sizeof(T), sizeof(S),
                                     isBasicBlock && sizes::IsBasicBlock(shape.srcM, shape.srcK));
  ForSoftmaxRows<isNz, isDense>(
      call, shape, tiling, vendors, RowRoom<T, isNz>(shape) + io.kKept,
      [&](const auto& part) __NPUSIM_LAMBDA {
        const Rows<float> x = part.Load(io.src), y = part.Home(io.dst);
        const Reals largest = part.template Reduced<ReduceType::MAX>(x);
        float* kept = nullptr;
        if (isUpdate) {
          part.Put(ownMax, largest);
          kept = io.Update(part, largest, part.Get(io.inMax, part.Slot(0))).at;
        }
        part.Put(io.max, largest);
        part.Exponentiate(y, x, largest);
        const Reals total = part.template Reduced<ReduceType::SUM>(y);
        if (isUpdate) {
          total += part.Statistic(kept);
          if constexpr (version == 1) {
            part.Slot(0) = part.Statistic(kept) / total;
            part.Put(io.expMax, part.Slot(0));
          }
        }
        part.Put(io.sum, total);
        if constexpr (version == 1) {
          y /= part.ForEachRow(total);
        }
        part.Store(io.dst, y);
      });
}

/// Softmax of rows whose eight parts have each been shifted by a multiple of their mean, which
/// keeps half from overflowing. The shifts are undone against the running mean of the whole row.
template <bool isUpdate>
__NPUSIM_CALL void ShiftedSoftmax(Call& call, const Running<half, float>& io,
                                  const LocalTensor<float>& mean, const LocalTensor<float>& inMean,
                                  const SoftMaxTiling& tiling, const SoftMaxParams& params) {
  const SoftMaxShapeInfo shape =
      SoftmaxShape(call, io.src, {params.srcM, params.srcK, params.oriSrcM, params.oriSrcK});
  call.RequireThat(shape.srcK >= 512 && sizes::IsBasicBlock(shape.srcM, shape.srcK) &&
                       shape.oriSrcK == shape.srcK && params.splitMeanCnt == 8,
                   "a multiple of 8 rows, of 512 or more columns in multiples of 64, and a "
                   "splitMeanCnt of 8");
  call.NoteOperands(io.sum, io.max, mean);
  const float weight = params.alpha / (1 - params.alpha);
  const int64_t each = shape.srcK / 8;
  // The host allows for two copies of a row, but a card keeps one.
  ForSoftmaxRows<false>(
      call, shape, tiling, sizes::SoftMaxFlashV3Row(shape.srcK / 2), shape.srcK + 16,
      [&](const auto& part) __NPUSIM_LAMBDA {
        const Rows<float> x = part.Load(io.src), sums{part.work, 64, part.rows};
        const Reals shift = part.Statistic(part.Room(1).at),
                    whole = part.Statistic(shift.at + shift.columns);
        // As on a card, what lies past 512 columns counts to a part by its lane.
        for (int64_t row = 0; row < part.rows; ++row) {
          ReduceBlocks<ReduceType::SUM>(x.Total(512), sums.At(row), x.At(row), {});
        }
        VectorBarrier();
        for (int64_t column = 512; column < shape.srcK; column += 64) {
          sums += x.Columns(column, 64);
        }
        ReduceBlocks<ReduceType::SUM>(x.Total(64 * part.rows), shift.at, sums.at, {});
        VectorBarrier();
        shift *= 1.0f / each;
        ReduceShortRows<ReduceType::SUM>(part.values, Rows<float>{shift.at, 8, part.rows});
        whole = part.Statistic(Spread(part.work, part.values, part.rows)) * 0.125f;
        shift = whole - shift;
        shift *= weight;
        Rows<float>{x.at, each, 8 * part.rows} -=
            PerRow(Spread(part.work, shift.at, 8 * part.rows));

        const Reals largest = part.template Reduced<ReduceType::MAX>(x), running = part.Slot(3);
        float* kept = nullptr;
        if constexpr (isUpdate) {
          const Reals before = part.Get(inMean, running), earlier = part.Slot(0);
          running = before * (params.loopCnt - 1.0f);
          running += whole;
          running *= 1.0f / params.loopCnt;
          earlier = before - running;
          earlier *= weight;
          earlier += part.Get(io.inMax, earlier);
          shift = whole - running;
          shift *= weight;
          largest += shift;
          kept = io.Update(part, largest, earlier).at;
          part.Put(mean, running);
          part.Put(io.max, largest);
          largest -= shift;
        } else {
          part.Put(mean, whole);
          part.Put(io.max, largest);
        }
        part.Exponentiate(x, x, largest);
        const Reals total = part.template Reduced<ReduceType::SUM>(x);
        if constexpr (isUpdate) {
          total += part.Statistic(kept);
        }
        part.Put(io.sum, total);
        part.Store(io.dst, x);
      });
}

/// The front of the gradient is the sum of grad * src along each row.
template <bool isNz, class T>
__NPUSIM_CALL void SoftmaxGradient(Call& call, const LocalTensor<T>& dst,
                                   const LocalTensor<T>& grad, const LocalTensor<T>& src,
                                   const SoftMaxTiling& tiling, bool isFront,
                                   const SoftMaxShapeInfo& given) {
  constexpr bool kIsDirect = SoftmaxRows<isNz>::template kIsDirect<T>;
  const SoftMaxShapeInfo shape = SoftmaxShape(call, src, given);
  call.NoteOperands(grad);
  ForSoftmaxRows<isNz>(call, shape, tiling, sizes::SoftMaxGradRow(shape.srcK, sizeof(T), isFront),
                       (kIsDirect ? 1 : 3) * shape.srcK, [&](const auto& part) __NPUSIM_LAMBDA {
                         const Rows<float> g = part.Load(grad, 1), x = part.Load(src, 2);
                         const Rows<float> u = part.Room(0);
                         u = g * x;
                         const Reals total = part.template Reduced<ReduceType::SUM>(u);
                         if (isFront) {
                           part.Put(dst, total);
                         } else {
                           u = g - part.ForEachRow(total);
                           part.Home(dst) = u * x;
                           part.Store(dst, u);
                         }
                       });
}

/// A softmax of half may keep its statistics in float.
template <class T, class S>
using Statistic = typename Takes<S, T, float>::Type;

}  // namespace detail::lib

#define __NPUSIM_SOFTMAX_SHAPE const SoftMaxShapeInfo& shape = {}
#define __NPUSIM_SOFTMAX_FLAGS                                                        \
  bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
       const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG
/// The vendor's mixed forms take half and float whatever T is, so the types are deduced last.
#define __NPUSIM_SOFTMAX_TYPES class E, class S, class = detail::lib::Statistic<E, S>
#define __NPUSIM_SOFTMAX_OPERANDS                                               \
  const LocalTensor<E>&dst, const LocalTensor<S>&sum, const LocalTensor<S>&max, \
      const LocalTensor<E>&src
#define __NPUSIM_RUNNING_OPERANDS \
  const LocalTensor<E>&expMax, const LocalTensor<S>&inSum, const LocalTensor<S>&inMax
#define __NPUSIM_RUNNING \
  Running<E, S> { dst, sum, max, src, expMax, inSum, inMax }

// clang-format off
__NPUSIM_WITH_TMP_OR_STACK(SoftMax, (class T = void, __NPUSIM_SOFTMAX_FLAGS, __NPUSIM_SOFTMAX_TYPES),
    (__NPUSIM_SOFTMAX_OPERANDS), (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    PlainSoftmax<isDataFormatNZ, false, sizeof(S)>(call, dst, sum, max, src, tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftMax,
    (class T, bool isReuseSource = false, bool isBasicBlock = false,
     const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src),
    (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    PlainSoftmax<false, false, 4>(call, dst, nullptr, nullptr, src, tiling, shape))
__NPUSIM_WITH_TMP(LogSoftMax, (class T, bool isReuseSource = false, bool isDataFormatNZ = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
     const LocalTensor<T>& src),
    (const LogSoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    PlainSoftmax<isDataFormatNZ, true, sizeof(T)>(call, dst, sum, max, src, tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SimpleSoftMax,
    (class T = void, __NPUSIM_SOFTMAX_FLAGS, __NPUSIM_SOFTMAX_TYPES),
    (__NPUSIM_SOFTMAX_OPERANDS), (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    GivenSoftmax<isDataFormatNZ>(call, dst, sum, max, src, tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxFlash,
    (class T = void, bool isReuseSource = false, bool isBasicBlock = false, __NPUSIM_SOFTMAX_TYPES),
    (__NPUSIM_SOFTMAX_OPERANDS, __NPUSIM_RUNNING_OPERANDS),
    (const SoftMaxTiling& tiling, bool isUpdate = false, __NPUSIM_SOFTMAX_SHAPE),
    RunningSoftmax<1, false, false>(call, isUpdate, isBasicBlock, __NPUSIM_RUNNING, nullptr, tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxFlashV2,
    (class T = void, bool isUpdate = false, __NPUSIM_SOFTMAX_FLAGS, __NPUSIM_SOFTMAX_TYPES),
    (__NPUSIM_SOFTMAX_OPERANDS, __NPUSIM_RUNNING_OPERANDS),
    (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    constexpr bool kIsDense = config.mode != SoftmaxMode::SOFTMAX_NORMAL;
    static_assert(!kIsDense || !(isDataFormatNZ || detail::kIs310P), "this mode needs the 910B and ND");
    RunningSoftmax<2, isDataFormatNZ, kIsDense>(call, isUpdate, isBasicBlock, __NPUSIM_RUNNING, nullptr,
                                                tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxFlashV2, (class E, bool isUpdate = false, __NPUSIM_SOFTMAX_FLAGS, class S = E),
    (const LocalTensor<E>& dst, const LocalTensor<E>& outReduceMax, const LocalTensor<E>& sum,
     const LocalTensor<E>& max, const LocalTensor<E>& src, const LocalTensor<E>& expMax,
     const LocalTensor<E>& inSum, const LocalTensor<E>& inMax),
    (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    static_assert(config.mode != SoftmaxMode::SOFTMAX_NORMAL && !isDataFormatNZ,
                  "with outReduceMax it does nothing unless the mode is SOFTMAX_OUTPUT_WITHOUT_BRC, in ND");
    RunningSoftmax<2, false, true, On910B<E>>(call, isUpdate, isBasicBlock, __NPUSIM_RUNNING,
                                              outReduceMax, tiling, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxFlashV3, (class E, class S, bool isUpdate = false, __NPUSIM_SOFTMAX_FLAGS),
    (const LocalTensor<E>& dst, const LocalTensor<S>& mean, const LocalTensor<S>& sum,
     const LocalTensor<S>& max, const LocalTensor<E>& src, const LocalTensor<E>& expMax,
     const LocalTensor<S>& inMean, const LocalTensor<S>& inSum, const LocalTensor<S>& inMax),
    (const SoftMaxTiling& tiling, const SoftMaxParams& params),
    static_assert(std::is_same_v<On910B<E>, half> && std::is_same_v<S, float> && !isDataFormatNZ,
                  "SoftmaxFlashV3 takes half in ND, with statistics of float");
    ShiftedSoftmax<isUpdate>(call, __NPUSIM_RUNNING, mean, inMean, tiling, params))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxGrad, (class T, bool isReuseSource = false, bool isDataFormatNZ = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src),
    (const SoftMaxTiling& tiling, bool isFront = false, __NPUSIM_SOFTMAX_SHAPE),
    SoftmaxGradient<isDataFormatNZ>(call, dst, grad, src, tiling, isFront, shape))
__NPUSIM_WITH_TMP_OR_STACK(SoftmaxGradFront, (class T, bool isBasicBlock = false, bool isDataFormatNZ = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src),
    (const SoftMaxTiling& tiling, __NPUSIM_SOFTMAX_SHAPE),
    SoftmaxGradient<isDataFormatNZ>(call, dst, grad, src, tiling, true, shape))
// clang-format on

/// Sets each row whose maximum has the bits `from` to `to`, and says whether there was one.
template <class T1, class T2, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
__NPUSIM_CALL bool AdjustSoftMaxRes(const LocalTensor<T1>& softMaxRes,
                                    const LocalTensor<T2>& maxTensor, const uint32_t from,
                                    const T1 to, const SoftMaxShapeInfo& shape) {
  using namespace detail;
  using namespace detail::lib;
  bool hasFound = false;
  if ASCEND_IS_NOT_AIC {
    __npusim_composed("AdjustSoftMaxRes");
    const Call call("AdjustSoftMaxRes");
    const int64_t width = isDataFormatNZ ? kStrip : shape.srcK;
    const auto* const maxima = As<Unsigned<Floats<T2>>>(maxTensor);
    Await<HardEvent::V_S>();
    for (int64_t row = 0; row < (isDataFormatNZ ? shape.oriSrcM : shape.srcM); ++row) {
      if (maxima[row * (stepSizeMode == 0 ? kPerBlock<T2> : 1)] ==
          static_cast<Unsigned<T2>>(from)) {
        hasFound = true;
        Rows<Floats<T1>>{softMaxRes.Pointer() + row * width, width, shape.srcK / width,
                         shape.srcM* width} = Filled(to);
      }
    }
  }
  return hasFound;
}

}  // namespace AscendC

#endif
