// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/pairs.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/pairs.h"

#include "sim/ops/values/map-inl.h"
#include "sim/ops/values/operators-inl.h"
#include "sim/ops/values/words.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

template <int kFirst>
HWY_INLINE Floats every_other(Floats low, Floats high) {
#if HWY_TARGET == HWY_SCALAR
  return kFirst == 0 ? low : high;
#else
  return kFirst == 0 ? hn::ConcatEven(TagOf<float>{}, high, low)
                     : hn::ConcatOdd(TagOf<float>{}, high, low);
#endif
}

/// Every other element of the source, from element `kFirst`.
template <int kFirst, class T, class D>
struct Alternate {
  const std::byte* elements;

  HWY_INLINE explicit Alternate(const ElementRun& run) : elements(run.sources[0]) {}
  HWY_INLINE Floats at(size_t first, size_t count) const {
    const std::byte* const pairs = elements + 2 * first * sizeof(T);
    const size_t in_low = std::min(2 * count, kLanes<D>);
    const Floats low = load<T>(D{}, pairs, in_low);
    const Floats high = load<T>(D{}, pairs + in_low * sizeof(T), 2 * count - in_low);
    return every_other<kFirst>(low, high);
  }
  HWY_INLINE void next_row(const PerView& stride) { elements += stride[1]; }
};
template <class T, class D>
using Even = Alternate<0, T, D>;
template <class T, class D>
using Odd = Alternate<1, T, D>;

ElementFunction find(Reduction reduction, DType type) {
  switch (reduction) {
    case Reduction::sum: return Uniform<Add, Even, Odd>::floats(type);
    case Reduction::largest: return Uniform<Larger, Even, Odd>::floats(type);
    default: return Uniform<Smaller, Even, Odd>::floats(type);
  }
}

template <class T, Reduction kReduction, bool kIsMasked>
struct Tree {
  using D = TagOf<float>;
  static constexpr size_t kWidth = kLanes<D>;
  static constexpr float kNeutral = kReduction == Reduction::sum       ? 0
                                    : kReduction == Reduction::largest ? -HUGE_VALF
                                                                       : HUGE_VALF;
  struct Node {
    Floats value;
    /// Of the leaves, in any order. The host's extremes drop a NaN, which this keeps.
    Floats total;
  };

  /// From `kVectors` vectors of leaves, of which `present` elements may be read.
  template <size_t kVectors>
  static HWY_INLINE Node fold(const std::byte* elements, size_t present,
                              unsigned __int128 enabled) {
    if (present == 0) {
      return {splat<Floats>(kNeutral), splat<Floats>(0)};
    }
    if constexpr (kVectors == 1) {
      Floats value = load<T>(D{}, elements, present);
      if constexpr (kIsMasked) {
        value = hn::IfThenElse(to_mask(D{}, static_cast<uint64_t>(enabled)), value,
                               splat<Floats>(kNeutral));
      }
      return {value, value};
    } else {
      constexpr size_t kHalf = kVectors / 2 * kWidth;
      const size_t in_low = std::min(present, kHalf);
      const Node low = fold<kVectors / 2>(elements, in_low, enabled);
      const Node high =
          fold<kVectors / 2>(elements + kHalf * sizeof(T), present - in_low, enabled >> kHalf);
      return {combine(every_other<0>(low.value, high.value), every_other<1>(low.value, high.value)),
              low.total + high.total};
    }
  }

  static HWY_INLINE Floats combine(Floats a, Floats b) {
    if constexpr (kReduction == Reduction::sum) {
      std::byte rounded[kWidth * sizeof(T)];
      store<T>(a + b, rounded, kWidth);
      return load<T>(D{}, rounded, kWidth);
    } else {
      // Of equal numbers, these give the second.
      return kReduction == Reduction::largest ? hn::Max(b, a) : hn::Min(b, a);
    }
  }

  [[gnu::flatten]] static bool fold_all(const Leaves leaves, size_t count, std::byte* results) {
    constexpr size_t kWhole = kTreeLeaves * kWidth;
    constexpr size_t kPeriod = 2 * kWordBits;
    const unsigned __int128 enabled = leaves.enabled.value_or(0);
    auto is_unusual = hn::FirstN(D{}, 0);
    const auto step = [&](size_t first, size_t present, size_t lanes) HWY_ATTR {
      const size_t leaf = first * kTreeLeaves;
      const Node root = fold<kTreeLeaves>(leaves.elements + leaf * sizeof(T), present,
                                          enabled >> (kWhole == kPeriod ? 0 : leaf % kPeriod));
      is_unusual =
          hn::Or(is_unusual,
                 hn::IsNaN(kReduction == Reduction::sum ? root.value - root.value : root.total));
      store<T>(root.value, results + first * sizeof(T), lanes);
    };
    size_t done = 0;
    for (; done * kTreeLeaves + kWhole <= leaves.present; done += kWidth) {
      step(done, kWhole, kWidth);
    }
    for (; done < count; done += kWidth) {
      step(done, leaves.present - std::min(leaves.present, done * kTreeLeaves),
           std::min(kWidth, count - done));
    }
    return hn::AllFalse(D{}, is_unusual);
  }
};

