#pragma once

// A step is what a threaded instruction does when nothing about it is unusual. The interpreter's
// handlers and the compiled loops (jit/) are both put together from these.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "isa/scalar_semantics.h"
#include "sim/scalar/window.h"
#include "sim/scalar/wrapping.h"

namespace npusim::steps {

struct Key {
  enum class Variant : uint8_t {
    plain,
    unless_wrapped,
    /// float16 arithmetic on a chip that rounds so.
    floor,
    toward_zero,
  };
  Opcode opcode{};
  DType type{};
  /// Of a conversion; else the same as `type`.
  DType source{};
  Variant variant{};

  bool operator==(const Key&) const = default;
};

/// Calls `visit(Key)` for every step, by opcode and then type.
template <class Visit>
constexpr void for_each_key(Visit visit) {
  using enum Key::Variant;
  for (const InstructionInfo& row : kInstructions) {
    const bool has_steps = (row.has(Trait::computes) && row.opcode != Opcode::round) ||
                           row.has(Trait::branches) || row.is_scalar_access();
    for (int index = 0; has_steps && index < kDTypeCount; ++index) {
      const auto type = static_cast<DType>(index);
      for (int source = 0; source < kDTypeCount; ++source) {
        if (row.opcode == Opcode::cvt ||
            (source == index &&
             (row.types == kUntyped ? type == DType::i64 : contains(row.types, type)))) {
          visit(Key{row.opcode, type, static_cast<DType>(source), plain});
        }
      }
      if (can_wrap(row.opcode, type)) {
        visit(Key{row.opcode, type, type, unless_wrapped});
      }
      if (type == DType::f16 && row.has(Trait::rounds_as_chip)) {
        visit(Key{row.opcode, type, type, floor});
        visit(Key{row.opcode, type, type, toward_zero});
      }
    }
  }
}

/// A step is known by its place here.
inline constexpr auto kKeys = [] {
  constexpr size_t kCount = [] {
    size_t count = 0;
    for_each_key([&](Key) { ++count; });
    return count;
  }();
  std::array<Key, kCount> keys;
  for_each_key([next = keys.begin()](Key key) mutable { *next++ = key; });
  return keys;
}();

struct Outcome {
  /// The result; for a branch, whether it is taken.
  uint64_t value = 0;
  /// If not, the step has done nothing, and leaves the instruction to the careful path.
  bool is_done = true;
};
constexpr Outcome kNeedsCare{0, false};

#define NPUSIM_STEP [[gnu::always_inline]] inline Outcome

/// Infinities and NaNs may be overflows, or saturate.
template <DType kType>
NPUSIM_STEP if_finite(uint64_t result) {
  constexpr uint64_t kExponent = kType == DType::f16    ? 0x7c00
                                 : kType == DType::bf16 ? 0x7f80
                                 : kType == DType::f32  ? 0x7f800000
                                                        : 0x7ff0000000000000;
  return {result, !is_float(kType) || (result & kExponent) != kExponent};
}

template <Opcode kOpcode, DType kType>
NPUSIM_STEP arithmetic(uint64_t a, uint64_t b) {
  using T = StorageOf<kType>;
  if constexpr (scalar::kDivides<kOpcode, kType>) {
    if (from_register<T>(b) == 0) {
      return kNeedsCare;
    }
  }
  if constexpr (HalfFloat<T> && info(kOpcode).cost == CostClass::library) {
    // The host's own conversion makes a NaN quiet, which pow can tell.
    if (std::isunordered(widen(from_register<T>(a)), widen(from_register<T>(b)))) {
      return kNeedsCare;
    }
  }
  const uint64_t result = scalar::apply<kOpcode, kType>(a, b);
  if constexpr (kOpcode == Opcode::mov || info(kOpcode).has(Trait::compares)) {
    return {result};
  } else if constexpr (kOpcode == Opcode::min || kOpcode == Opcode::max) {
    // Compilers do not keep the bits of a NaN that is widened and narrowed.
    return {result, !HalfFloat<T> || !std::isnan(widen(from_register<T>(a)))};
  } else {
    return if_finite<kType>(result);
  }
}

template <Opcode kOpcode, Rounding kRounding>
NPUSIM_STEP directed_float16(uint64_t a, uint64_t b) {
  const double exact = scalar::semantics<kOpcode>(double{widen(from_register<Float16>(a))},
                                                  double{widen(from_register<Float16>(b))});
  const auto nearest = narrow<Float16>(static_cast<float>(exact));
  const double rounded = widen(nearest);
  if (!if_finite<DType::f16>(nearest.bits).is_done) {
    return kNeedsCare;
  }
  const bool away = kRounding == Rounding::floor && exact < 0;
  const int correction =
      int{away & (rounded > exact)} - int{!away & (std::fabs(rounded) > std::fabs(exact))};
  return if_finite<DType::f16>(nearest.bits + correction);
}

/// The conversions that the host makes as the ISA does: to nearest even, or toward zero if the
/// result is an integer.
template <DType kTo, DType kFrom>
NPUSIM_STEP conversion(uint64_t a) {
  using To = StorageOf<kTo>;
  const auto value = widen(from_register<StorageOf<kFrom>>(a));
  if constexpr (is_float(kTo)) {
    const auto wide = static_cast<decltype(widen(To{}))>(value);
    if constexpr (is_float(kFrom) && size_of(kFrom) < size_of(kTo)) {
      return {to_register(wide), !std::isnan(wide)};
    }
    const bool rounds_twice = HalfFloat<To> && !std::is_same_v<decltype(value), const float> &&
                              static_cast<double>(wide) != static_cast<double>(value);
    return rounds_twice ? kNeedsCare : if_finite<kTo>(to_register(narrow<To>(wide)));
  } else {
    if constexpr (is_float(kFrom)) {
      if (!(value >= static_cast<double>(std::numeric_limits<To>::min()) &&
            value < static_cast<double>(std::numeric_limits<To>::max()))) {
        return kNeedsCare;
      }
    }
    return {to_register(static_cast<To>(value))};
  }
}

template <DType kType, bool kStores>
NPUSIM_STEP access(uint64_t address, uint64_t stored, const ScalarWindow& window, bool is_hoisted) {
  using T = StorageOf<kType>;
  const uint64_t element = window.element_at(address, sizeof(T));
  if (!is_hoisted && element >= window.elements) [[unlikely]] {
    return kNeedsCare;
  }
  std::byte* const host = window.host + (address - window.low);
  if (!is_hoisted && window.marks != nullptr) {
    if (!kStores && window.is_guarded && window.marks[element] == 0) {
      return kNeedsCare;
    }
    window.marks[element] = 1;
  }
  T value = from_register<T>(stored);
  if constexpr (kStores) {
    std::memcpy(host, &value, sizeof(T));
  } else {
    std::memcpy(&value, host, sizeof(T));
  }
  return {to_register(value)};
}

/// `c` is a select's last source, or what a store stores. Only loads and stores use the rest.
template <size_t kStep>
NPUSIM_STEP step(uint64_t a, [[maybe_unused]] uint64_t b, [[maybe_unused]] uint64_t c,
                 [[maybe_unused]] const ScalarWindow* window, [[maybe_unused]] bool is_hoisted) {
  constexpr Opcode kOpcode = kKeys[kStep].opcode;
  constexpr DType kType = kKeys[kStep].type;
  constexpr Key::Variant kVariant = kKeys[kStep].variant;
  if constexpr (kOpcode == Opcode::jump) {
    return {1};
  } else if constexpr (info(kOpcode).has(Trait::branches)) {
    return {scalar::apply<condition_of(kOpcode).comparison, kType>(a, b)};
  } else if constexpr (info(kOpcode).is_scalar_access()) {
    return access<kType, info(kOpcode).has(Trait::stores)>(a + b, c, *window, is_hoisted);
  } else if constexpr (kOpcode == Opcode::select) {
    return {scalar::apply<Opcode::mov, kType>(a != 0 ? b : c, 0)};
  } else if constexpr (kOpcode == Opcode::cvt) {
    return conversion<kType, kKeys[kStep].source>(a);
  } else if constexpr (kVariant == Key::Variant::unless_wrapped) {
    const uint64_t result = scalar::apply<kOpcode, kType>(a, b);
    return {result, !has_wrapped(kOpcode, a, b, result)};
  } else if constexpr (kVariant != Key::Variant::plain) {
    return directed_float16 < kOpcode,
           kVariant == Key::Variant::floor ? Rounding::floor : Rounding::zero > (a, b);
  } else {
    return arithmetic<kOpcode, kType>(a, b);
  }
}

#undef NPUSIM_STEP

}  // namespace npusim::steps
