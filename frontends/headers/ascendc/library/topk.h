#pragma once

// The k largest or smallest of each row, by sorting. The smallest are the largest of the negated.

#include "tile.h"

#ifndef __NPUSIM_UNNAMED /* TopK TopKInfo */

namespace AscendC {

struct TopKInfo {
  int32_t outter = 1, inner, n;
};

namespace detail::lib {

template <class T>
struct Ranking {
  const LocalTensor<T>& values;
  const LocalTensor<int32_t>& indices;
  const LocalTensor<T>& src;
  int32_t k;
  TopKInfo shape;
  bool isLargest;

  __NPUSIM_CALL T Sign() const { return isLargest ? 1 : -1; }

  /// On the 910B: packs the first k of each sorted run of 32 records, or of one longer run.
  __NPUSIM_CALL void Unpack(T* toValues, int32_t* toIndices, T* sorted, uint16_t runs) const {
    const GatherMaskParams params(1, runs, 8, 0);
    PackLanes(toValues, nullptr, sorted, sorted, sizeof(T) == 2 ? 3 : 1, true, k * 8 / sizeof(T),
              params);
    PackLanes(toIndices, nullptr, reinterpret_cast<int32_t*>(sorted), sorted, 2, true, 2 * k,
              params);
    VectorBarrier();
    if (!isLargest) {
      Lanes<T>{toValues, runs* k} *= -1;
    }
  }

  /// Rows of 32 on the 910B, all at once.
  template <bool isInitIndex>
  __NPUSIM_CALL void OfShortRows(Call& call, const LocalTensor<int32_t>& given) const {
    const int32_t count = 32 * shape.outter;
    const LocalTensor<T> sorted = call.TakeTensor<T>(GetSortLen<T>(count));
    const LocalTensor<int32_t> order = isInitIndex ? given : call.TakeTensor<int32_t>(count);
    const LocalTensor<T> scores = isLargest ? src : call.TakeTensor<T>(count);
    if constexpr (!isInitIndex) {
      ArithProgression<int32_t>(order, 0, 1, 32);
      Rows<int32_t>{order.Pointer() + 32, 32, shape.outter - 1} = From(InEachRow(order.Pointer()));
    }
    if (!isLargest) {
      Lanes<T>{scores.Pointer(), count} = Lanes<T>{src.Pointer(), count} * -1;
    }
    InPieces(count, 32 * MAX_REPEAT_TIMES, [&](int64_t at, int64_t some) __NPUSIM_LAMBDA {
      Sort32(sorted[GetSortLen<T>(at)], scores[at], order[at].template ReinterpretCast<uint32_t>(),
             some / 32);
    });
    VectorBarrier();
    Unpack(values.Pointer(), indices.Pointer(), sorted.Pointer(), shape.outter);
  }

