#include "files/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/numbers.h"

namespace npusim::inline files {
namespace {

/// Equal bytes are passed over a block at a time.
constexpr size_t kBlockBytes = 4096;

template <class T>
double distance(T actual, T expected) {
  if constexpr (std::is_integral_v<T>) {
    // Subtracted before converting, since a double cannot tell large integers apart.
    const auto [low, high] = std::minmax(actual, expected);
    return static_cast<double>(to_register(high) - to_register(low));
  } else {
    const double a = widen(actual);
    const double b = widen(expected);
    const double difference = std::fabs(a - b);
    if (std::isnan(difference)) {
      return a == b || (std::isnan(a) && std::isnan(b)) ? 0 : HUGE_VAL;
    }
    return difference;
  }
}

void record(Comparison& comparison, const Mismatch& mismatch) {
  if (comparison.mismatches++ == 0 || mismatch.error > comparison.worst.error) {
    comparison.worst = mismatch;
  }
  if (comparison.first.size() < Comparison::kMostListed) {
    comparison.first.push_back(mismatch);
  }
  if (comparison.on_mismatch) {
    comparison.on_mismatch(mismatch);
  }
}

template <class T>
void compare_block(Comparison& comparison, const std::byte* actual, const std::byte* expected,
                   size_t count) {
  const Tolerance tolerance = comparison.tolerance;
  for (size_t i = 0; i < count; ++i) {
    T a;
    T b;
    std::memcpy(&a, actual + i * sizeof(T), sizeof(T));
    std::memcpy(&b, expected + i * sizeof(T), sizeof(T));
    const double error = distance(a, b);
    const double allowed =
        tolerance.atol + tolerance.rtol * std::fabs(static_cast<double>(widen(b)));
    if (error > allowed || std::isinf(error)) {
      record(comparison, {comparison.compared + static_cast<int64_t>(i), to_register(a),
                          to_register(b), error});
    }
  }
}

/// A double holds every value of the narrower type.
template <class T>
void compare_across_types(Comparison& comparison, const std::byte* actual,
                          const std::byte* expected, size_t count) {
  std::array<double, kBlockBytes> wide;
  visit_type(comparison.expected_type, [&](auto constant) {
    for (size_t i = 0; i < count; ++i) {
      StorageOf<constant()> element;
      std::memcpy(&element, expected + i * sizeof element, sizeof element);
      wide[i] = static_cast<double>(widen(element));
    }
  });
  const Tolerance tolerance = comparison.tolerance;
  for (size_t i = 0; i < count; ++i) {
    T a;
    std::memcpy(&a, actual + i * sizeof(T), sizeof(T));
    const double error = distance(static_cast<double>(widen(a)), wide[i]);
    if (std::isinf(error) ||
        (error > tolerance.atol + tolerance.rtol * std::fabs(wide[i]) &&
         (std::is_integral_v<T> ||
          distance(a, from_register<T>(from_double(comparison.type, wide[i]))) != 0))) {
      record(comparison,
             {comparison.compared + static_cast<int64_t>(i), to_register(a),
              load_bits(comparison.expected_type, expected + i * size_of(comparison.expected_type)),
              error});
    }
  }
}

}  // namespace

std::string format_index(int64_t index, const Shape& shape) {
  Shape position(std::max<size_t>(shape.size(), 1));
  for (size_t axis = position.size() - 1; axis > 0 && shape[axis] != 0; --axis) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  position.front() = index;
  return fmt::format("[{}]", fmt::join(position, ", "));
}

void Comparison::add(std::span<const std::byte> actual, std::span<const std::byte> expected) {
  if (actual.size() * size_of(expected_type) != expected.size() * size_of(type) ||
      actual.size() % size_of(type) != 0) {
    throw std::invalid_argument("the chunks to compare differ in size");
  }
  for (size_t at = 0; at < actual.size(); at += kBlockBytes) {
    const size_t bytes = std::min(kBlockBytes, actual.size() - at);
    const size_t count = bytes / size_of(type);
    if (expected_type != type) {
      visit_type(type, [&](auto constant) {
        compare_across_types<StorageOf<constant()>>(
            *this, &actual[at], &expected[at / size_of(type) * size_of(expected_type)], count);
      });
    } else if (std::memcmp(&actual[at], &expected[at], bytes) != 0) {
      visit_type(type, [&](auto constant) {
        compare_block<StorageOf<constant()>>(*this, &actual[at], &expected[at], count);
      });
    }
    compared += static_cast<int64_t>(count);
  }
}

std::string Comparison::describe(const Shape& shape) const {
  if (surplus != 0) {
    return fmt::format("it has {} elements too {}", std::abs(surplus),
                       surplus > 0 ? "many" : "few");
  }
  const std::string limits =
      tolerance.rtol == 0 && tolerance.atol == 0
          ? ""
          : fmt::format(" (rtol {:g}, atol {:g})", tolerance.rtol, tolerance.atol);
  if (matches()) {
    return fmt::format("all {} elements agree{}", compared, limits);
  }
  const auto show = [&](const Mismatch& mismatch) {
    return fmt::format("{}: got {}, expected {}", format_index(mismatch.index, shape),
                       format_value(type, mismatch.actual),
                       format_value(expected_type, mismatch.expected));
  };
  std::string text = fmt::format("{} of {} elements differ{}; the worst error is {:g} at {}",
                                 mismatches, compared, limits, worst.error, show(worst));
  for (const Mismatch& mismatch : first) {
    text += "\n  " + show(mismatch);
  }
  return text;
}

bool can_hold(DType wide, DType narrow) {
  const bool keeps_kind =
      is_float(wide) || (!is_float(narrow) && (is_unsigned(narrow) || !is_unsigned(wide)));
  return wide == narrow || (size_of(wide) > size_of(narrow) && keeps_kind);
}

bool can_compare(DType actual, DType expected) {
  return can_hold(expected, actual) ||
         (is_float(actual) == is_float(expected) && can_hold(actual, expected));
}

Comparison compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (!can_compare(actual.type(), expected.type()) || actual.elements() != expected.elements()) {
    throw InputError(fmt::format(
        "the result is {} of shape {}, but the reference is {} of shape {}", name_of(actual.type()),
        format_shape(actual.shape()), name_of(expected.type()), format_shape(expected.shape())));
  }
  Comparison comparison{actual.type(), tolerance, expected.type()};
  comparison.add(actual.bytes(), expected.bytes());
  return comparison;
}

}  // namespace npusim::inline files
