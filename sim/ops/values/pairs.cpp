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

/// Every other element of the source, from element `kFirst`.
template <int kFirst, class T, class D>
struct Alternate {
  const std::byte* elements;

  HWY_INLINE explicit Alternate(const ElementRun& run) : elements(run.sources[0]) {}
  HWY_INLINE Floats at(size_t first, [[maybe_unused]] size_t count) const {
    const std::byte* const pairs = elements + 2 * first * sizeof(T);
#if HWY_TARGET == HWY_SCALAR
    return load<T>(D{}, pairs + kFirst * sizeof(T), 1);
#else
    const size_t in_low = std::min(2 * count, kLanes<D>);
    const Floats low = load<T>(D{}, pairs, in_low);
    const Floats high = load<T>(D{}, pairs + in_low * sizeof(T), 2 * count - in_low);
    return kFirst == 0 ? hn::ConcatEven(D{}, high, low) : hn::ConcatOdd(D{}, high, low);
#endif
  }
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

template <class T>
HWY_INLINE uint64_t matches(const std::byte* elements, size_t count, Floats wanted) {
  const Floats value = load<T>(TagOf<T>{}, elements, count);
  return mask_bits(TagOf<T>{}, hn::Or(value == wanted, hn::IsNaN(value)));
}

template <class T>
void locate_as(const std::byte* elements, size_t groups, size_t size, const std::byte* values,
               uint32_t* positions) {
  using D = TagOf<T>;
  for (size_t group = 0; group < groups; ++group) {
    const Floats wanted = splat<Floats>(widen(word_at<T>(values, group)));
    const std::byte* const first = elements + group * size * sizeof(T);
    // Where the position lies is unpredictable, so branch only once for each word of lanes.
    uint64_t word = 0;
    size_t start = 0;
    for (; word == 0 && start < size; start += kWordBits) {
      if (size - start >= kWordBits) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kWordBits; i += kLanes<D>) {
          word |= matches<T>(first + (start + i) * sizeof(T), kLanes<D>, wanted) << i;
        }
      } else {
        for (size_t i = 0; start + i < size; i += kLanes<D>) {
          word |= matches<T>(first + (start + i) * sizeof(T), std::min(kLanes<D>, size - start - i),
                             wanted)
                  << i;
        }
      }
    }
    positions[group] = start - kWordBits + std::countr_zero(word);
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
