// Each addressing form against its definition, element by element.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <random>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

using Four = std::array<int, 4>;

std::mt19937_64 random_bits(1);
int pick(int choices) { return static_cast<int>(random_bits() % choices); }

template <class T>
std::vector<T> counting(size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{1});
  return values;
}

template <class Visit>
void for_each_index(const Four& shape, Visit visit) {
  for (int i = 0; i < shape[0] * shape[1] * shape[2] * shape[3]; ++i) {
    visit(Four{i / (shape[1] * shape[2] * shape[3]), i / (shape[2] * shape[3]) % shape[1],
               i / shape[3] % shape[2], i % shape[3]},
          i);
  }
}

TEST_CASE("block form: lane l of repeat r is at 32 * (r * rep + l / E * blk) + size * (l % E)") {
  for (int trial = 0; trial < 150; ++trial) {
    const int repeats = 1 + pick(3);
    const std::array blk{1 + pick(3), pick(4)};
    const std::array rep{8 * blk[0] + pick(3), pick(9)};
    const int kind = pick(3);
    const int count = 1 + pick(kind == 0 ? 64 : 64 * repeats);
    const uint64_t bits = kind == 0   ? ~uint64_t{0} >> (64 - count)
                          : kind == 1 ? ~uint64_t{0}
                                      : random_bits();
    const std::string lanes = kind == 1 ? fmt::format("total={}", count)
                                        : fmt::format("repeat={}, ", repeats) +
                                              (kind == 0 ? fmt::format("mask={}", count)
                                                         : fmt::format("bits=({:#x}, 0)", bits));
    const std::string text = fmt::format(R"(.input x i16 2048
      .output y f32 1024
      .buffer a ub 0 4096
      .buffer b ub 4096 4096 zeroed
      copy.i16 @a, @x, length=128
      barrier all
      vconv.f32.i16 @b, @a, {}, blk=({}), rep=({})
      barrier all
      copy.f32 @y, @b, length=128)",
                                         lanes, fmt::join(blk, ", "), fmt::join(rep, ", "));
    INFO(text);
    const auto x = counting<int16_t>(2048);
    std::vector<float> expected(1024);
    for (int i = 0; i < (kind == 1 ? count : 64 * repeats); ++i) {
      const int repeat = i / 64;
      const int lane = i % 64;
      if (((bits >> lane) & 1) != 0) {
        expected[8 * (repeat * rep[0] + lane / 8 * blk[0]) + lane % 8] =
            x[16 * (repeat * rep[1] + lane / 16 * blk[1]) + lane % 16];
      }
    }
    const Outcome outcome = run_assembly(text, {{"x", bytes_of(x)}});
    REQUIRE(outcome.summary() == "");
    REQUIRE(outcome.values<float>("y") == expected);
  }
}

TEST_CASE("block form: repeats accumulate in order through a repeat stride of 0") {
  const Outcome outcome = run_assembly(R"(.input x i32 256
    .output y i32 8
    .buffer a ub 0 1024
    .buffer sum ub 1024 256 zeroed
    copy.i32 @a, @x, length=32
    barrier all
    vadd.i32 @sum, @a, @sum, mask=8, repeat=4, rep=(0, 8, 0)
    barrier all
    copy.i32 @y, @sum, length=1)",
                                       {{"x", bytes_of(counting<int32_t>(256))}});
  CHECK(outcome.values<int32_t>("y")[2] == 3 + 67 + 131 + 195);
  CHECK(outcome.summary() == "");
}

TEST_CASE("a padded load pads each burst, and a padded store writes exact bytes") {
  const Outcome outcome = run_assembly(R"(.input x i16 10
    .output y i16 12
    .buffer a ub 0 96
    copy_pad.i16 @a, @x, bursts=2, length=6, gap=(1, 4), pad=(1, 2), pad_value=-1
    barrier all
    copy_pad.i16 @y, @a, bursts=2, length=12, gap=(0, 1))",
                                       {{"x", bytes_of(counting<int16_t>(10))}});
  CHECK(outcome.values<int16_t>("y") ==
        std::vector<int16_t>{-1, 1, 2, 3, -1, -1, -1, 6, 7, 8, -1, -1});
  CHECK(outcome.summary() == "");
}

