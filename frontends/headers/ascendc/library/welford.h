#pragma once

// Welford's running mean and variance.

#include "fold.h"

// clang-format off
#ifndef __NPUSIM_UNNAMED /* WelfordUpdate WelfordUpdateConfig WelfordUpdateParam WelfordFinalize
    WelfordFinalizeConfig WelfordFinalizePara */
// clang-format on

namespace AscendC {

struct WelfordUpdateConfig {
  bool isInplace = false;
};
constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG{};
struct WelfordUpdateParam {
  uint32_t rnLength, abLength, abComputeLength;
  float nRec;
};
struct WelfordFinalizeConfig {
  bool isCorrection = false;
};
constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG{};
struct WelfordFinalizePara {
  uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
  float abRec, rRec;
};

namespace detail::lib {

/// The squares are sums of squared deviations. With `keepsRest`, the lanes that get no sample are
/// copied.
template <bool keepsRest, class T>
__NPUSIM_CALL void AddSample(Call& call, float* mean, float* squares, float* inMean,
                             float* inSquares, T* sample, const WelfordUpdateParam& para) {
  if (keepsRest && para.abComputeLength < para.abLength) {
    Reals{mean, para.abLength} = From(Reals{inMean, 0});
    Reals{squares, para.abLength} = From(Reals{inSquares, 0});
  }
  const uint32_t atOnce = call.bytes / (3 * 4 * 16) * 16;
  float *const first = call.Take(atOnce), *const second = call.Take(atOnce);
  InPieces(para.abComputeLength, atOnce, [&](int64_t at, int64_t count) __NPUSIM_LAMBDA {
    const Reals before{first, count}, after{second, count}, newMean{mean + at, count};
    const Reals x = AsFloat(Lanes<T>{sample + at, count}, call.Take(0)),
                oldMean{inMean + at, count};
    before = x - oldMean;
    after = before * para.nRec;
    newMean = oldMean + after;
    after = x - newMean;
    after *= before;
    Reals{squares + at, count} = Reals{inSquares + at, count} + after;
  });
}

/// Each lane has seen as many samples as `counts` says, or if that is null, as `para` does.
__NPUSIM_CALL void CombineLanes(Call& call, float* outMean, float* outVariance, float* means,
                                float* squares, int32_t* counts, const WelfordFinalizePara& para) {
  call.Require(sizes::kLeastForWelfordFinalize);
  const uint32_t atOnce = call.bytes / (2 * 4 * 8) * 8;
  float *const first = call.Take(atOnce), *const second = call.Take(atOnce);
  const bool isEven = counts == nullptr && (para.tailCountLength == 0 || para.headCountLength == 0);
  // The sum of what `compute(terms, weights, at)` leaves in the terms.
  const auto sum = [&](auto compute) __NPUSIM_LAMBDA {
    float total = 0;
    InPieces(para.abLength, atOnce, [&](int64_t at, int64_t count) __NPUSIM_LAMBDA {
      const Reals terms{first, count}, weights{second, count};
      if (counts != nullptr) {
        weights = From(Lanes<int32_t>{counts + at, count});
      } else {
        weights = Filled(isEven ? para.rnLength : para.tailCount);
        if (!isEven && at < para.headCountLength) {
          weights.Columns(0, min(count, para.headCountLength - at)) = Filled(para.headCount);
        }
      }
      compute(terms, weights, at);
      SumAsTree(first, first, count, first);
      Await<HardEvent::V_S>();
      total += *first;
    });
    return total;
  };
  const float share = isEven ? para.abRec / para.rnLength : para.rRec;
  const float mean = share * sum([&](Reals terms, Reals weights, int64_t at)
                                     __NPUSIM_LAMBDA { terms = weights * Reals{means + at, 0}; });
  *outVariance = para.rRec * sum([&](Reals terms, Reals weights, int64_t at) __NPUSIM_LAMBDA {
                   terms = Reals{means + at, 0} - mean;
                   terms *= terms;
                   terms *= weights;
                   terms += Reals{squares + at, 0};
                 });
  *outMean = mean;
  PublishResult();
}

}  // namespace detail::lib

#define __NPUSIM_WELFORD_OPERANDS(U)                                                     \
  const LocalTensor<U>&mean, const LocalTensor<U>&variance, const LocalTensor<U>&inMean, \
      const LocalTensor<U>&inVariance
#define __NPUSIM_WELFORD_POINTERS \
  mean.Pointer(), variance.Pointer(), inMean.Pointer(), inVariance.Pointer()
#define __NPUSIM_WELFORD_FINALIZE(counts, ...)                                                    \
  __NPUSIM_WITH_TMP_OR_STACK(                                                                     \
      WelfordFinalize,                                                                            \
      (bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG), \
      (__NPUSIM_WELFORD_OPERANDS(float) __VA_OPT__(, ) __VA_ARGS__),                              \
      (const WelfordFinalizePara& para),                                                          \
      static_assert(!config.isCorrection, "isCorrection is for later chips");                     \
      call.NoteOperands(mean, variance, inMean, inVariance);                                      \
      call.RequireApart({mean, 1}, {inMean, para.abLength});                                      \
      call.RequireApart({variance, 1}, {inVariance, para.abLength});                              \
      CombineLanes(call, __NPUSIM_WELFORD_POINTERS, counts, para))

// clang-format off
__NPUSIM_WITH_TMP_OR_STACK(WelfordUpdate,
    (class T, class U, bool isReuseSource = false, const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG),
    (__NPUSIM_WELFORD_OPERANDS(U), const LocalTensor<T>& x), (const WelfordUpdateParam& para),
    call.NoteOperands(mean, variance, inMean, inVariance, x);
    call.RequireApart<Overlap::onlyInPlace>({mean, para.abComputeLength}, {inMean, para.abComputeLength});
    call.RequireApart<Overlap::onlyInPlace>({variance, para.abComputeLength}, {inVariance, para.abComputeLength});
    call.RequireApart({mean, para.abComputeLength}, {x, para.abComputeLength});
    call.RequireApart({variance, para.abComputeLength}, {x, para.abComputeLength});
    call.Require(detail::sizes::WelfordUpdate(sizeof(T), isReuseSource));
    AddSample<config.isInplace, detail::Floats<T>>(call, __NPUSIM_WELFORD_POINTERS, x.Pointer(), para))
__NPUSIM_WELFORD_FINALIZE(nullptr)
__NPUSIM_WELFORD_FINALIZE(counts.Pointer(), const LocalTensor<int32_t>& counts)
// clang-format on

}  // namespace AscendC

#endif
