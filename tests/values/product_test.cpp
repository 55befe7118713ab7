#include "sim/ops/matrix/product.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "isa/numbers.h"
#include "tests/values/samples.h"

namespace npusim::test {
namespace {

using matrix::kBlockBytes;
using matrix::kFractalBytes;
using matrix::kSide;

/// Random numbers, as a matrix and as fractals.
struct RandomFactor {
  RandomFactor(DType type, int64_t rows, int64_t k, std::mt19937& random)
      : band_pitch(rounded_up(k * size_of(type), kBlockBytes) * kSide),
        fractals(rounded_up(rows, kSide) / kSide * band_pitch, std::byte{0x7f}) {
    std::normal_distribution<double> normal(0, 60);
    for (int64_t i = 0; i < rows * k; ++i) {
      const uint64_t bits = from_double(type, normal(random));
      const int64_t row = i / k;
      const int64_t byte = i % k * size_of(type);
      std::memcpy(&fractals[row / kSide * band_pitch + byte / kBlockBytes * kFractalBytes +
                            row % kSide * kBlockBytes + byte % kBlockBytes],
                  &bits, size_of(type));
      values.push_back(static_cast<float>(to_double(type, bits)));
    }
    factor = {fractals.data(), factor_type(type), band_pitch, kFractalBytes};
  }

  int64_t band_pitch;
  std::vector<std::byte> fractals;
  std::vector<float> values;
  matrix::Factor factor;
};

TEST_CASE("every host sums products in ascending k, and rounds once for each") {
  std::mt19937 random(1);
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::i8, DType::u8}) {
    for (const auto [m, k, n] : {std::array<int64_t, 3>{3, 300, 40}, {270, 5, 17}}) {
      const RandomFactor left(type, m, k, random);
      const RandomFactor right(type, n, k, random);
      matrix::Product product{
          m,   k, n, left.factor, right.factor, nullptr, is_float(type) ? DType::f32 : DType::i32,
          true};
      const uint32_t start = from_double(product.type, 7);
      on_each_target([&] {
        std::vector<uint32_t> sums(product.padded_elements(), start);
        product.sums = reinterpret_cast<std::byte*>(sums.data());
        REQUIRE_FALSE(multiply(product));
        int wrong = 0;
        for (int64_t at = 0; at < product.m * product.n; ++at) {
          const auto [row, column] = std::div(at, product.n);
          double sum = 7;
          for (int64_t i = 0; i < product.k; ++i) {
            const float a = left.values[row * product.k + i];
            const float b = right.values[column * product.k + i];
            sum = is_float(type) ? std::fma(a, b, static_cast<float>(sum)) : sum + a * b;
          }
          wrong += sums[product.index_of(row, column)] !=
                           static_cast<uint32_t>(from_double(product.type, sum))
                       ? 1
                       : 0;
        }
        CHECK(wrong == 0);
      });
    }
  }
}

/// The sum `start` + a * b at row 1 and column 2, and whether it overflowed.
std::pair<double, bool> one_sum(DType factors, DType type, double start, double a, double b) {
  std::array<std::array<uint64_t, kFractalBytes / 8>, 2> fractals{};
  fractals[0][1 * kBlockBytes / 8] = from_double(factors, a);
  fractals[1][2 * kBlockBytes / 8] = from_double(factors, b);
  std::vector<uint32_t> sums(kSide * kSide);
  sums[kSide + 2] = from_double(type, start);
  const auto factor = [&](size_t side) {
    return matrix::Factor{reinterpret_cast<std::byte*>(fractals[side].data()),
                          factor_type(factors)};
  };
  const auto overflow = matrix::multiply(
      {2, 1, 3, factor(0), factor(1), reinterpret_cast<std::byte*>(sums.data()), type, true});
  CHECK(overflow.value_or(kSide + 2) == kSide + 2);
  return {to_double(type, sums[kSide + 2]), overflow.has_value()};
}

TEST_CASE("integer sums saturate, and only finite floats overflow") {
  using Result = std::pair<double, bool>;
  on_each_target([] {
    CHECK(one_sum(DType::i8, DType::i32, INT32_MAX - 5, 2, 3) == Result(INT32_MAX, true));
    CHECK(one_sum(DType::i8, DType::i32, INT32_MIN + 5, -2, 3) == Result(INT32_MIN, true));
    CHECK(one_sum(DType::u8, DType::u32, INT32_MAX, 200, 1) == Result(INT32_MAX + 200.0, false));
    CHECK(one_sum(DType::u8, DType::u32, UINT32_MAX - 5, 2, 3) == Result(UINT32_MAX, true));
    CHECK(one_sum(DType::bf16, DType::f32, 0, 1e30, 1e30) == Result(INFINITY, true));
    CHECK(one_sum(DType::f16, DType::f32, INFINITY, 1, 1) == Result(INFINITY, false));
  });
}

}  // namespace
}  // namespace npusim::test
