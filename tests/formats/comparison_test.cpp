#include "files/comparison.h"

#include <cmath>

#include "tests/formats/refusal.h"

using namespace npusim;

namespace {

template <class T>
int64_t mismatches(DType type, T actual, T expected, Tolerance tolerance = {}) {
  return compare_tensors({type, {}, &actual, nullptr}, {type, {}, &expected, nullptr}, tolerance)
      .mismatches;
}

}  // namespace

TEST_CASE("a tolerance is atol + rtol * |expected|, inclusive") {
  CHECK(mismatches(DType::f32, -9.5F, -8.0F, {.rtol = 0.125, .atol = 0.5}) == 0);
  CHECK(mismatches(DType::f32, -9.51F, -8.0F, {.rtol = 0.125, .atol = 0.5}) == 1);
  CHECK(mismatches<int64_t>(DType::i64, INT64_MAX, INT64_MAX - 1) == 1);
  CHECK(mismatches<int64_t>(DType::i64, INT64_MIN, INT64_MAX, {.atol = 1}) == 1);
  CHECK(mismatches<int8_t>(DType::i8, -1, 1, {.atol = 2}) == 0);
}

TEST_CASE("NaN equals NaN, and an infinity only itself") {
  const Tolerance loose{.rtol = 1, .atol = 1};
  CHECK(mismatches(DType::f32, NAN, -NAN) == 0);
  CHECK(mismatches(DType::f32, 0.0F, -0.0F) == 0);
  CHECK(mismatches(DType::f32, NAN, 1.0F, loose) == 1);
  CHECK(mismatches(DType::f32, 1.0F, NAN, loose) == 1);
  CHECK(mismatches(DType::f32, 1.0F, INFINITY, loose) == 1);
  CHECK(mismatches(DType::f32, -INFINITY, INFINITY, loose) == 1);
}

TEST_CASE("chunks add up to the count, the worst error and the first indices") {
  const Tensor expected(DType::i16, {100, 100});
  const Tensor actual = expected.clone();
  for (size_t row = 90; row < 100; ++row) {
    actual.as<int16_t>()[row * 100 + 7] = row == 99 ? -5 : 1;
  }
  Comparison comparison{DType::i16};
  comparison.add(actual.bytes().first(18'500), expected.bytes().first(18'500));
  comparison.add(actual.bytes().subspan(18'500), expected.bytes().subspan(18'500));
  CHECK(comparison.first.size() == Comparison::kMostListed);
  CHECK(comparison.describe(actual.shape())
            .starts_with("10 of 10000 elements differ; the worst error is 5 at [99, 7]: got -5, "
                         "expected 0\n  [90, 7]: got 1, expected 0\n"));
  CHECK_REFUSED(compare_tensors(actual, Tensor(DType::f16, {100, 100})), "reference is float16");
}