template <class T, bool kIsMasked>
auto* find_tree(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return Tree<T, Reduction::sum, kIsMasked>::fold_all;
    case Reduction::largest: return Tree<T, Reduction::largest, kIsMasked>::fold_all;
    default: return Tree<T, Reduction::smallest, kIsMasked>::fold_all;
  }
}

template <class T>
bool fold_as(Reduction reduction, const Leaves& leaves, size_t count, std::byte* results) {
  return (leaves.enabled ? find_tree<T, true>(reduction) : find_tree<T, false>(reduction))(
      leaves, count, results);
}

template <class T, class Test>
HWY_INLINE uint32_t first_where(const std::byte* elements, size_t size, Test test) {
  using D = TagOf<T>;
  const auto bits = [&](size_t first, size_t count) HWY_ATTR {
    return mask_bits(D{}, test(load<T>(D{}, elements + first * sizeof(T), count)));
  };
  // Where the position lies is unpredictable, so branch only once for each word of lanes.
  uint64_t word = 0;
  size_t start = 0;
  for (; word == 0 && start < size; start += kWordBits) {
    if (size - start >= kWordBits) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kWordBits; i += kLanes<D>) {
        word |= bits(start + i, kLanes<D>) << i;
      }
    } else {
      for (size_t i = 0; start + i < size; i += kLanes<D>) {
        word |= bits(start + i, std::min(kLanes<D>, size - start - i)) << i;
      }
    }
  }
  return start - kWordBits + std::countr_zero(word);
}

template <class T>
[[gnu::flatten]] void locate_as(const std::byte* elements, size_t groups, size_t size,
                                const std::byte* values, uint32_t* positions) {
  for (size_t group = 0; group < groups; ++group) {
    const float wanted = widen(word_at<T>(values, group));
    const std::byte* const first = elements + group * size * sizeof(T);
    positions[group] =
        std::isnan(wanted)
            ? first_where<T>(first, size, [](Floats value) HWY_ATTR { return hn::IsNaN(value); })
            : first_where<T>(first, size,
                             [=](Floats value) HWY_ATTR { return value == splat<Floats>(wanted); });
  }
}

OffsetSummary summarize(const std::byte* offsets, size_t count, uint32_t alignment) {
  using D = TagOf<uint32_t>;
  auto least = hn::Set(D{}, ~0U);
  auto most = hn::Zero(D{});
  auto any_bits = hn::Zero(D{});
  for (size_t i = 0; i < count; i += kLanes<D>) {
    const size_t lanes = std::min(kLanes<D>, count - i);
    const auto value = load_lanes(D{}, offsets + i * sizeof(uint32_t), lanes);
    least = hn::Min(least, hn::IfThenElse(hn::FirstN(D{}, lanes), value, least));
    most = hn::Max(most, value);
    any_bits = hn::Or(any_bits, value);
  }
  return {hn::GetLane(hn::MinOfLanes(D{}, least)), hn::GetLane(hn::MaxOfLanes(D{}, most)),
          hn::AllTrue(D{}, hn::And(any_bits, hn::Set(D{}, alignment - 1)) == hn::Zero(D{}))};
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

ElementFunction find_pair_function(Reduction reduction, DType type) {
  return NPUSIM_DISPATCH(find)(reduction, type);
}

bool fold_trees(Reduction reduction, DType type, const Leaves& leaves, size_t count,
                std::byte* results) {
  const auto fold = type == DType::f16    ? NPUSIM_DISPATCH(fold_as<Float16>)
                    : type == DType::bf16 ? NPUSIM_DISPATCH(fold_as<BFloat16>)
                                          : NPUSIM_DISPATCH(fold_as<float>);
  return fold(reduction, leaves, count, results);
}

void find_positions(DType type, const std::byte* elements, size_t groups, size_t size,
                    const std::byte* values, uint32_t* positions) {
  const auto locate = type == DType::f16    ? NPUSIM_DISPATCH(locate_as<Float16>)
                      : type == DType::bf16 ? NPUSIM_DISPATCH(locate_as<BFloat16>)
                                            : NPUSIM_DISPATCH(locate_as<float>);
  locate(elements, groups, size, values, positions);
}

OffsetSummary summarize_offsets(const std::byte* offsets, ElementCount count, ByteCount alignment) {
  return NPUSIM_DISPATCH(summarize)(offsets, count, alignment);
}

}  // namespace npusim
#endif
