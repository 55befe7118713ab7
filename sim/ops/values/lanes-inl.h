// Loads and stores of each data type as Highway vectors. Like every *-inl.h file, it is compiled
// once for each target, so its include guard toggles.

#if defined(NPUSIM_VALUES_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUSIM_VALUES_LANES_INL_H
#undef NPUSIM_VALUES_LANES_INL_H
#else
#define NPUSIM_VALUES_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstring>

#include "isa/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
concept Float = HalfFloat<T> || std::is_same_v<T, float>;

/// The lane type in which a stored type is computed.
template <class T>
using LaneOf = decltype(widen(T{}));
template <class T>
using TagOf = hn::ScalableTag<LaneOf<T>>;
using Floats = hn::Vec<TagOf<float>>;

template <class D>
constexpr size_t kLanes = hn::MaxLanes(D{});

/// AVX-512 masks its accesses, which is cheaper than a branch on a count that varies.
template <class D>
HWY_INLINE bool is_whole(size_t count) {
  return HWY_TARGET != HWY_SCALAR && (HWY_TARGET != HWY_AVX3 || __builtin_constant_p(count)) &&
         count == kLanes<D>;
}

/// Loads `count` lanes, zeroes the others, and touches no byte beyond.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const std::byte* from, size_t count) {
  using T = hn::TFromD<D>;
  if (is_whole<D>(count)) {
    return hn::LoadU(d, reinterpret_cast<const T*>(from));
  }
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(d, count), d, reinterpret_cast<const T*>(from));
#else
  T lanes[kLanes<D>]{};
  std::memcpy(lanes, from, count * sizeof(T));
  return hn::LoadU(d, lanes);
#endif
}

template <class V>
HWY_INLINE void store_lanes(V value, std::byte* to, size_t count) {
  using D = hn::DFromV<V>;
  using T = hn::TFromD<D>;
  if (is_whole<D>(count)) {
    hn::StoreU(value, D{}, reinterpret_cast<T*>(to));
    return;
  }
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(D{}, count), D{}, reinterpret_cast<T*>(to));
#else
  T lanes[kLanes<D>];
  hn::StoreU(value, D{}, lanes);
  std::memcpy(to, lanes, count * sizeof(T));
#endif
}

/// Loads elements of type T, exactly, into lanes that are as wide or wider.
template <class T, class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from, size_t count) {
  using Lane = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Lane>) {
    return load_lanes(d, from, count);
  } else if constexpr (std::is_same_v<Lane, double>) {
    using Middle = std::conditional_t<Float<T>, float, int32_t>;
    return hn::PromoteTo(d, load<T>(hn::Rebind<Middle, D>{}, from, count));
  } else if constexpr (HalfFloat<T>) {
    const auto bits = load_lanes(hn::Rebind<uint16_t, D>{}, from, count);
    if constexpr (std::is_same_v<T, BFloat16>) {
      return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::Rebind<uint32_t, D>{}, bits)));
    } else {
#if HWY_TARGET == HWY_SCALAR
      return hn::Set(d, widen(Float16{hn::GetLane(bits)}));
#else
      return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>{}, bits));
#endif
    }
  } else if constexpr (std::is_same_v<Lane, float>) {
    return hn::ConvertTo(d, load<T>(hn::Rebind<int32_t, D>{}, from, count));
  } else {
    return hn::PromoteTo(d, load_lanes(hn::Rebind<T, D>{}, from, count));
  }
}

/// Stores lanes as type T. Floats round to nearest even, and a NaN must be quiet with no payload
/// beyond T's; integers saturate. Highway's own bfloat16 and emulated float16 stores truncate.
template <class T, class V>
HWY_INLINE void store(V value, std::byte* to, size_t count) {
  using D = hn::DFromV<V>;
  [[maybe_unused]] const hn::Rebind<uint16_t, D> halves;
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    store_lanes(value, to, count);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::Rebind<uint32_t, D> words;
    const auto bits = hn::BitCast(words, value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(bits + hn::Set(words, 0x7fff) + odd);
    store_lanes(hn::TruncateTo(halves, rounded), to, count);
  } else if constexpr (std::is_same_v<T, Float16>) {
#if HWY_TARGET == HWY_SCALAR
    store_lanes(hn::Set(halves, narrow<Float16>(hn::GetLane(value)).bits), to, count);
#else
    const auto rounded = hn::DemoteTo(hn::Rebind<hwy::float16_t, D>{}, value);
    store_lanes(hn::BitCast(halves, rounded), to, count);
#endif
  } else {
    store_lanes(hn::DemoteTo(hn::Rebind<T, D>{}, value), to, count);
  }
}

template <class V>
HWY_INLINE auto to_floats(V doubles) {
  const hn::Rebind<float, hn::DFromV<V>> floats;
#if HWY_TARGET == HWY_SCALAR
  // Highway's would make an infinity finite.
  return hn::Set(floats, static_cast<float>(hn::GetLane(doubles)));
#else
  return hn::DemoteTo(floats, doubles);
#endif
}

constexpr size_t kWordBits = 64;

/// One bit for each lane, lowest first.
template <class D>
HWY_INLINE uint64_t mask_bits(D d, hn::Mask<D> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

template <class D>
HWY_INLINE auto to_mask(D d, uint64_t word) {
  return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&word));
}

/// Every lane holds the value.
template <class V>
HWY_INLINE V splat(hn::TFromV<V> value) {
  return hn::Set(hn::DFromV<V>{}, value);
}

}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