TEST_CASE("flat form: the last source cycles, and bursts follow their pitches") {
  const Outcome outcome = run_assembly(R"(.chip mlu270
    .input x f32 128
    .output y f32 6
    .buffer a nram 0 512
    copy.f32 @a, @x, count=128
    barrier all
    vsub.f32 @a+128, @a+128, @a, count=96, cycle=32
    barrier all
    copy.f32 @y, @a+384, count=2, bursts=3, pitch=(8, -128))",
                                       {{"x", bytes_of(counting<float>(128))}});
  CHECK(outcome.values<float>("y") == std::vector<float>{96, 96, 64, 64, 32, 32});
  CHECK(outcome.summary() == "");
}

TEST_CASE("tensor form: element (n, c, h, w) is in lane (s + c) % 64, row (s + c) / 64") {
  constexpr int kLaneFloats = 1024;
  for (int trial = 0; trial < 40; ++trial) {
    const Four shape{1 + pick(2), 1 + pick(140), 1 + pick(3), 1 + pick(9)};
    const int lane = pick(2) == 0 ? 0 : pick(64);
    const int swap = pick(3);
    const int elements = shape[0] * shape[1] * shape[2] * shape[3];
    // The last copy takes the lanes as they are, to see where the first one put things.
    const std::string text = fmt::format(R"(.chip bm1684x
      .input x i32 {0}
      .output y i32 64x{1}
      .buffer a lmem 0 {2} zeroed
      copy.i32 @a+{3}, @x, shape=({4}), swap={5}
      copy.i32 @y, @a, shape=(1, 64, 1, {1}))",
                                         elements, kLaneFloats, 4 * kLaneFloats, lane * 262144,
                                         fmt::join(shape, ", "), swap);
    INFO(text);
    const size_t other_axis = swap == 0 ? 1 : swap == 1 ? 0 : 3;
    Four source = shape;
    std::swap(source[1], source[other_axis]);
    const int channel_stride = (shape[2] * shape[3] + 15) / 16 * 16;
    const int batch_stride = (lane + shape[1] + 63) / 64 * channel_stride;
    std::vector<int32_t> expected(size_t{64} * kLaneFloats);
    for_each_index(shape, [&](Four at, int) {
      const int place = (lane + at[1]) % 64 * kLaneFloats + at[0] * batch_stride +
                        (lane + at[1]) / 64 * channel_stride + at[2] * shape[3] + at[3];
      std::swap(at[1], at[other_axis]);
      expected[place] = 1 + ((at[0] * source[1] + at[1]) * source[2] + at[2]) * source[3] + at[3];
    });
    const Outcome outcome = run_assembly(text, {{"x", bytes_of(counting<int32_t>(elements))}});
    REQUIRE(outcome.summary() == "");
    REQUIRE(outcome.values<int32_t>("y") == expected);
  }
}

TEST_CASE("an instruction behind an early wait keeps the operands that it was issued with") {
  const Outcome outcome = run_assembly(R"(.input x i32 16
    .output y i32 8
    .buffer a ub 0 64
    wait_flag mte2, mte3, 0
    mov r1, @a+32
    copy.i32 @y, r1, length=1
    mov r1, @a
    copy.i32 r1, @x, length=2
    set_flag mte2, mte3, 0)",
                                       {{"x", bytes_of(counting<int32_t>(16))}});
  CHECK(outcome.values<int32_t>("y")[0] == 9);
  CHECK(outcome.summary() == "");
}

TEST_CASE("atomic adds from every core sum up, in one order on any number of threads") {
  const std::string text = R"(.cores 48
    .input x f32 8
    .output y f32 8 zeroed
    .buffer a ub 0 32
    copy.f32 @a, @x, length=1
    barrier all
    copy.f32 @y, @a, length=1, atomic=1)";
  for (const int threads : {1, 2}) {
    CHECK(run_assembly(text, {{"x", bytes_of(counting<float>(8))}}, "", {.threads = threads})
              .values<float>("y")[7] == 48 * 8);
  }
}

}  // namespace
}  // namespace npusim::test
