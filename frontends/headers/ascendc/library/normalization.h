#pragma once

// Normalisation and its gradients, all computed in float.

#include "fold.h"

// clang-format off
#ifndef __NPUSIM_UNNAMED /* LayerNorm LayerNormConfig LayerNormPara RmsNorm DeepNorm GroupNorm BatchNorm
    Normalize NormalizeConfig NormalizePara LayerNormGrad LayerNormGradBeta */
// clang-format on

namespace AscendC {

struct LayerNormConfig {
  bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
constexpr LayerNormConfig LNCFG_NORM{};
struct LayerNormPara {
  uint32_t aLength, rLength, rLengthWithPadding;
};
struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
constexpr NormalizeConfig NLCFG_NORM{}, NLCFG_NOBETA{.isNoBeta = true},
    NLCFG_NOGAMMA{.isNoGamma = true}, NLCFG_NOOPT{.isNoBeta = true, .isNoGamma = true};
struct NormalizePara {
  uint32_t aLength, rLength, rLengthWithPadding;
};
struct LayerNormGradShapeInfo {
  DataFormat dataFormat = DataFormat::ND;
};

namespace detail::lib {

/// Each row has `columns` elements and then padding, up to `pitch`.
struct NormShape {
  uint32_t rows, columns, pitch;
  /// What a mean divides by.
  uint32_t count = columns;
};

template <class Tiling>
__NPUSIM_CALL NormShape TiledShape(const Tiling& tiling) {
  return {tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

/// On a card, LayerNorm and its gradient add up the padding too.
template <class Tiling>
__NPUSIM_CALL NormShape PaddedShape(const Tiling& tiling) {
  return {tiling.bLength * tiling.sLength, tiling.hLength, tiling.hLength, tiling.originalHLength};
}

/// Some rows, and the space for them.
struct NormRows {
  NormShape shape;
  int64_t first, rows;
  float *statistics, *tiles;

  __NPUSIM_CALL Reals Statistic(int index) const {
    return {statistics + index * sizes::Rounded(rows, 8), rows};
  }
  /// Each step below spoils room 0.
  __NPUSIM_CALL Rows<float> Room(int index) const {
    return {tiles + index * rows * shape.pitch, shape.pitch, rows};
  }
  __NPUSIM_CALL Rows<float> Valid(const Rows<float>& x) const {
    return x.Columns(0, shape.columns);
  }
  template <class T>
  __NPUSIM_CALL Rows<T> Of(const LocalTensor<T>& tensor) const {
    return {tensor.Pointer() + first * shape.pitch, shape.pitch, rows};
  }
  template <class T>
  __NPUSIM_CALL Rows<float> Load(const LocalTensor<T>& tensor, int room = 1) const {
    return AsFloat(Of(tensor), Room(room).at);
  }
  /// Where a result is computed: in its tensor, or in room 1.
  template <class T>
  __NPUSIM_CALL Rows<float> Home(const LocalTensor<T>& tensor) const {
    return kIsAny<T, float> ? Of(tensor.template ReinterpretCast<float>()) : Room(1);
  }
  template <class T>
  __NPUSIM_CALL void Store(const LocalTensor<T>& tensor) const {
    if constexpr (!kIsAny<T, float>) {
      Of(tensor) = From(Room(1));
    }
  }
  template <class T>
  __NPUSIM_CALL void Put(const LocalTensor<T>& tensor, const Reals& statistic) const {
    MoveValues(tensor.Pointer() + first, statistic.at, rows, first % kPerBlock<T> == 0);
  }
  template <class T>
  __NPUSIM_CALL void Get(const Reals& statistic, const LocalTensor<T>& tensor) const {
    MoveValues(statistic.at, tensor.Pointer() + first, rows, first % kPerBlock<T> == 0);
  }

  __NPUSIM_CALL void Average(const Reals& mean, const Rows<float>& x) const {
    ReduceRows<ReduceType::SUM>(mean.at, Valid(x), tiles, shape.pitch);
    mean *= 1.0f / shape.count;
  }
  __NPUSIM_CALL void AverageProduct(const Reals& mean, const Rows<float>& a,
                                    const Rows<float>& b) const {
    Valid(Room(0)) = a * b;
    Average(mean, Room(0));
  }
  __NPUSIM_CALL Rows<float> ForEachRow(float* values, bool isAligned = true) const {
    return PerRow(Spread(tiles, values, rows,
                         !isAligned || rows * shape.pitch < 8 * sizes::Rounded(rows, 8)));
  }
  template <class U>
  __NPUSIM_CALL Rows<float> ForEachColumn(const LocalTensor<U>& weights) const {
    return InEachRow(AsFloat(Lanes<U>{weights.Pointer(), shape.columns}, tiles).at);
  }
  template <bool hasGamma, bool hasBeta, class U>
  __NPUSIM_CALL void Weigh(const Rows<float>& y, const LocalTensor<U>& gamma,
                           const LocalTensor<U>& beta) const {
    if constexpr (hasGamma) {
      Valid(y) *= ForEachColumn(gamma);
    }
    if constexpr (hasBeta) {
      Valid(y) += ForEachColumn(beta);
    }
  }
};

/// y = 1 / sqrt(variance + epsilon).
__NPUSIM_CALL void InverseDeviation(const Reals& y, const Reals& variance, float epsilon,
                                    float* room) {
  const Reals one{room, y.columns};
  y = variance + epsilon;
  y = Sqrt(y);
  one = Filled(1);
  y = one / y;
}

/// Runs `compute` on the rows that the tiling takes at once, or on as many of them as fit.
template <class T, class Compute>
__NPUSIM_CALL void ForNormRows(Call& call, const NormShape& shape, uint32_t tiled,
                               uint32_t statistics, uint32_t rooms, Compute compute) {
  call.RequireThat(tiled != 0 && shape.columns - 1 < shape.pitch,
                   "a tiling and a shape that the host's function has filled in");
  call.RequireBlocks<Floats<T>>(shape.pitch, "the padded row");
  call.Require(4 * (rooms * shape.pitch + 8 * statistics));
  const uint32_t fitting = (call.bytes / 4 - 7 * statistics) / (rooms * shape.pitch + statistics);
  const uint32_t atOnce = sizes::RowsAtOnce(sizes::Lesser(fitting, tiled), shape.rows, 16);
  float* const first = call.Take(statistics * sizes::Rounded(atOnce, 8));
  InPieces(shape.rows, atOnce, [&](int64_t row, int64_t rows) __NPUSIM_LAMBDA {
    compute(NormRows{shape, row, rows, first, call.Take(0)});
  });
}

template <class T>
constexpr uint32_t kNormRooms = kIsAny<T, float> ? 1 : 2;

/// What a card's layout of the space takes with this tiling.
template <class Tiling>
__NPUSIM_CALL void RequireTiledSpace(Call& call, const Tiling& tiling) {
  call.Require(4 * (tiling.firstTmpStartPos + tiling.numberOfTmpBuf * tiling.oneTmpSize));
}

template <bool hasGamma, bool hasBeta, class U>
__NPUSIM_CALL void CheckWeights(Call& call, const Used& dst, const LocalTensor<U>& gamma,
                                const LocalTensor<U>& beta, uint32_t count) {
  if constexpr (hasGamma) {
    call.NoteOperands(gamma);
    call.RequireApart(dst, {gamma, count});
  }
  if constexpr (hasBeta) {
    CheckWeights<true, false>(call, dst, beta, beta, count);
  }
}

enum class Second { variance, inverseDeviation };

/// `fetch` gives the rows to normalise.
template <Second second, bool hasGamma, bool hasBeta, Overlap overlap, class T, class S, class U,
          class Fetch>
__NPUSIM_CALL void NormalizeLayer(Call& call, const NormShape& shape, uint32_t tiled,
                                  const LocalTensor<T>& dst, const LocalTensor<S>& outMean,
                                  const LocalTensor<S>& outSecond, const LocalTensor<T>& src,
                                  const LocalTensor<U>& gamma, const LocalTensor<U>& beta,
                                  float epsilon, Fetch fetch) {
  const Used source{src, shape.rows * shape.pitch}, result{dst, shape.rows * shape.pitch};
  call.RequireApart<overlap>(result, source);
  call.RequireApart({outMean, shape.rows}, source);
  call.RequireApart({outSecond, shape.rows}, source);
  call.NoteOperands(outMean, outSecond);
  CheckWeights<hasGamma, hasBeta>(call, result, gamma, beta, shape.columns);
  static_assert(kIsAny<U, T, float>, "gamma and beta are of the source's type, or float");
  ForNormRows<T>(call, shape, tiled, 1, kNormRooms<T>, [&](const NormRows& part) __NPUSIM_LAMBDA {
    const Rows<float> x = fetch(part), y = part.Home(dst);
    const Reals value = part.Statistic(0);
    part.Average(value, x);
    part.Put(outMean, value);
    y = x - part.ForEachRow(value.at);
    part.AverageProduct(value, y, y);
    if constexpr (second == Second::variance) {
      part.Put(outSecond, value);
    }
    InverseDeviation(value, value, epsilon, part.tiles);
    if constexpr (second == Second::inverseDeviation) {
      part.Put(outSecond, value);
    }
    part.Valid(y) *= part.ForEachRow(value.at);
    part.Weigh<hasGamma, hasBeta>(y, gamma, beta);
    part.Store(dst);
  });
}

template <class T>
__NPUSIM_CALL auto Loading(const LocalTensor<T>& src) {
  return [&](const NormRows& part) __NPUSIM_LAMBDA { return part.Load(src); };
}

template <class T>
__NPUSIM_CALL auto LoadingResidual(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                   const LocalTensor<T>& gx, float alpha) {
  return [&, alpha](const NormRows& part) __NPUSIM_LAMBDA {
    part.Room(0) = part.Load(src, 0) * alpha;
    part.Home(dst) = part.Room(0) + part.Load(gx);
    return part.Home(dst);
  };
}

template <bool hasGamma, bool hasBeta, class T, class U>
__NPUSIM_CALL void NormalizeGiven(Call& call, const LocalTensor<T>& dst, float* rstd, float* mean,
                                  float* variance, const LocalTensor<T>& src,
                                  const LocalTensor<U>& gamma, const LocalTensor<U>& beta,
                                  float epsilon, const NormShape& shape) {
  static_assert(kIsAny<U, T, float>, "gamma and beta are of the source's type, or float");
  const Used result{dst, shape.rows * shape.pitch};
  call.RequireApart(result, {src, shape.rows * shape.pitch});
  CheckWeights<hasGamma, hasBeta>(call, result, gamma, beta, shape.columns);
  call.Require(sizes::Normalize(shape.rows, shape.pitch, sizeof(U)));
  InverseDeviation({rstd, shape.rows}, {variance, shape.rows}, epsilon, call.Take(0));
  ForNormRows<T>(call, shape, UINT32_MAX, 0, kNormRooms<T>,
                 [&](const NormRows& part) __NPUSIM_LAMBDA {
                   const Rows<float> x = part.Load(src), y = part.Home(dst);
                   y = x - part.ForEachRow(mean + part.first, part.first % 8 == 0);
                   part.Valid(y) *= part.ForEachRow(rstd + part.first, part.first % 8 == 0);
                   part.Weigh<hasGamma, hasBeta>(y, gamma, beta);
                   part.Store(dst);
                 });
}

template <class T>
__NPUSIM_CALL void NormalizeRms(Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                const LocalTensor<T>& gamma, float epsilon,
                                const RmsNormTiling& tiling) {
  CheckWeights<true, false>(call, {dst, tiling.bLength * tiling.sLength * tiling.hLength}, gamma,
                            gamma, tiling.originalHLength);
  call.Require(sizes::RmsNorm(tiling.mainBsLength, tiling.hLength, sizeof(T)));
  ForNormRows<T>(call, TiledShape(tiling), tiling.mainBsLength, 1, kNormRooms<T>,
                 [&](const NormRows& part) __NPUSIM_LAMBDA {
                   const Rows<float> x = part.Load(src), y = part.Home(dst);
                   const Reals value = part.Statistic(0);
                   part.AverageProduct(value, x, x);
                   InverseDeviation(value, value, epsilon, part.tiles);
                   y = x * part.ForEachRow(value.at);
                   part.Weigh<true, false>(y, gamma, gamma);
                   part.Store(dst);
                 });
}

/// With g = dy * gamma and n the normalised x, dx is rstd (g - mean(g) - mean(g n) (n - mean(n))).
template <bool isReuseSource, class T>
__NPUSIM_CALL void LayerGradient(Call& call, const LocalTensor<T>& dx, const LocalTensor<T>& normal,
                                 const LocalTensor<T>& dy, const LocalTensor<T>& src,
                                 const LocalTensor<T>& variance, const LocalTensor<T>& mean,
                                 const LocalTensor<T>& gamma, float epsilon,
                                 const LayerNormGradTiling& tiling) {
  const NormShape shape = PaddedShape(tiling);
  call.NoteOperands(dx, normal, dy, variance, mean, gamma);
  call.Require(sizes::LayerNormGradCopies(sizeof(T), isReuseSource) * sizeof(T) * shape.pitch *
               sizes::Lesser(shape.rows, sizes::Lesser(shape.pitch, tiling.nohCalSize)));
  ForNormRows<T>(call, shape, tiling.nohCalSize, 3, 3, [&](const NormRows& part) __NPUSIM_LAMBDA {
    const Rows<float> g = part.Room(1), n = part.Room(2);
    const Reals rstd = part.Statistic(0), slope = part.Statistic(1), value = part.Statistic(2);
    g = From(part.Of(dy));
    part.Weigh<true, false>(g, gamma, gamma);
    part.Get(value, mean);
    const Rows<float> x = part.Load(src, 2);
    n = x - part.ForEachRow(value.at);
    part.Get(rstd, variance);
    InverseDeviation(rstd, rstd, epsilon, part.tiles);
    n *= part.ForEachRow(rstd.at);
    part.Of(normal) = From(n);
    part.AverageProduct(slope, g, n);
    part.Average(value, n);
    n -= part.ForEachRow(value.at);
    n *= part.ForEachRow(slope.at);
    part.Average(value, g);
    g -= part.ForEachRow(value.at);
    g -= n;
    g *= part.ForEachRow(rstd.at);
    part.Of(dx) = From(g);
  });
}

/// The sums down each column of dy * normal, and of dy.
template <class T>
__NPUSIM_CALL void WeightGradients(Call& call, const LocalTensor<T>& dGamma,
                                   const LocalTensor<T>& dBeta, const LocalTensor<T>& normal,
                                   const LocalTensor<T>& dy,
                                   const LayerNormGradBetaTiling& tiling) {
  constexpr bool kWidens = !kIsAny<T, float>;
  const NormShape shape = TiledShape(tiling);
  call.RequireThat(shape.columns == shape.pitch, "rows with no padding");
  call.NoteOperands(dGamma, dBeta, normal, dy);
  const uint32_t kept = kWidens ? 2 * shape.pitch : 0;
  call.Require(4 * (kept + kNormRooms<T> * tiling.oneCalSize));
  const Reals gamma{kWidens ? call.Take(shape.pitch) : As<float>(dGamma), shape.pitch};
  const Reals beta{kWidens ? call.Take(shape.pitch) : As<float>(dBeta), shape.pitch};
  gamma = Filled(0);
  beta = Filled(0);
  ForNormRows<T>(call, shape, tiling.bsCurLength, 0, kNormRooms<T>,
                 [&](const NormRows& part) __NPUSIM_LAMBDA {
                   const auto add = [&](const Reals& sums, const Rows<float>& x) __NPUSIM_LAMBDA {
                     FoldRows(kCombiningRow<ReduceType::SUM>, part.tiles, x, part.tiles);
                     sums += Reals{part.tiles, 0};
                   };
                   const Rows<float> g = part.Load(dy);
                   part.Room(0) = g * part.Load(normal, 0);
                   add(gamma, part.Room(0));
                   add(beta, g);
                 });
  if constexpr (kWidens) {
    Lanes<T>{dGamma.Pointer(), shape.pitch} = From(gamma);
    Lanes<T>{dBeta.Pointer(), shape.pitch} = From(beta);
  }
}

/// Each row times its gamma and a common factor, plus its beta.
template <class T>
__NPUSIM_CALL void WeighRows(const Rows<float>& y, const T* gamma, const T* beta, float factor) {
  ByEachRow(
      y, [=](const Reals& row, int64_t at) __NPUSIM_LAMBDA { return row * (factor * gamma[at]); });
  ByEachRow(y, [=](const Reals& row, int64_t at) __NPUSIM_LAMBDA { return row + beta[at]; });
}

/// One group at a time, each channel of which is a row.
template <class T>
__NPUSIM_CALL void NormalizeGroups(Call& call, const LocalTensor<T>& dst,
                                   const LocalTensor<T>& outMean, const LocalTensor<T>& outVariance,
                                   const LocalTensor<T>& src, const LocalTensor<T>& gamma,
                                   const LocalTensor<T>& beta, float epsilon,
                                   const GroupNormTiling& tiling) {
  call.RequireThat(tiling.oneTmpSize != 0, "a tiling that the host's function has filled in");
  RequireTiledSpace(call, tiling);
  const NormShape shape{tiling.n * tiling.c, tiling.hw, tiling.hwAlignSize};
  call.NoteOperands(outMean, outVariance);
  CheckWeights<true, true>(call, {dst, shape.rows * shape.pitch}, gamma, beta, tiling.c);
  float* const sums = call.Take(tiling.d);
  const auto average = [&]() __NPUSIM_LAMBDA {
    SumAsTree(sums, sums, tiling.d, sums);
    Await<HardEvent::V_S>();
    return *sums / tiling.d;
  };
  for (uint32_t group = 0; group < tiling.n * tiling.g; ++group) {
    const NormRows part{shape, group * tiling.d, tiling.d, sums, call.Take(0)};
    const Rows<float> x = part.Load<Floats<T>>(src), y = part.Home(dst);
    part.Average(part.Statistic(0), x);
    const float mean = average();
    y = x - mean;
    part.AverageProduct(part.Statistic(0), y, y);
    const float variance = average();
    outMean.Pointer()[group] = mean;
    outVariance.Pointer()[group] = variance;
    const uint32_t channel = group % tiling.g * tiling.d;
    WeighRows(part.Valid(y), gamma.Pointer() + channel, beta.Pointer() + channel,
              1 / Std::sqrt(variance + epsilon));
    part.Store(dst);
  }
  PublishResult();
}

/// Down each column, with a weight for each row.
template <class T>
__NPUSIM_CALL void NormalizeBatch(Call& call, const LocalTensor<T>& dst,
                                  const LocalTensor<T>& outMean, const LocalTensor<T>& outVariance,
                                  const LocalTensor<T>& src, const LocalTensor<T>& gamma,
                                  const LocalTensor<T>& beta, float epsilon,
                                  const BatchNormTiling& tiling) {
  const uint32_t rows = tiling.originalBLength, pitch = tiling.meanVarSize;
  call.RequireThat(tiling.shCurLength != 0, "a tiling that the host's function has filled in");
  call.NoteOperands(outMean, outVariance);
  CheckWeights<true, true>(call, {dst, rows * pitch}, gamma, beta, rows);
  call.Require(4 * (tiling.firstTmpStartPos + 3 * tiling.oneTmpSize));
  float *const centred = call.Take(tiling.oneTmpSize), *const room = call.Take(tiling.oneTmpSize);
  Await<HardEvent::V_S>();
  InPieces(pitch, tiling.shCurLength, [&](int64_t column, int64_t columns) __NPUSIM_LAMBDA {
    const Rows<float> y{centred, columns, rows}, squares{room, columns, rows};
    const Reals value{call.Take(0), columns};
    const auto average = [&](const LocalTensor<T>& out, const Rows<float>& x) __NPUSIM_LAMBDA {
      FoldRows(kCombiningRow<ReduceType::SUM>, value.at, x, room);
      value *= 1.0f / rows;
      Lanes<Floats<T>>{out.Pointer() + column, columns} = From(value);
    };
    y = From(Rows<T>{src.Pointer() + column, columns, rows, pitch});
    average(outMean, y);
    y -= InEachRow(value.at);
    squares = y * y;
    average(outVariance, squares);
    InverseDeviation(value, value, epsilon, room);
    y *= InEachRow(value.at);
    WeighRows(y, gamma.Pointer(), beta.Pointer(), 1);
    Rows<T>{dst.Pointer() + column, columns, rows, pitch} = From(y);
  });
}

}  // namespace detail::lib

#define __NPUSIM_NORM_OPERANDS                                                      \
  const LocalTensor<T>&dst, const LocalTensor<T>&mean, const LocalTensor<T>&second, \
      const LocalTensor<T>&src
#define __NPUSIM_NORM_WEIGHTS(U) const LocalTensor<U>&gamma, const LocalTensor<U>&beta

// clang-format off
__NPUSIM_WITH_TMP_OR_STACK(LayerNorm, (class T, bool isReuseSource = false),
    (__NPUSIM_NORM_OPERANDS, __NPUSIM_NORM_WEIGHTS(T)), (const T epsilon, const LayerNormTiling& tiling),
    RequireTiledSpace(call, tiling);
    NormalizeLayer<Second::variance, true, true, Overlap::onlyInPlace>(call, PaddedShape(tiling),
        tiling.bsCurLength, dst, mean, second, src, gamma, beta, epsilon, Loading(src));
    call.Spoil<isReuseSource>(src, dst, tiling.bLength * tiling.sLength * tiling.hLength))
__NPUSIM_WITH_TMP_OR_STACK(LayerNorm,
    (class U, class T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM),
    (const LocalTensor<T>& dst, const LocalTensor<float>& mean, const LocalTensor<float>& rstd,
     const LocalTensor<T>& src, __NPUSIM_NORM_WEIGHTS(U), const float epsilon),
    (const LayerNormPara& para, const LayerNormSeparateTiling& tiling),
    static_assert(!config.isOnlyOutput && config.isOutputRstd, "it always gives the mean and rstd");
    RequireTiledSpace(call, tiling);
    NormalizeLayer<Second::inverseDeviation, !config.isNoGamma, !config.isNoBeta, Overlap::forbidden>(
        call, {para.aLength, para.rLength, para.rLengthWithPadding}, tiling.aCurLength, dst, mean, rstd,
        src, gamma, beta, epsilon, Loading(src)))
__NPUSIM_WITH_TMP_OR_STACK(DeepNorm, (class T, bool isReuseSrc = false, bool isBasicBlock = false),
    (__NPUSIM_NORM_OPERANDS, const LocalTensor<T>& gx, const LocalTensor<T>& beta,
     const LocalTensor<T>& gamma),
    (const T alpha, const T epsilon, const DeepNormTiling& tiling),
    RequireTiledSpace(call, tiling);
    call.NoteOperands(gx);
    NormalizeLayer<Second::variance, true, true, isReuseSrc ? Overlap::onlyInPlace : Overlap::forbidden>(
        call, TiledShape(tiling), tiling.bsCurLength, dst, mean, second, src, gamma, beta, epsilon,
        LoadingResidual(dst, src, gx, alpha));
    call.Spoil<isReuseSrc>(src, dst, tiling.bLength * tiling.sLength * tiling.hLength))
__NPUSIM_WITH_TMP_OR_STACK(Normalize,
    (class U, class T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM),
    (const LocalTensor<T>& dst, const LocalTensor<float>& rstd, const LocalTensor<float>& mean,
     const LocalTensor<float>& variance, const LocalTensor<T>& src, __NPUSIM_NORM_WEIGHTS(U)),
    (const float epsilon, const NormalizePara& para),
    static_assert(!config.isOnlyOutput && config.reducePattern == ReducePattern::AR,
                  "it always gives rstd, along rows");
    call.NoteOperands(rstd, mean, variance);
    NormalizeGiven<!config.isNoGamma, !config.isNoBeta>(call, dst, rstd.Pointer(), mean.Pointer(),
        variance.Pointer(), src, gamma, beta, epsilon, {para.aLength, para.rLength, para.rLengthWithPadding}))
__NPUSIM_WITH_TMP_OR_STACK(RmsNorm, (class T, bool isBasicBlock = false),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma),
    (const T epsilon, const RmsNormTiling& tiling),
    NormalizeRms(call, dst, src, gamma, epsilon, tiling))
__NPUSIM_WITH_TMP_OR_STACK(GroupNorm, (class T, bool isReuseSource = false),
    (__NPUSIM_NORM_OPERANDS, __NPUSIM_NORM_WEIGHTS(T)), (const T epsilon, const GroupNormTiling& tiling),
    NormalizeGroups<On910B<T>>(call, dst, mean, second, src, gamma, beta, epsilon, tiling);
    call.Spoil<isReuseSource>(src, dst, tiling.n * tiling.c * tiling.hwAlignSize))
__NPUSIM_WITH_TMP_OR_STACK(BatchNorm, (class T, bool isReuseSource = false, bool isBasicBlock = false),
    (__NPUSIM_NORM_OPERANDS, __NPUSIM_NORM_WEIGHTS(T)), (const T epsilon, const BatchNormTiling& tiling),
    NormalizeBatch(call, dst, mean, second, src, gamma, beta, epsilon, tiling))
__NPUSIM_WITH_TMP_OR_STACK(LayerNormGrad, (class T, bool isReuseSource = false),
    (const LocalTensor<T>& dx, const LocalTensor<T>& resForGamma, const LocalTensor<T>& dy,
     const LocalTensor<T>& src, const LocalTensor<T>& variance, const LocalTensor<T>& mean,
     const LocalTensor<T>& gamma),
    (T epsilon, const LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& shapeInfo = {}),
    call.RequireThat(shapeInfo.dataFormat == DataFormat::ND, "the format ND");
    LayerGradient<isReuseSource>(call, dx, resForGamma, dy, src, variance, mean, gamma, epsilon, tiling))
__NPUSIM_WITH_TMP_OR_STACK(LayerNormGradBeta, (class T, bool isReuseSource = false),
    (const LocalTensor<T>& dGamma, const LocalTensor<T>& dBeta, const LocalTensor<T>& resForGamma,
     const LocalTensor<T>& dy),
    (const LayerNormGradBetaTiling& tiling),
    WeightGradients(call, dGamma, dBeta, resForGamma, dy, tiling))
// clang-format on

}  // namespace AscendC

#endif
