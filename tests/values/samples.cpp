#include "tests/values/samples.h"

#include <doctest/doctest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "isa/numbers.h"
#include "sim/ops/values/targets.h"

namespace npusim::test {
namespace {

uint64_t extend(DType type, uint64_t bits) {
  const int unused = 64 - 8 * size_of(type);
  return is_float(type) || is_unsigned(type) ? bits << unused >> unused
                                             : static_cast<int64_t>(bits << unused) >> unused;
}

}  // namespace

std::vector<DType> vector_types() {
  std::vector<DType> types;
  for (int i = 0; i < static_cast<int>(DType::f64); ++i) {
    types.push_back(static_cast<DType>(i));
  }
  return types;
}

Values edge_values(DType type) {
  const uint64_t sign = uint64_t{1} << (8 * size_of(type) - 1);
  Values values;
  if (!is_float(type)) {
    for (const uint64_t bits : Values{0, 1, 2, 7, 8, 127, 255, 2049, 2051, 65519, 65520, 0x1000001,
                                      0x1010001, 0x80000000, 0x4000004000000001, sign - 1, sign}) {
      values.insert(values.end(), {extend(type, bits), extend(type, -bits)});
    }
    return values;
  }
  const uint64_t infinity = from_double(type, HUGE_VAL);
  Values magnitudes{
      0, 1, infinity - 1, infinity, infinity + 1, sign - 1, from_double(type, 0.5) - 1};
  for (const double value : {0x1p-25, 0x1p-14, 0.5, 1.0, 1.5, 2.5, 127.5, 255.5, 2049.0, 60000.0,
                             65519.0, 65520.0, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1.ffp127}) {
    magnitudes.push_back(from_double(type, value));
  }
  for (const uint64_t bits : magnitudes) {
    values.insert(values.end(), {bits, bits | sign});
  }
  return values;
}

Values random_values(DType type, size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  Values values(count);
  for (uint64_t& value : values) {
    const uint64_t bits = random();
    const int64_t shortened = static_cast<int64_t>(bits) >> (40 + random() % 24);
    if (random() % 2 == 0) {
      value = extend(type, bits);
    } else if (is_float(type)) {
      value = from_double(type, std::ldexp(shortened, -static_cast<int>(random() % 24)));
    } else {
      value = extend(type, shortened);
    }
  }
  return values;
}

Values all_values(DType type) {
  Values values(size_t{1} << (8 * size_of(type)));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = extend(type, i);
  }
  return values;
}

std::vector<std::byte> to_bytes(DType type, const Values& values) {
  const size_t size = size_of(type);
  std::vector<std::byte> bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&bytes[i * size], &values[i], size);
  }
  return bytes;
}

Values from_bytes(DType type, const std::byte* bytes, size_t count) {
  const size_t size = size_of(type);
  Values values(count);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&values[i], bytes + i * size, size);
    values[i] = extend(type, values[i]);
  }
  return values;
}

void on_each_target(const std::function<void()>& body) {
  static const HostTarget best = host_target;
  for (int target = 0; target <= static_cast<int>(best); ++target) {
    INFO("host target ", target);
    host_target = static_cast<HostTarget>(target);
    body();
  }
}

}  // namespace npusim::test
