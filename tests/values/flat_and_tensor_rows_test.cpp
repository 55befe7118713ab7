// Structured rows of the flat and tensor forms.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "isa/numbers.h"
#include "tests/values/rig.h"

namespace npusim::test {
namespace {

using Dimensions = std::array<int, 4>;
constexpr std::array kFlatTypes{DType::f16, DType::f32};

std::vector<double> reals(DType type, const Values& values) {
  std::vector<double> result(values.size());
  std::ranges::transform(values, result.begin(),
                         [&](uint64_t bits) { return to_double(type, bits); });
  return result;
}

TEST_CASE("flat reductions, searches and compaction") {
  on_each_target([] {
    for (const DType type : kFlatTypes) {
      Values a = small_values(type, 320, 1);
      std::fill_n(a.begin(), 11, 0);
      std::fill_n(a.rbegin(), 70, 0);
      a[11] = a[249] = from_double(type, 1);
      const Values b = random_values(type, 320, 2);
      const std::vector<double> x = reals(type, a);
      Rig rig("mlu270");
      rig.local("d", type, Values(320, 7))
          .local("a", type, a)
          .local("b", type, b)
          .local("n", DType::u32, {7}, 0, "stack");
      const auto run = [&](std::string_view mnemonic, std::string_view operands,
                           int count = 320) -> Rig& {
        return rig.run(
            fmt::format("{}.{} {}, count={}", mnemonic, suffix_of(type), operands, count));
      };
      const auto padded = [](Values values) { return values.resize(320, 7), values; };
      const auto extreme = [&](auto at) {
        return padded({from_double(type, *at), static_cast<uint64_t>(at - x.begin())});
      };
      CHECK(run("vcadd", "@d, @a")["d"] ==
            padded({from_double(type, std::reduce(x.begin(), x.end()))}));
      CHECK(run("vcmax", "@d, @a")["d"] == extreme(std::ranges::max_element(x)));
      CHECK(run("vcmin", "@d, @a")["d"] == extreme(std::ranges::min_element(x)));

      std::vector<double> sums(320);
      Values kept;
      for (size_t i = 0; i < x.size(); ++i) {
        sums[i - i % (128 / size_of(type))] += x[i];
        if (x[i] != 0) {
          kept.push_back(b[i]);
        }
      }
      CHECK(run("vcgadd", "@d, @a")["d"] == numbers(type, sums));
      CHECK(run("vcollect", "@d, @n, @b, @a")["d"] == padded(kept));
      CHECK(rig["n"] == Values{kept.size()});
      CHECK(run("vcollect", "@d, @n, @b, @a+" + std::to_string(256 * size_of(type)), 64)["n"] ==
            Values{0});
      CHECK(run("vcount", "@n, @a")["n"] == Values{kept.size()});
      CHECK(run("vfind_first", "@n, @a")["n"] == Values{11});
      CHECK(run("vfind_last", "@n, @a")["n"] == Values{249});
      CHECK(run("vfind_first", "@n, @a+" + std::to_string(256 * size_of(type)), 64)["n"] ==
            Values{0xffffffff});
    }
  });
}

TEST_CASE("an atomic add returns the old values") {
  Rig rig("mlu270");
  rig.tensor("g", DType::i32, {1, 2, 3, 4})
      .local("a", DType::i32, {10, 20, 30})
      .local("d", DType::i32, {0, 0});
  rig.run("atomic_add.i32 @a, @g+4, @a, count=3\natomic_adds.i32 @d, @g, 100, count=2");
  CHECK(rig["a"] == Values{2, 3, 4});
  CHECK(rig["d"] == Values{1, 12});
  CHECK(rig["g"] == Values{101, 112, 23, 34});
}

struct Pool {
  std::string_view kind;
  std::array<int, 2> window;
  std::array<int, 2> step{1, 1};
  std::array<int, 2> dilation{1, 1};
  std::array<int, 4> border{};

