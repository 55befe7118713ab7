#pragma once

// Sorting, largest first. The 910B sorts 8-byte records of a score and an index; the 310P sorts
// proposals of 8 elements, with the score in element 4.

#include "copy.h"
#include "rearrange.h"

namespace AscendC {

struct MrgSort4Info {
  __NPUSIM_CALL MrgSort4Info() {}
  __NPUSIM_CALL MrgSort4Info(const uint16_t lengths[4], bool stopsEarly, uint16_t valid,
                             uint16_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(stopsEarly),
        validBit(valid),
        repeatTimes(repeats) {}

  uint16_t elementLengths[4] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint8_t repeatTimes = 1;
};

template <class T>
struct MrgSortSrcList {
  __NPUSIM_CALL MrgSortSrcList() {}
  __NPUSIM_CALL MrgSortSrcList(const LocalTensor<T>& a, const LocalTensor<T>& b,
                               const LocalTensor<T>& c, const LocalTensor<T>& d)
      : src1(a), src2(b), src3(c), src4(d) {}

  LocalTensor<T> src1, src2, src3, src4;
};

/// How many records a merge that stopped early took from each list.
inline uint16_t mergedCountRegister[4];

namespace detail {

template <class T>
constexpr uint32_t kRecordElements = kIs310P ? 8 : 8 / sizeof(T);
constexpr uint32_t kSortedAtOnce = kIs310P ? 16 : 32;
/// The elements of a proposal that hold its score, and the halves of its index.
constexpr int32_t kScorePart = 4;
constexpr int32_t kLowIndexPart = 1;
constexpr int32_t kIndexPart = 5;

template <class T>
__NPUSIM_CALL void Merge(const char* row, T* dst, T* a, T* b, T* c, T* d, const MrgSort4Info& p) {
  const auto length = [&](int list) __attribute__((always_inline, nodebug)) {
    return (p.validBit >> list & 1) != 0 ? p.elementLengths[list] : 0;
  };
  OnVector(row, dst, p.ifExhaustedSuspension ? mergedCountRegister : nullptr, a, b, c, d, kType<T>,
           length(0), length(1), length(2), length(3), p.ifExhaustedSuspension, p.repeatTimes);
}

#define __NPUSIM_MERGE_ROW(mnemonic) mnemonic " type lengths:4 exhaust repeat"
constexpr const char* kMergeRow =
    kIs310P ? __NPUSIM_MERGE_ROW("vmrgsort4") : __NPUSIM_MERGE_ROW("vmrgsort");

/// Merges sorted runs four at a time until one is left, and copies each pass back to `tmp`.
template <class T>
__NPUSIM_CALL void MergeRuns(const LocalTensor<T>& dst, const LocalTensor<T>& tmp,
                             uint32_t records) {
  constexpr uint32_t kRecord = kRecordElements<T>;
  for (uint32_t run = kSortedAtOnce;; run *= 4) {
    VectorBarrier();
    DataCopy(tmp, dst, records * kRecord);
    VectorBarrier();
    if (run >= records) {
      return;
    }
    const auto merge = [&](uint32_t first, uint32_t count,
                           uint16_t repeats) __attribute__((always_inline, nodebug)) {
      uint16_t lengths[4];
      for (uint32_t list = 0; list < 4; ++list) {
        lengths[list] = count <= list * run        ? 0
                        : count - list * run < run ? count - list * run
                                                   : run;
      }
      T* lists = tmp.Pointer() + first * kRecord;
      const uint32_t pitch = run * kRecord;
      Merge(kMergeRow, dst.Pointer() + first * kRecord, lists, lists + pitch, lists + 2 * pitch,
            lists + 3 * pitch, {lengths, false, 0b1111, repeats});
    };
    const uint32_t rest = records % (4 * run);
    if (rest != records) {
      merge(0, 4 * run, records / (4 * run));
      VectorBarrier();
    }
    if (rest > run) {
      merge(records - rest, rest, 1);
    }
  }
}

}  // namespace detail

template <class T>
__NPUSIM_CALL uint32_t GetSortLen(uint32_t elemCount) {
  return elemCount * detail::kRecordElements<T>;
}
template <class T>
__NPUSIM_CALL uint32_t GetSortOffset(uint32_t elemOffset) {
  return GetSortLen<T>(elemOffset);
}

template <class T>
__NPUSIM_CALL void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
                          const LocalTensor<uint32_t>& indices, int32_t repeatTime) {
  detail::OnVector("vsort32 type repeat", dst.Pointer(), scores.Pointer(), indices.Pointer(),
                   detail::kType<T>, repeatTime);
}
template <class T>
__NPUSIM_CALL void RpSort16(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                            int32_t repeatTime) {
  detail::OnVector("vrpsort16 type repeat", dst.Pointer(), src.Pointer(), detail::kType<T>,
                   repeatTime);
}
template <class T>
__NPUSIM_CALL void ProposalConcat(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  int32_t repeatTime, int32_t part) {
  detail::OnVector("vconcat type repeat part", dst.Pointer(), src.Pointer(), detail::kType<T>,
                   repeatTime, part);
}
template <class T>
__NPUSIM_CALL void ProposalExtract(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                   int32_t repeatTime, int32_t part) {
  detail::OnVector("vextract type repeat part", dst.Pointer(), src.Pointer(), detail::kType<T>,
                   repeatTime, part);
}

template <class T>
__NPUSIM_CALL void MrgSort4(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src,
                            const MrgSort4Info& params) {
  detail::Merge(__NPUSIM_MERGE_ROW("vmrgsort4"), dst.Pointer(), src.src1.Pointer(),
                src.src2.Pointer(), src.src3.Pointer(), src.src4.Pointer(), params);
}
template <class T>
__NPUSIM_CALL void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src,
                           const MrgSort4Info& params) {
  detail::Merge(detail::kMergeRow, dst.Pointer(), src.src1.Pointer(), src.src2.Pointer(),
                src.src3.Pointer(), src.src4.Pointer(), params);
}

