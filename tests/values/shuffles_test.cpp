// Strided copies, transposes, sorts and merges.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "isa/numbers.h"
#include "sim/ops/copies.h"
#include "tests/values/rig.h"

namespace npusim::test {
namespace {

Values transposed(const Values& a, size_t rows) {
  const size_t columns = a.size() / rows;
  Values result(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    result[i % columns * rows + i / columns] = a[i];
  }
  return result;
}

TEST_CASE("a strided copy touches only its own runs") {
  constexpr int64_t kRuns = 131;
  on_each_target([] {
    for (const int64_t size : {1, 2, 4, 8, 32, 64, 128, 200}) {
      for (const auto& [to, from] : {std::pair{1, 2}, {1, 3}, {1, 4}, {1, 8}, {2, 1}, {3, 2}}) {
        const auto bytes = [&](int64_t step, unsigned seed) {
          return to_bytes(DType::u8,
                          random_values(DType::u8, ((kRuns - 1) * step + 1) * size, seed));
        };
        const std::vector<std::byte> source = bytes(from, 1);
        std::vector<std::byte> result = bytes(to, 2);
        std::vector<std::byte> expected = result;
        for (int64_t run = 0; run < kRuns; ++run) {
          std::copy_n(&source[run * from * size], size, &expected[run * to * size]);
        }
        copy_piece(JointPiece{}.then(kRuns, {to * size, from * size}).then(size, {1, 1}), 1,
                   result.data(), source.data());
        CHECK(result == expected);
      }
    }
  });
}

TEST_CASE("matrices transpose, also in place") {
  on_each_target([] {
    const Values tile = random_values(DType::f16, 256, 1);
    CHECK(Rig("ascend310").local("a", DType::f16, tile).run("vtranspose.f16 @a, @a")["a"] ==
          transposed(tile, 16));
    for (const DType type : {DType::u8, DType::f16, DType::i32, DType::u64}) {
      for (const auto& [rows, columns] :
           {std::pair{1, 64}, {3, 32}, {96, 5}, {37, 96}, {64, 83}, {64, 128}}) {
        const Values a = random_values(type, rows * columns, 2);
        const bool flat = rows % 64 == 0 && columns % 64 == 0;
        Rig rig(flat ? "mlu270" : "ascend310p");
        rig.local("d", type, Values(a.size())).local("a", type, a);
        rig.run(fmt::format("vtranspose2d.{} @d, @a, rows={}, {}={}", suffix_of(type), rows,
                            flat ? "count" : "total", columns));
        CHECK(rig["d"] == transposed(a, rows));
      }
    }
  });
}

using BlockList = std::array<int, 16>;

std::string addresses(std::string_view buffer, const BlockList& blocks) {
  std::string text;
  for (const int block : blocks) {
    text += fmt::format("@{}+{}, ", buffer, 32 * block);
  }
  return text;
}

TEST_CASE("vnchwconv transposes any two lists of blocks") {
  on_each_target([] {
    BlockList ascending;
    BlockList descending;
    BlockList scattered;
    for (int i = 0; i < 16; ++i) {
      ascending[i] = i;
      descending[i] = 60 - 4 * i;
      scattered[i] = i * 7 % 16;
    }
    for (const DType type : {DType::i8, DType::f16, DType::u32}) {
      const int width = 32 / size_of(type);
      for (const auto& [to, from] :
           {std::pair{ascending, descending}, {scattered, ascending}, {ascending, scattered}}) {
        for (const int repeats : {1, 3}) {
          const int to_half = repeats / 2;
          const Values a = random_values(type, 80 * width, 1);
          Values expected = small_values(type, 80 * width, 2);
          Rig rig("ascend910b");
          rig.local("d", type, expected).local("a", type, a);
          rig.run(fmt::format("vnchwconv.{} {}{}repeat={}, step=(16, 1), halves=({}, {})",
                              suffix_of(type), addresses("d", to), addresses("a", from), repeats,
                              to_half, 1 - to_half));
          for (int r = repeats == 1 ? 1 : 0; r < std::max(repeats, 2); ++r) {
            for (int i = 0; i < 16; ++i) {
              for (int j = 0; j < std::min(width, 16); ++j) {
                const int row = width == 8 ? 2 * j + i / 8 : j;
                const int column = width == 32 ? 16 * to_half + i : i % width;
                expected[(to[row] + 16 * r) * width + column] =
                    a[(from[i] + r) * width + j + (width == 32 ? 16 * (1 - to_half) : 0)];
              }
            }
          }
          CHECK(rig["d"] == expected);
        }
      }
    }
  });
}

TEST_CASE("vconcat and vextract move one element of each proposal") {
  const Values a = random_values(DType::f16, 48, 1);
  Values proposals = small_values(DType::f16, 8 * a.size(), 2);
  Rig rig("ascend310");
  rig.local("p", DType::f16, proposals)
      .local("a", DType::f16, a)
      .local("back", DType::f16, Values(48));
  rig.run(
      "vconcat.f16 @p, @a, repeat=3, part=4\nbarrier v\nvextract.f16 @back, @p, repeat=3, part=4");
  for (size_t i = 0; i < a.size(); ++i) {
    proposals[8 * i + 4] = a[i];
  }
  CHECK(rig["p"] == proposals);
  CHECK(rig["back"] == a);
}

/// Sorts each run of `length` records of `width` elements by their element `score`.
Values sorted(DType type, const Values& records, size_t width, size_t score, size_t length) {
  std::vector<size_t> order(records.size() / width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair{i / length, -to_double(type, records[i * width + score])};
  });
  Values result;
  for (const size_t i : order) {
    result.insert(result.end(), &records[i * width], &records[i * width] + width);
  }
  return result;
}

TEST_CASE("proposals sort in sixteens and merge in fours") {
  on_each_target([] {
    for (const DType type : {DType::f16, DType::f32}) {
      const Values a = small_values(type, 128 * 8, 1);
      const int list = 16 * 8 * size_of(type);
      Rig rig("ascend310p");
      rig.local("a", type, a)
          .local("d", type, Values(a.size()))
          .local("n", DType::u16, Values(4), 0, "stack");
      const std::string sort =
          fmt::format("vrpsort16.{} @a, @a, repeat=8\nbarrier v\n", suffix_of(type));
      const std::string merge = fmt::format("vmrgsort4.{} @d, @n, @a, @a+{}, @a+{}, @a+{}, ",
                                            suffix_of(type), list, 2 * list, 3 * list);
      rig.run(sort + merge + "lengths=(16, 16, 16, 16), repeat=2");
      const Values lists = sorted(type, a, 8, 4, 16);
      CHECK(rig["a"] == lists);
      CHECK(rig["d"] == sorted(type, a, 8, 4, 64));

      // The one proposal of the last list comes after all that score as much, and ends the merge.
      rig.run(sort + merge + "lengths=(16, 0, 0, 1), exhaust=1");
      Values expected;
      const size_t last = 48 * 8;
      for (size_t i = 0; to_double(type, lists[i + 4]) >= to_double(type, lists[last + 4]);
           i += 8) {
        expected.insert(expected.end(), &lists[i], &lists[i + 8]);
      }
      CHECK(rig["n"] == Values{expected.size() / 8, 0, 0, 1});
      expected.insert(expected.end(), &lists[last], &lists[last + 8]);
      expected.resize(a.size());
      CHECK(rig["d"] == expected);
    }
  });
}

TEST_CASE("scores sort with their indices into records, which merge") {
  on_each_target([] {
    for (const DType type : {DType::f16, DType::f32}) {
      const Values scores = small_values(type, 64, 1);
      const Values indices = random_values(DType::u32, 64, 2);
      Values records;
      for (size_t i = 0; i < scores.size(); ++i) {
        records.insert(records.end(), {scores[i], indices[i]});
      }
      Rig rig("ascend910b");
      rig.local("a", type, scores)
          .local("i", DType::u32, indices)
          .local("r", DType::u32, {}, 128)
          .local("d", DType::u32, {}, 128);
      rig.run(fmt::format(
          "vsort32.{0} @r, @a, @i, repeat=2\nbarrier v\nvmrgsort.{0} @d, 0, @r, @r+256, "
          "0, 0, lengths=(32, 32, 0, 0)",
          suffix_of(type)));
      CHECK(rig["r"] == sorted(type, records, 2, 0, 32));
      CHECK(rig["d"] == sorted(type, records, 2, 0, 64));
    }
  });
}

TEST_CASE("a merge takes the best head each time, even of lists that are out of order") {
  Rig rig("ascend910b");
  rig.local("a", DType::f32, numbers(DType::f32, {2, 10, 9, 11, -1, 12, 0, 0}))
      .local("b", DType::f32, numbers(DType::f32, {3, 20, 2, 21, -0.0, 22, 0, 0}))
      .local("d", DType::f32, {}, 12)
      .run("vmrgsort.f32 @d, 0, 0, @a, 0, @b, lengths=(0, 3, 0, 3)");
  CHECK(rig["d"] == numbers(DType::f32, {3, 20, 2, 10, 9, 11, 2, 21, -0.0, 22, -1, 12}));
}

TEST_CASE("the first few of a sort have NaNs first, and ties in their order") {
  Values a(100, from_double(DType::f32, -5));
  a[7] = from_double(DType::f32, -0.0);
  a[3] = a[90] = 0;
  a[50] = from_double(DType::f32, NAN);
  Rig rig("bm1684x");
  rig.tensor("a", DType::f32, a)
      .tensor("d", DType::f32, Values(5))
      .tensor("i", DType::u32, Values(5));
  CHECK(rig.run("sort_values.f32 @d, @a, @i, 0, rows=100, count=5, relation=4")["i"] ==
        Values{50, 3, 7, 90, 0});
  CHECK(rig.run("sort_values.f32 @d, @a, @i, 0, rows=100, count=5, relation=2")["i"] ==
        Values{50, 0, 1, 2, 4});
}

}  // namespace
}  // namespace npusim::test