  [[nodiscard]] int outputs(int pixels, size_t axis) const {
    return (pixels + border[2 * axis] + border[2 * axis + 1] - (window[axis] - 1) * dilation[axis] -
            1) /
               step[axis] +
           1;
  }
  [[nodiscard]] std::string line(DType type, std::string_view operands) const {
    return fmt::format("vpool_{}.{} {}, 0.5, window=({}), step=({}), dilation=({}), border=({})",
                       kind, suffix_of(type), operands, fmt::join(window, ", "),
                       fmt::join(step, ", "), fmt::join(dilation, ", "), fmt::join(border, ", "));
  }
  /// Of an (n, h, w, c) array.
  [[nodiscard]] std::vector<double> of(const std::vector<double>& a,
                                       const Dimensions& shape) const {
    const auto [n, h, w, c] = shape;
    const int rows = outputs(h, 0);
    const int columns = outputs(w, 1);
    std::vector<double> results;
    for (int i = 0; i < n * rows * columns * c; ++i) {
      std::vector<double> seen;
      for (int k = 0; k < window[0] * window[1]; ++k) {
        const int y = i / c / columns % rows * step[0] + k / window[1] * dilation[0] - border[0];
        const int x = i / c % columns * step[1] + k % window[1] * dilation[1] - border[2];
        const bool inside = y >= 0 && y < h && x >= 0 && x < w;
        seen.push_back(inside          ? a[((i / c / columns / rows * h + y) * w + x) * c + i % c]
                       : kind == "sum" ? 0
                                       : 0.5);
      }
      results.push_back(kind == "sum"   ? std::reduce(seen.begin(), seen.end()) * 0.5
                        : kind == "max" ? std::ranges::max(seen)
                                        : std::ranges::min(seen));
    }
    return results;
  }
};

/// Loads tensors into lanes, runs a line that writes `@d`, and stores that.
class LaneRig {
 public:
  LaneRig& in(const std::string& name, DType type, const Dimensions& shape, const Values& values,
              int lane = 0) {
    rig_.tensor("g" + name, type, values).local(name, DType::u8, {}, 8192);
    code_ += fmt::format("copy.{} @{}+{}, @g{}, shape=({})\n", suffix_of(type), name, lane * kLane,
                         name, fmt::join(shape, ", "));
    return *this;
  }
  Values out(const std::string& line, DType type, const Dimensions& shape, int lane = 0) const {
    Rig rig = rig_;
    rig.tensor("result", type, Values(shape[0] * shape[1] * shape[2] * shape[3]))
        .local("d", DType::u8, {}, 8192);
    return rig.run(fmt::format("{}{}\ncopy.{} @result, @d+{}, shape=({})", code_, line,
                               suffix_of(type), lane * kLane, fmt::join(shape, ", ")))["result"];
  }

  static constexpr int kLane = 262144;

