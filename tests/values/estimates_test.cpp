// Ascend's reciprocal and inverse square root.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "isa/numbers.h"
#include "tests/values/rig.h"

namespace npusim::test {
namespace {

Values estimates(const std::string& row, DType type, const std::vector<double>& arguments,
                 bool is_exact = false) {
  Rig rig("ascend910b");
  rig.chip.estimates_reciprocals = !is_exact;
  rig.local("a", type, numbers(type, arguments));
  return rig.run(row + " @a, @a, total=" + std::to_string(arguments.size()))["a"];
}

TEST_CASE("estimates give the examples of the vendor's reference") {
  constexpr DType kHalf = DType::f16;
  CHECK(estimates("vrec.f16", kHalf, {-7.152, -7.24, 1.771, -1.339, 4.473}) ==
        numbers(kHalf, {-0.1396, -0.1382, 0.5645, -0.748, 0.2231}));
  CHECK(estimates("vrsqrt.f16", kHalf, {0.8335, 2.2, 2.672, 2.312, 5.36}) ==
        numbers(kHalf, {1.094, 0.676, 0.6113, 0.6562, 0.4316}));
}

TEST_CASE("estimates err by about 3e-3, unless the chip is set to be exact") {
  std::vector<double> arguments;
  for (int step = 0; step < 3 * 8192; ++step) {
    arguments.push_back(1 + step / 8192.0);
  }
  const auto worst_error = [&](const std::string& row, double power, bool is_exact) {
    const Values results = estimates(row, DType::f32, arguments, is_exact);
    double worst = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      worst = std::max(
          worst, std::abs(to_double(DType::f32, results[i]) * std::pow(arguments[i], power) - 1));
    }
    return worst;
  };
  CHECK(std::abs(worst_error("vrec.f32", 1, false) - 2.8e-3) < 1e-4);
  CHECK(std::abs(worst_error("vrsqrt.f32", 0.5, false) - 3.2e-3) < 1e-4);
  CHECK(worst_error("vrec.f32", 1, true) < 2e-7);
  CHECK(worst_error("vrsqrt.f32", 0.5, true) < 2e-7);
  for (const char* row : {"vrec.f32", "vrsqrt.f32"}) {
    CHECK(estimates(row, DType::f32, {0, HUGE_VAL}) == numbers(DType::f32, {HUGE_VAL, 0}));
  }
}

TEST_CASE("an estimate that is not refined gets a note at its line") {
  Rig rig("ascend910b");
  rig.local("a", DType::f32, numbers(DType::f32, {3}));
  const std::vector<std::string> notes = rig.attempt("vrsqrt.f32 @a, @a, mask=1").notes;
  REQUIRE(notes.size() == 1);
  CHECK(notes[0].find(": `vrsqrt` is only an estimate") == notes[0].find(".s:") + 4);
  CHECK(rig.attempt("vrsqrt.f32 @a, @a, mask=1, refined=1").notes.empty());
  rig.chip.estimates_reciprocals = false;
  CHECK(rig.attempt("vrsqrt.f32 @a, @a, mask=1").notes.empty());
}

}  // namespace
}  // namespace npusim::test
