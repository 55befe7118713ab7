#include <fmt/format.h>

#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "isa/text.h"
#include "kernels/operator.h"

namespace npusim {
namespace {

template <DType kType>
std::vector<StorageOf<kType>> parse_list(const std::string& name, const std::string& text) try {
  constexpr std::string_view kSeparators = ",; \t";
  std::vector<StorageOf<kType>> values;
  for (const std::string& row : split_list(text, kSeparators)) {
    for (const std::string& item : split_list(row, kSeparators)) {
      if (!item.empty()) {
        values.push_back(from_register<StorageOf<kType>>(parse_value(kType, item)));
      }
    }
  }
  return values;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}={}: {}", name, text, error.what()));
}

template <DType kType>
StorageOf<kType> parse_one(const std::string& name, const std::string& text) {
  const auto values = parse_list<kType>(name, text);
  if (values.size() != 1) {
    throw InputError(fmt::format("{}={}: expected one number, not {}", name, text, values.size()));
  }
  return values[0];
}

}  // namespace

const std::string& ParameterValues::text(const std::string& name) const {
  const auto value = values.find(name);
  if (value == values.end()) {
    throw InputError(fmt::format("parameter '{}' has no value", name));
  }
  return value->second;
}

int64_t ParameterValues::integer(const std::string& name, int64_t least, int64_t most) const {
  const int64_t value = parse_one<DType::i64>(name, text(name));
  if (value < least || value > most) {
    throw InputError(
        fmt::format("{}={} is outside the valid range, {} to {}", name, value, least, most));
  }
  return value;
}

double ParameterValues::number(const std::string& name) const {
  return parse_one<DType::f64>(name, text(name));
}

std::vector<double> ParameterValues::numbers(const std::string& name) const {
  return parse_list<DType::f64>(name, text(name));
}

uint64_t ParameterValues::axes(const std::string& name, int rank) const {
  const auto fail = [&](const std::string& cause) {
    throw InputError(fmt::format("{}={}: {}", name, text(name), cause));
  };
  if (rank > 64) {
    fail(fmt::format("the tensor has {} dimensions; the most is 64", rank));
  }
  uint64_t bits = 0;
  for (const int64_t axis : parse_list<DType::i64>(name, text(name))) {
    if (rank == 0) {
      fail("a scalar has no axes");
    }
    if (axis < -rank || axis >= rank) {
      fail(fmt::format("axis {} is outside the valid range for rank {}, {} to {}", axis, rank,
                       -rank, rank - 1));
    }
    const int64_t position = axis < 0 ? axis + rank : axis;
    if ((bits >> position & 1) != 0) {
      fail(fmt::format("axis {} is named twice", position));
    }
    bits |= uint64_t{1} << position;
  }
  return bits;
}

}  // namespace npusim