  /// In the small mode each row has its own indices, and the results are not padded.
  template <bool isInitIndex, bool isSmall>
  __NPUSIM_CALL void RowByRow(Call& call, const LocalTensor<int32_t>& given) const {
    const LocalTensor<T> sorted = call.TakeTensor<T>(GetSortLen<T>(shape.inner));
    const LocalTensor<T> room = call.TakeTensor<T>(GetSortLen<T>(shape.inner));
    const LocalTensor<int32_t> order = isInitIndex ? given : call.TakeTensor<int32_t>(shape.inner);
    const LocalTensor<T>& scores = kIs310P ? sorted : room;
    const int32_t repeats = shape.inner / kSortedAtOnce;
    if constexpr (!isInitIndex) {
      ArithProgression<int32_t>(order, 0, 1, shape.inner);
    }
    for (int32_t row = 0; row < shape.outter; ++row) {
      if (shape.n < shape.inner) {
        Lanes<T>{scores.Pointer(), shape.inner} = Filled(-__builtin_inff());
      }
      Lanes<T>{scores.Pointer(), shape.n} = Lanes<T>{src.Pointer() + row * shape.inner, 0} * Sign();
      LocalTensor<T> records;
      Concat(records, scores, room, repeats);
      VectorBarrier();
      const LocalTensor<int32_t> own = order[isSmall && isInitIndex ? row * shape.inner : 0];
      Sort<T, true>(sorted, records, own.ReinterpretCast<uint32_t>(), room, repeats);
      const int64_t value = row * (isSmall ? k : sizes::Rounded(k, kPerBlock<T>));
      const int64_t index = row * (isSmall ? k : sizes::Rounded(k, 8));
      if constexpr (kIs310P) {
        const auto places = room[shape.inner].template ReinterpretCast<uint32_t>();
        Extract(room, places, sorted, sizes::Parts(k, kSortedAtOnce));
        VectorBarrier();
        Lanes<T>{room.Pointer(), k} *= Sign();
        MoveValues(values.Pointer() + value, room.Pointer(), k, value % kPerBlock<T> == 0);
        MoveValues(indices.Pointer() + index, As<int32_t>(places), k, index % 8 == 0);
      } else {
        Unpack(values.Pointer() + value, indices.Pointer() + index, sorted.Pointer(), 1);
      }
    }
  }
};

template <bool isInitIndex, bool isHasfinish, TopKMode mode, class T>
__NPUSIM_CALL void Rank(Call& call, const Ranking<T>& ranking, const LocalTensor<int32_t>& given,
                        const LocalTensor<bool>& finished) {
  constexpr bool kIsSmall = mode == TopKMode::TOPK_NSMALL;
  call.RequireThat(!kIsSmall || !isHasfinish, "TOPK_NORMAL for a finishLocal");
  const TopKInfo& shape = ranking.shape;
  call.RequireThat(kIsSmall ? shape.inner == 32 : shape.inner % 32 == 0 && shape.inner <= 4096,
                   kIsSmall ? "an inner of 32" : "an inner that is a multiple of 32, up to 4096");
  call.RequireThat(1 <= ranking.k && ranking.k <= shape.n && shape.n <= shape.inner,
                   "1 <= k <= n <= inner");
  call.Require(sizes::TopK(kIs310P, shape.inner, shape.outter, sizeof(Floats<T>), isInitIndex, mode,
                           ranking.isLargest));
  if constexpr (!isInitIndex) {
    Await<HardEvent::V_S>();
  }
  if constexpr (kIsSmall && !kIs310P) {
    ranking.template OfShortRows<isInitIndex>(call, given);
  } else {
    ranking.template RowByRow<isInitIndex, kIsSmall>(call, given);
  }
  if constexpr (isHasfinish) {
    Await<HardEvent::V_S>();
    for (int32_t row = 0; row < shape.outter; ++row) {
      if (finished.GetValue(row)) {
        Lanes<int32_t>{ranking.indices.Pointer() + row * sizes::Rounded(ranking.k, 8), ranking.k} =
            Filled(shape.n);
      }
    }
  }
}

}  // namespace detail::lib

// clang-format off
__NPUSIM_WITH_TMP_OR_STACK(TopK,
    (class T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
     TopKMode topkMode = TopKMode::TOPK_NORMAL),
    (const LocalTensor<T>& dstValue, const LocalTensor<int32_t>& dstIndex, const LocalTensor<T>& src,
     const LocalTensor<int32_t>& srcIndex, const LocalTensor<bool>& finish),
    (const int32_t k, const TopkTiling&, const TopKInfo& info, const bool isLargest = true),
    const Used source{src, info.outter * info.inner};
    call.NoteOperands(dstValue, dstIndex);
    call.RequireApart({dstValue, info.outter * k}, source);
    call.RequireApart({dstIndex, info.outter * k}, source);
    Rank<isInitIndex, isHasfinish, topkMode>(
        call, Ranking<T>{dstValue, dstIndex, src, k, info, isLargest}, srcIndex, finish))
// clang-format on

}  // namespace AscendC

#endif
