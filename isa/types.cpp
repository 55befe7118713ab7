#include "isa/types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/lists.h"

namespace npusim {
namespace {

struct TypeNames {
  std::string_view name;
  std::string_view suffix;
  std::array<std::string_view, 2> aliases;
};

constexpr std::array<TypeNames, kDTypeCount> kTypeNames{{
    {"int8", "i8", {"s8"}},
    {"uint8", "u8", {}},
    {"int16", "i16", {"s16"}},
    {"uint16", "u16", {}},
    {"int32", "i32", {"s32"}},
    {"uint32", "u32", {}},
    {"int64", "i64", {"s64"}},
    {"uint64", "u64", {}},
    {"float16", "f16", {"fp16", "half"}},
    {"bfloat16", "bf16", {"bfp16"}},
    {"float32", "f32", {"fp32", "float"}},
    {"float64", "f64", {"fp64", "double"}},
}};

constexpr std::array<std::string_view, kRoundingCount> kRoundingNames{
    "even", "away", "zero", "floor", "ceil", "half_up", "half_down", "odd", "outward"};

}  // namespace

std::string_view name_of(DType type) { return kTypeNames.at(static_cast<size_t>(type)).name; }
std::string_view suffix_of(DType type) { return kTypeNames.at(static_cast<size_t>(type)).suffix; }
std::string_view name_of(Rounding rounding) {
  return kRoundingNames.at(static_cast<size_t>(rounding));
}

DType parse_dtype(std::string_view text) {
  const auto* found = std::ranges::find_if(kTypeNames, [&](const TypeNames& names) {
    return std::ranges::any_of(
        std::array{names.suffix, names.name, names.aliases[0], names.aliases[1]},
        [&](std::string_view name) { return is_same_word(name, text); });
  });
  if (found == kTypeNames.end() || text.empty()) {
    throw InputError(unknown_name("data type", text, names_in(kTypeNames, &TypeNames::name)));
  }
  return static_cast<DType>(found - kTypeNames.begin());
}

Rounding parse_rounding(std::string_view text) {
  return static_cast<Rounding>(position_of("rounding mode", text, kRoundingNames));
}

int64_t element_count(const Shape& shape) {
  // Leaves room to multiply by an element size.
  constexpr int64_t kMostElements = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t dimension : shape) {
    if (dimension < 0 || __builtin_mul_overflow(count, dimension, &count) ||
        count > kMostElements) {
      throw InputError(fmt::format("shape {} has a negative dimension or too many elements",
                                   fmt::join(shape, "x")));
    }
  }
  return count;
}

}  // namespace npusim
