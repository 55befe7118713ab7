// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/masks.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/masks.h"

#include <algorithm>

#include "sim/ops/values/operators-inl.h"
#include "sim/ops/values/words.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

/// The bits from `first`, a multiple of 64, with zeros from `count` on.
HWY_INLINE uint64_t load_word(const std::byte* bits, size_t first, size_t count) {
  uint64_t word = 0;
  if (count - first >= kWordBits) {
    std::memcpy(&word, bits + first / 8, sizeof word);
    return word;
  }
  std::memcpy(&word, bits + first / 8, (count - first + 7) / 8);
  return word & ((uint64_t{1} << (count - first)) - 1);
}

template <class T>
struct Reader {
  const std::byte* elements;
  hn::Vec<TagOf<T>> value;

  HWY_INLINE explicit Reader(Stream stream)
      : elements(stream.elements),
        value(hn::Set(TagOf<T>{}, widen(from_register<T>(stream.value)))) {}
  HWY_INLINE auto at(size_t first, size_t count) const {
    return elements == nullptr ? value : load<T>(TagOf<T>{}, elements + first * sizeof(T), count);
  }
};

template <class Test, class T>
HWY_INLINE uint64_t compare_word(const Reader<T>& a, const Reader<T>& b, size_t first,
                                 size_t count) {
  constexpr size_t kStep = kLanes<TagOf<T>>;
  uint64_t word = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += kStep) {
    const size_t lanes = count == kWordBits ? kStep : std::min(kStep, count - i);
    word |= mask_bits(TagOf<T>{}, Test::test(a.at(first + i, lanes), b.at(first + i, lanes))) << i;
  }
  return word;
}

template <class Test, class T>
void compare_all(Stream left, Stream right, size_t count, std::byte* bits) {
  const Reader<T> a(left);
  const Reader<T> b(right);
  const size_t rest = count % kWordBits;
  for (size_t first = 0; first < count - rest; first += kWordBits) {
    const uint64_t word = compare_word<Test>(a, b, first, kWordBits);
    std::memcpy(bits + first / 8, &word, sizeof word);
  }
  if (rest != 0) {
    const uint64_t word =
        compare_word<Test>(a, b, count - rest, rest) & ((uint64_t{1} << rest) - 1);
    std::memcpy(bits + (count - rest) / 8, &word, (rest + 7) / 8);
  }
}

template <class T>
void compare_as(Relation relation, Stream a, Stream b, size_t count, std::byte* bits) {
  switch (relation) {
    case Relation::eq: return compare_all<Equal, T>(a, b, count, bits);
    case Relation::ne: return compare_all<Unequal, T>(a, b, count, bits);
    case Relation::lt: return compare_all<Less, T>(a, b, count, bits);
    case Relation::le: return compare_all<AtMost, T>(a, b, count, bits);
    case Relation::gt: return compare_all<Less, T>(b, a, count, bits);
    case Relation::ge: return compare_all<AtMost, T>(b, a, count, bits);
  }
}

template <class T>
HWY_INLINE void select_word(uint64_t word, const Reader<T>& a, const Reader<T>& b, size_t first,
                            size_t count, std::byte* to) {
  constexpr size_t kStep = kLanes<TagOf<T>>;
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += kStep) {
    const size_t lanes = count == kWordBits ? kStep : std::min(kStep, count - i);
    store_lanes(hn::IfThenElse(to_mask(TagOf<T>{}, word >> i), a.at(first + i, lanes),
                               b.at(first + i, lanes)),
                to + (first + i) * sizeof(T), lanes);
  }
}

template <class T>
void select_as(const std::byte* bits, Stream ones, Stream zeros, size_t count, std::byte* to) {
  const Reader<T> a(ones);
  const Reader<T> b(zeros);
  const size_t whole = count - count % kWordBits;
  for (size_t first = 0; first < whole; first += kWordBits) {
    select_word(word_at<uint64_t>(bits + first / 8, 0), a, b, first, kWordBits, to);
  }
  if (whole != count) {
    select_word(load_word(bits, whole, count), a, b, whole, count - whole, to);
  }
}

/// Hosts pack 32-bit lanes far faster than narrower ones.
template <class T>
using PackTag = TagOf<std::conditional_t<sizeof(T) < 4, int32_t, T>>;

/// Reads `lanes` elements, may write `room`, and returns the end of those that it kept.
template <class T>
HWY_INLINE std::byte* pack_vector(uint64_t word, const std::byte* from, size_t lanes, std::byte* to,
                                  size_t room) {
  const auto mask = to_mask(PackTag<T>{}, word);
  store<T>(hn::Compress(load<T>(PackTag<T>{}, from, lanes), mask), to, room);
  return to + hn::CountTrue(PackTag<T>{}, mask) * sizeof(T);
}

template <class T>
std::byte* pack_as(const std::byte* bits, const std::byte* elements, size_t count,
                   std::span<std::byte> kept) {
  constexpr size_t kStep = kLanes<PackTag<T>>;
  std::byte* to = kept.data();
  const std::byte* const end = to + kept.size();
  const auto room = [&] { return static_cast<size_t>(end - to) / sizeof(T); };
  for (size_t first = 0; first < count; first += kWordBits) {
    const uint64_t word = load_word(bits, first, count);
    const std::byte* const from = elements + first * sizeof(T);
    if (room() >= kWordBits) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kWordBits; i += kStep) {
        to = pack_vector<T>(word >> i, from + i * sizeof(T), kStep, to, kStep);
      }
      continue;
    }
    for (size_t i = 0; i < std::min(kWordBits, count - first); i += kStep) {
      to = pack_vector<T>(word >> i, from + i * sizeof(T), std::min(kStep, count - first - i), to,
                          std::min(kStep, room()));
    }
  }
  return to;
}

size_t count_ones(const std::byte* bits, size_t count) {
  size_t ones = 0;
  size_t first = 0;
#pragma GCC unroll 4
  for (; first + kWordBits <= count; first += kWordBits) {
    ones += __builtin_popcountll(load_word(bits + first / 8, 0, kWordBits));
  }
  return first == count ? ones : ones + __builtin_popcountll(load_word(bits, first, count));
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

void compare_to_bits(DType type, Relation relation, Stream a, Stream b, size_t count,
                     std::byte* bits) {
  visit_type(type, [&](auto constant) {
    if constexpr (constant() != DType::f64) {
      NPUSIM_DISPATCH(compare_as<StorageOf<constant()>>)(relation, a, b, count, bits);
    }
  });
}

void select_by_bits(ByteCount element_bytes, const std::byte* bits, Stream ones, Stream zeros,
                    ElementCount count, std::byte* destination) {
  visit_word(element_bytes, [&]<class T>(T) {
    NPUSIM_DISPATCH(select_as<T>)(bits, ones, zeros, count, destination);
  });
}

std::byte* pack_by_bits(ByteCount element_bytes, const std::byte* bits, const std::byte* elements,
                        ElementCount count, std::span<std::byte> kept) {
  return visit_word(element_bytes, [&]<class T>(T) {
    return NPUSIM_DISPATCH(pack_as<T>)(bits, elements, count, kept);
  });
}

size_t count_bits(const std::byte* bits, size_t count) {
  return NPUSIM_DISPATCH(count_ones)(bits, count);
}

}  // namespace npusim
#endif