 private:
  Rig rig_{"bm1684x"};
  std::string code_;
};

TEST_CASE("pooling in both forms") {
  for (const DType type : kFlatTypes) {
    for (const Pool& pool : {Pool{"sum", {1, 7}},
                             {"sum", {3, 2}, {2, 1}, {1, 2}, {1, 0, 2, 1}},
                             {"max", {2, 2}, {2, 2}, {1, 1}, {1, 1, 0, 1}},
                             {"min", {5, 1}, {1, 3}},
                             {"sum", {5, 7}},
                             {"max", {1, 1}, {2, 2}}}) {
      const Values image = small_values(type, 5 * 7 * 64, 1);
      const Values expected = numbers(type, pool.of(reals(type, image), {1, 5, 7, 64}));
      Rig rig("mlu270");
      rig.local("a", type, image).local("d", type, Values(expected.size()));
      CHECK(rig.run(pool.line(type, "@d, @a") + ", count=64, image=(5, 7)")["d"] == expected);

      for (const int channels : {1, 70}) {
        const Values a = small_values(type, 2 * channels * 5 * 7, 2);
        CHECK(LaneRig()
                  .in("a", type, {2, channels, 5, 7}, a)
                  .out(pool.line(type, "@d, @a") + fmt::format(", shape=(2, {}, 5, 7)", channels),
                       type, {2, channels, pool.outputs(5, 0), pool.outputs(7, 1)}) ==
              numbers(type, pool.of(reals(type, a), {2 * channels, 5, 7, 1})));
      }
    }
  }
}

TEST_CASE("copies, transposes, broadcasts and sequences across lanes") {
  const Values a = random_values(DType::f32, 2 * 70 * 3 * 9, 1);
  LaneRig rig;
  rig.in("a", DType::f32, {2, 70, 3, 9}, a, 60);
  const std::string operands = fmt::format("@d+{}, @a+{}", 5 * LaneRig::kLane, 60 * LaneRig::kLane);
  CHECK(rig.out("vcopy_lanes.f32 " + operands + ", shape=(2, 70, 3, 9)", DType::f32, {2, 70, 3, 9},
                5) == a);

  Values expected(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    expected[((i / 1890 * 9 + i % 9) * 3 + i / 9 % 3) * 70 + i / 27 % 70] = a[i];
  }
  CHECK(rig.out("vtranspose_lanes.f32 " + operands + ", shape=(2, 9, 3, 70)", DType::f32,
                {2, 9, 3, 70}, 5) == expected);

  expected.resize(59 * 27);
  Values sequence(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = a[i % 27];
    sequence[i] = 20 - 3 * (i % 27);
  }
  CHECK(rig.out("vbroadcast_lanes.f32 " + operands + ", shape=(1, 59, 3, 9)", DType::f32,
                {1, 59, 3, 9}, 5) == expected);
  CHECK(rig.out("vsequence.i32 @d, 20, -3, shape=(1, 59, 1, 27)", DType::i32, {1, 59, 1, 27}) ==
        sequence);
}

TEST_CASE("vcmp_select takes tensors, values and one value for each channel") {
  constexpr Dimensions kShape{2, 66, 1, 21};
  constexpr size_t kCount = 2 * 66 * 21;
  const Values a = small_values(DType::f16, kCount, 1);
  const Values b = small_values(DType::f16, kCount, 2);
  const Values c = random_values(DType::i32, kCount, 3);
  const Values e = random_values(DType::i32, kCount, 4);
  LaneRig rig;
  rig.in("a", DType::f16, kShape, a)
      .in("b", DType::f16, kShape, b)
      .in("c", DType::i32, kShape, c)
      .in("e", DType::i32, kShape, e);
  Values of_tensors;
  Values of_others;
  for (size_t i = 0; i < kCount; ++i) {
    of_tensors.push_back(to_double(DType::f16, a[i]) > to_double(DType::f16, b[i]) ? c[i] : e[i]);
    // A compact tensor has channel 64 right after channel 0 in lane 0.
    const size_t channel = i / 21 % 66;
    of_others.push_back(a[i] == 0x4000 ? 77 : e[channel % 64 * 21 + channel / 64]);
  }
  on_each_target([&] {
    CHECK(rig.out("vcmp_select.i32.f16 @d, @a, @b, @c, @e, shape=(2, 66, 1, 21), relation=4",
                  DType::i32, kShape) == of_tensors);
    CHECK(
        rig.out(
            "vcmp_select.i32.f16 @d, @a, 0x4000, 77, @e, shape=(2, 66, 1, 21), kinds=(0, 1, 1, 2)",
            DType::i32, kShape) == of_others);
  });
}

TEST_CASE("rows are gathered and scattered by index") {
  constexpr int kChannels = 66;
  for (const int width : {1, 5}) {
    const Values table = random_values(DType::f16, kChannels * 9 * width, 1);
    Values indices = random_values(DType::u32, kChannels * 6, 2);
    Values gathered;
    for (size_t i = 0; i < indices.size(); ++i) {
      // Descending, then past the table's end by equal steps, then at random.
      indices[i] = i < 6 ? 8 - i : i < 12 ? i : indices[i] % 11;
      for (int w = 0; w < width; ++w) {
        gathered.push_back(indices[i] < 9 ? table[(i / 6 * 9 + indices[i]) * width + w] : 0x4200);
      }
    }
    LaneRig rig;
    rig.in("a", DType::f16, {1, kChannels, 9, width}, table)
        .in("i", DType::u32, {1, kChannels, 6, 1}, indices);
    for (const char* operands : {"@d, @ga, @i", "@d, @a, @gi"}) {
      CHECK(rig.out(
                fmt::format("gather_rows.f16 {}, 3, shape=(1, 66, 6, {}), rows=9", operands, width),
                DType::f16, {1, kChannels, 6, width}) == gathered);
    }

    Values scattered(kChannels * 12 * width);
    for (size_t i = 0; i < gathered.size(); ++i) {
      scattered[(i / width / 6 * 12 + indices[i / width]) * width + i % width] = gathered[i];
    }
    rig.in("rows", DType::f16, {1, kChannels, 6, width}, gathered);
    CHECK(rig.out(fmt::format("vdup.f16 @d, 0, shape=(1, 66, 12, {0})\nscatter_rows.f16 @d, "
                              "@grows, @i, shape=(1, 66, 12, {0}), rows=6",
                              width),
                  DType::f16, {1, kChannels, 12, width}) == scattered);
  }
}

}  // namespace
}  // namespace npusim::test