/// Reading the register waits for the vector unit.
template <class Count>
__NPUSIM_CALL void GetMrgSortResult(Count& first, Count& second, Count& third, Count& fourth) {
  if ASCEND_IS_NOT_AIC {
    __npusim("drain v");
    first = mergedCountRegister[0];
    second = mergedCountRegister[1];
    third = mergedCountRegister[2];
    fourth = mergedCountRegister[3];
  }
}

template <class T, bool isExhaustedSuspension = false>
__NPUSIM_CALL void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src,
                           const uint16_t elementCountList[4], uint32_t sortedNum[4],
                           uint16_t validBit, int32_t repeatTime) {
  MrgSort(dst, src, MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime));
  if constexpr (isExhaustedSuspension) {
    GetMrgSortResult(sortedNum[0], sortedNum[1], sortedNum[2], sortedNum[3]);
  }
}

template <class T>
__NPUSIM_CALL void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src,
                          const LocalTensor<T>& tmp, int32_t repeatTime) {
  if constexpr (detail::kIs310P) {
    ProposalConcat(tmp, src, repeatTime, detail::kScorePart);
  }
  concat = detail::kIs310P ? tmp : src;
}

template <class T, bool isFullSort>
__NPUSIM_CALL void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat,
                        const LocalTensor<uint32_t>& index, const LocalTensor<T>& tmp,
                        int32_t repeatTime) {
  using namespace detail;
  if constexpr (!kIs310P) {
    Sort32(dst, concat, index, repeatTime);
  } else {
    const auto words = index.template ReinterpretCast<T>();
    if (index.GetSize() != 0 && sizeof(T) == 4) {
      ProposalConcat(concat, words, repeatTime, kIndexPart);
      VectorBarrier();
    } else if (index.GetSize() != 0) {
      for (uint8_t pattern = 1; pattern <= 2; ++pattern) {
        uint64_t kept;
        GatherMask(dst, words, pattern, true, 2 * kSortedAtOnce * repeatTime, {1, 1, 8, 0}, kept);
        VectorBarrier();
        ProposalConcat(concat, dst, repeatTime, pattern == 1 ? kLowIndexPart : kIndexPart);
        VectorBarrier();
      }
    }
    RpSort16(dst, concat, repeatTime);
  }
  if constexpr (isFullSort) {
    MergeRuns(dst, tmp, repeatTime * kSortedAtOnce);
  }
}

template <class T>
__NPUSIM_CALL void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex,
                           const LocalTensor<T>& sorted, int32_t repeatTime) {
  using namespace detail;
  const GatherMaskParams params(1, repeatTime, 8, 0);
  uint64_t kept;
  if constexpr (!kIs310P) {
    GatherMask(dstValue, sorted, sizeof(T) == 2 ? 3 : 1, false, 0, params, kept);
    VectorBarrier();
    GatherMask(dstIndex, sorted.template ReinterpretCast<uint32_t>(), 2, false, 0, params, kept);
  } else {
    ProposalExtract(dstValue, sorted, repeatTime, kScorePart);
    if (dstIndex.GetSize() != 0) {
      const auto words = dstIndex.template ReinterpretCast<T>();
      VectorBarrier();
      sizeof(T) == 2 ? GatherMask(words, sorted, 4, false, 0, params, kept)
                     : ProposalExtract(words, sorted, repeatTime, kIndexPart);
    }
  }
}

}  // namespace AscendC
