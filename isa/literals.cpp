#include "isa/literals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>

#include "isa/errors.h"
#include "isa/numbers.h"
#include "isa/text.h"

namespace npusim {
namespace {

/// As std::from_chars, but all of the text must be used.
template <class T, class... Base>
std::errc read_all(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

struct Numeral {
  bool negative = false;
  bool hexadecimal = false;
  std::string_view digits{};
};

std::optional<Numeral> split(std::string_view text) {
  Numeral numeral{.negative = text.starts_with('-')};
  text.remove_prefix(numeral.negative || text.starts_with('+') ? 1 : 0);
  numeral.hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  numeral.digits = text.substr(numeral.hexadecimal ? 2 : 0);
  return numeral.digits.starts_with('-') ? std::nullopt : std::optional(numeral);
}

[[noreturn]] void refuse(DType type, std::string_view text) {
  throw InputError(is_number(text) ? fmt::format("{} does not fit {}", excerpt(text), name_of(type))
                                   : fmt::format("{} is not a number", excerpt(text)));
}

/// A whole number written with a point or an exponent, as numpy.savetxt does.
std::optional<uint64_t> read_whole_float(std::string_view digits) {
  double rough = 0;
  if (read_all(digits, rough) != std::errc{}) {
    return std::nullopt;
  }
  long double exact = rough;
  if (rough >= 0x1p52 && read_all(digits, exact) != std::errc{}) {
    return std::nullopt;
  }
  return exact < 0x1p64L && exact == std::floor(exact) ? std::optional(static_cast<uint64_t>(exact))
                                                       : std::nullopt;
}

std::optional<uint64_t> read_integer(DType type, const Numeral& numeral) {
  uint64_t magnitude = 0;
  if (read_all(numeral.digits, magnitude, numeral.hexadecimal ? 16 : 10) != std::errc{}) {
    const auto whole = numeral.hexadecimal ? std::nullopt : read_whole_float(numeral.digits);
    if (!whole) {
      return std::nullopt;
    }
    magnitude = *whole;
  }
  const uint64_t all_bits = ~uint64_t{0} >> (64 - 8 * size_of(type));
  if (numeral.negative) {
    const uint64_t most = is_unsigned(type) || is_float(type) ? 0 : all_bits / 2 + 1;
    return magnitude <= most ? std::optional(-magnitude) : std::nullopt;
  }
  const uint64_t most = is_unsigned(type) || numeral.hexadecimal ? all_bits : all_bits / 2;
  return magnitude <= most ? std::optional(canonical_bits(type, magnitude)) : std::nullopt;
}

std::optional<uint64_t> read_float(DType type, const Numeral& numeral) {
  // By way of a double, a few float32 values would be rounded twice.
  if (float single = 0; type == DType::f32 && read_all(numeral.digits, single) == std::errc{}) {
    return to_register(numeral.negative ? -single : single);
  }
  double value = 0;
  if (read_all(numeral.digits, value) != std::errc{}) {
    return std::nullopt;
  }
  const uint64_t bits = from_double(type, numeral.negative ? -value : value);
  constexpr double kFitsEveryFloat = 65504;
  const bool overflows =
      value > kFitsEveryFloat && std::isfinite(value) && std::isinf(to_double(type, bits));
  return overflows ? std::nullopt : std::optional(bits);
}

std::string format_half(DType type, uint64_t bits) {
  const double value = to_double(type, bits);
  if (value == std::trunc(value) && std::fabs(value) < 1e6) {
    return fmt::format("{}", value);
  }
  for (int digits = 1;; ++digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    if (read_float(type, *split(text)) == bits) {
      return text;
    }
  }
}

}  // namespace

uint64_t canonical_bits(DType type, uint64_t bits) {
  return visit_type(
      type, [&](auto constant) { return to_register(from_register<StorageOf<constant()>>(bits)); });
}

static_assert(std::endian::native == std::endian::little);

uint64_t load_bits(DType type, const std::byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(type));
  return canonical_bits(type, bits);
}

void append_element(std::vector<std::byte>& data, DType type, uint64_t bits) {
  const auto bytes = std::bit_cast<std::array<std::byte, sizeof bits>>(bits);
  data.insert(data.end(), bytes.begin(), bytes.begin() + size_of(type));
}

bool is_number(std::string_view text) {
  const std::optional<Numeral> numeral = split(text);
  uint64_t bits = 0;
  double value = 0;
  return numeral &&
         (numeral->hexadecimal ? read_all(numeral->digits, bits, 16)
                               : read_all(numeral->digits, value)) != std::errc::invalid_argument;
}

uint64_t parse_value(DType type, std::string_view text) {
  std::optional<uint64_t> bits;
  if (const std::optional<Numeral> numeral = split(text)) {
    bits = is_float(type) && !numeral->hexadecimal ? read_float(type, *numeral)
                                                   : read_integer(type, *numeral);
  }
  if (!bits) {
    refuse(type, text);
  }
  return *bits;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const std::optional<Numeral> numeral = split(text);
  return numeral ? read_integer(DType::i64, *numeral) : std::nullopt;
}

int64_t parse_count(std::string_view what, std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = parse_integer(text);
  if (!value || *value < least || *value > most) {
    throw InputError(
        fmt::format("{} must be a whole number from {} to {}, not '{}'", what, least, most, text));
  }
  return *value;
}

std::string format_value(DType type, uint64_t bits) {
  return visit_type(type, [&](auto constant) -> std::string {
    using T = StorageOf<constant()>;
    const auto value = from_register<T>(bits);
    if (std::isnan(widen(value))) {
      return "nan";
    }
    if constexpr (HalfFloat<T>) {
      return format_half(type, value.bits);
    } else {
      return fmt::to_string(value);
    }
  });
}

Shape parse_shape(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  Shape shape;
  if (lower == "scalar") {
    return shape;
  }
  for (const std::string& length : (is_bracketed(lower) ? split_list : split_items)(lower, "x,*")) {
    if (read_all(length, shape.emplace_back()) != std::errc{}) {
      throw InputError(fmt::format("{} is not a shape, such as 4x1024", excerpt(text)));
    }
  }
  element_count(shape);
  return shape;
}

std::string format_shape(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

}  // namespace npusim
