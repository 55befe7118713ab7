// Structured rows that take masks and strides, against the address formula of the block form.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <random>

#include "isa/numbers.h"
#include "tests/values/element_reference.h"
#include "tests/values/rig.h"

namespace npusim::test {
namespace {

constexpr size_t kElements = 4096;
constexpr std::array kTypes{DType::f16, DType::f32, DType::bf16};

struct Lane {
  int repeat;
  int lane;
};

/// A seeded choice of mask, repeats and strides.
struct Blocks {
  DType type;
  int lanes = 256 / size_of(type);
  int repeats;
  std::bitset<128> mask;
  int total;
  std::string settings;
  std::array<int, 4> blk;
  std::array<int, 4> rep;

  explicit Blocks(unsigned seed) : type(kTypes[seed % kTypes.size()]) {
    std::mt19937_64 random(seed);
    repeats = static_cast<int>(1 + random() % 5);
    total = repeats * lanes;
    mask.set();
    settings = fmt::format("repeat={}", repeats);
    const auto some = static_cast<int>(1 + random() % lanes);
    if (seed % 4 == 1) {
      mask >>= 128 - some;
      settings += fmt::format(", mask={}", some);
    } else if (seed % 4 == 2) {
      const uint64_t low = seed % 8 == 2 ? 0x4444444444444444 : random() << 20 | 1U << 19;
      const uint64_t high = lanes == 64 ? 0 : random();
      mask = std::bitset<128>(high) << 64 | std::bitset<128>(low);
      settings += fmt::format(", bits=({:#x}, {:#x})", low, high);
    } else if (seed % 4 == 3) {
      total -= lanes - some;
      settings = fmt::format("total={}", total);
    }
    for (size_t i = 0; i < blk.size(); ++i) {
      const bool dense = random() % 2 == 0;
      blk[i] = dense ? 1 : static_cast<int>(i == 0 ? 2 : random() % 4);
      rep[i] = dense ? 8 : static_cast<int>(i == 0 ? 17 : random() % 20);
    }
  }

  [[nodiscard]] bool enabled(int repeat, int lane) const {
    return mask[lane] && repeat * lanes + lane < total;
  }
  [[nodiscard]] std::vector<Lane> enabled_lanes() const {
    std::vector<Lane> all;
    for (int i = 0; i < total; ++i) {
      if (mask[i % lanes]) {
        all.push_back({i / lanes, i % lanes});
      }
    }
    return all;
  }
  [[nodiscard]] size_t at(size_t operand, Lane lane) const {
    const int width = lanes / 8;
    return (lane.repeat * rep[operand] + lane.lane / width * blk[operand]) * width +
           lane.lane % width;
  }
  [[nodiscard]] std::string line(std::string_view mnemonic, std::string_view operands,
                                 size_t count) const {
    return fmt::format("{}.{} {}, {}, blk=({}), rep=({})", mnemonic, suffix_of(type), operands,
                       settings, fmt::join(blk.begin(), blk.begin() + count, ", "),
                       fmt::join(rep.begin(), rep.begin() + count, ", "));
  }
};

void for_many_blocks(const std::function<void(Blocks&, unsigned seed)>& body) {
  on_each_target([&] {
    for (unsigned seed = 0; seed < 24; ++seed) {
      Blocks blocks(seed);
      INFO("seed ", seed, ": ", blocks.settings);
      body(blocks, seed);
    }
  });
}

bool bit_at(const Values& bytes, size_t bit) { return (bytes[bit / 8] >> bit % 8 & 1) != 0; }

uint64_t apply(Opcode opcode, DType type, uint64_t a, uint64_t b) {
  return reference_element({opcode, type}, {0, a, b}).bits;
}

uint64_t tree(Opcode opcode, DType type, Values level) {
  while (level.size() > 1) {
    Values next;
    for (size_t i = 0; i < level.size(); i += 2) {
      next.push_back(i + 1 < level.size() ? apply(opcode, type, level[i], level[i + 1]) : level[i]);
    }
    level = next;
  }
  return level[0];
}

TEST_CASE("comparisons write one bit for each lane") {
  constexpr std::array kRelations{"eq", "ne", "lt", "le", "gt", "ge"};
  for_many_blocks([&](Blocks& blocks, unsigned seed) {
    const DType type = blocks.type =
        seed % 5 == 4 ? (blocks.lanes == 64 ? DType::i32 : DType::u16) : blocks.type;
    Values a = small_values(type, kElements, 1);
    a[0] = a[19] = from_double(type, NAN);
    const Values b = small_values(type, kElements, 2);
    blocks.rep[0] = 1 + seed % 2;
    for (const char* relation : kRelations) {
      for (const bool scalar : {false, true}) {
        Values expected(256, 0xa5);
        Rig rig("ascend910b");
        rig.local("d", DType::u8, expected).local("a", type, a).local("b", type, b);
        rig.run(blocks.line(fmt::format("vcmp{}_{}", scalar ? "s" : "", relation),
                            scalar ? "@d, @a, 2" : "@d, @a, @b", scalar ? 2 : 3));
        for (int repeat = 0; repeat < blocks.repeats; ++repeat) {
          std::fill_n(&expected[repeat * blocks.rep[0] * blocks.lanes / 8], blocks.lanes / 8, 0);
        }
        for (const Lane lane : blocks.enabled_lanes()) {
          const uint64_t holds =
              apply(parse_opcode(fmt::format("v{}", relation)), type, a[blocks.at(1, lane)],
                    scalar ? from_double(type, 2) : b[blocks.at(2, lane)]);
          expected[(lane.repeat * blocks.rep[0] * blocks.lanes + lane.lane) / 8] |=
              (holds != 0 ? 1 : 0) << lane.lane % 8;
        }
        CHECK(rig["d"] == expected);
      }
    }
  });
}

TEST_CASE("selection follows the bits, also those of one repeat in a register") {
  for_many_blocks([](Blocks& blocks, unsigned seed) {
    const DType type = blocks.type;
    const Values bits = random_values(DType::u8, 128, seed);
    const Values a = random_values(type, kElements, 1);
    const Values b = random_values(type, kElements, 2);
    for (const bool scalar : {false, true}) {
      blocks.rep[1] = scalar ? 1 : 0;
      Values expected = small_values(type, kElements, 3);
      Rig rig("ascend910b");
      rig.local("d", type, expected)
          .local("bits", DType::u8, bits)
          .local("a", type, a)
          .local("b", type, b);
      rig.local("cmpmask", DType::u8, {}, 16, "stack");
      rig.run(scalar ? blocks.line("vsels", "@d, @bits, @a, 7", 3)
                     : "vmove_mask @cmpmask, @bits\n" +
                           blocks.line("vsel", "@d, @cmpmask, @a, @b", 4));
      for (const Lane lane : blocks.enabled_lanes()) {
        const uint64_t other = scalar ? from_double(type, 7) : b[blocks.at(3, lane)];
        expected[blocks.at(0, lane)] =
            bit_at(bits, lane.repeat * blocks.rep[1] * blocks.lanes + lane.lane)
                ? a[blocks.at(2, lane)]
                : other;
      }
      CHECK(rig["d"] == expected);
    }
  });
}

struct Reduction {
  const char* mnemonic;
  Opcode step;
  /// Results in a repeat, or 0 for one for each pair.
  int results;
  /// The `index` setting.
  int index = 0;
  bool whole = false;
};

Values reduced(const Blocks& blocks, const Reduction& row, const Values& a, Values destination) {
  const int results = row.results == 0 ? blocks.lanes / 2 : row.results;
  const int slots = blocks.repeats * blocks.lanes;
  const int size = row.whole ? slots : blocks.lanes / results;
  const double neutral = row.step == Opcode::vadd   ? 0
                         : row.step == Opcode::vmax ? -HUGE_VAL
                                                    : HUGE_VAL;
  for (int group = 0; group < slots / size; ++group) {
    Values lanes(size, from_double(blocks.type, neutral));
    bool any = false;
    for (int i = 0; i < size; ++i) {
      const Lane lane{(group * size + i) / blocks.lanes, (group * size + i) % blocks.lanes};
      if (blocks.enabled(lane.repeat, lane.lane)) {
        lanes[i] = a[blocks.at(1, lane)];
        any = true;
      }
    }
    const size_t at = group / results * blocks.rep[0] * results + group % results;
    const uint64_t value = tree(row.step, blocks.type, lanes);
    if (any && row.index == 0) {
      destination[at] = value;
    } else if (any) {
      destination[2 * at + row.index - 1] = value;
      destination[2 * at + 2 - row.index] = std::ranges::find(lanes, value) - lanes.begin();
    }
  }
  return destination;
}

TEST_CASE("reductions round at each level of a tree of adjacent pairs") {
  using enum Opcode;
  for_many_blocks([](Blocks& blocks, unsigned seed) {
    blocks.rep[0] = 1 + seed / 4 % 2;
    std::mt19937 random(seed);
    Values fractions(97);
    std::ranges::generate(fractions,
                          [&] { return from_double(blocks.type, random() % 20000 / 99.0 - 101); });
    Values a(kElements);
    std::ranges::generate(a, [&] { return fractions[random() % fractions.size()]; });
    for (const Reduction& row : {Reduction{"vcadd", vadd, 1},
                                 {"vcadd", vadd, 1, 0, true},
                                 {"vcmax", vmax, 1, 1},
                                 {"vcmin", vmin, 1, 2},
                                 {"vcmax", vmax, 1, 0},
                                 {"vcmin", vmin, 1, 1, true},
                                 {"vcgadd", vadd, 8},
                                 {"vcgmax", vmax, 8},
                                 {"vcgmin", vmin, 8},
                                 {"vcpadd", vadd, 0}}) {
      std::string line = blocks.line(row.mnemonic, "@d, @a", 2) + (row.whole ? ", whole=1" : "");
      if (info(parse_opcode(row.mnemonic)).takes(Field::index)) {
        line += fmt::format(", index={}", row.index);
      }
      const Values before = small_values(blocks.type, 1024, 3);
      Rig rig("ascend910b");
      rig.local("d", blocks.type, before).local("a", blocks.type, a).run(line);
      CHECK_MESSAGE(rig["d"] == reduced(blocks, row, a, before), line);
    }
  });
}

TEST_CASE("a reduction keeps infinities and the first zero's sign, and a NaN in any place") {
  on_each_target([] {
    for (const DType type : kTypes) {
      const int lanes = 256 / size_of(type);
      const auto reduce = [&](std::string_view mnemonic, const Values& a, std::string_view rest) {
        Rig rig("ascend910b");
        rig.local("d", type, {0, 0, 0}).local("a", type, a);
        return rig.run(
            fmt::format("{}.{} @d, @a, repeat=3, mask=50{}", mnemonic, suffix_of(type), rest))["d"];
      };
      for (const size_t place : {0, 17, 49}) {
        Values a(size_t{3} * lanes);
        a[0] = from_double(type, -0.0);
        a[lanes + 50] = from_double(type, NAN);
        a[lanes + place] = from_double(type, HUGE_VAL);
        CHECK(reduce("vcmax", a, ", index=0") == numbers(type, {-0.0, HUGE_VAL, 0}));
        CHECK(reduce("vcadd", a, "") == numbers(type, {0, HUGE_VAL, 0}));
        a[size_t{2} * lanes + place] = from_double(type, NAN);
        CHECK(reduce("vcmin", a, ", index=0") == numbers(type, {-0.0, 0, NAN}));
      }
    }
  });
}

TEST_CASE("a float16 sum saturates at each level on a chip that saturates") {
  Values a = numbers(DType::f16, {60000, 60000, -60000, -1000});
  a.resize(128);
  for (const auto& [chip, sum] :
       {std::pair{"ascend910a", 65504.0 - 60992}, {"ascend910b", HUGE_VAL}}) {
    Rig rig(chip);
    rig.local("d", DType::f16, {0})
        .local("a", DType::f16, a)
        .run("vcadd.f16 @d, @a", {FindingKind::numeric_overflow});
    CHECK(rig["d"] == numbers(DType::f16, {sum}));
  }
}

TEST_CASE("an extreme's position is that of an enabled lane, and a NaN wins") {
  Values a(128, from_double(DType::f32, -HUGE_VAL));
  a[64 + 5] = a[64 + 9] = from_double(DType::f32, NAN);
  Rig rig("ascend910b");
  rig.local("a", DType::f32, a).run("vcmax.f32 @a, @a, repeat=2, bits=(0xff8, 0)");
  std::ranges::copy(Values{a[0], 3, a[64 + 5], 5}, a.begin());
  CHECK(rig["a"] == a);
}

TEST_CASE("vreduce packs the chosen lanes and counts them") {
  for_many_blocks([](Blocks& blocks, unsigned seed) {
    const DType type = blocks.type;
    const Values bits = random_values(DType::u8, 512, seed);
    const Values a = random_values(type, kElements, 1);
    const bool counts = blocks.settings.starts_with("total");
    blocks.rep[3] = seed % 3;
    for (int pattern = 0; pattern <= 6; ++pattern) {
      Values expected = small_values(type, 1024, 3);
      Rig rig("ascend910b");
      rig.local("d", type, expected)
          .local("a", type, a)
          .local("bits", DType::u8, bits)
          .local("n", DType::u32, {0}, 0, "stack");
      rig.run(blocks.line("vreduce", "@d, @n, @a, @bits", 4) +
              fmt::format(", pattern={}", pattern));
      uint64_t kept = 0;
      for (int i = 0; i < blocks.total; ++i) {
        const Lane lane{i / blocks.lanes, i % blocks.lanes};
        if (pattern == 0 ? bit_at(bits, counts ? i : lane.repeat * blocks.rep[3] * 256 + lane.lane)
                         : (pattern <= 2 ? i % 2 == pattern - 1 : i % 4 == pattern - 3)) {
          expected[kept++] = a[blocks.at(2, lane)];
        }
      }
      CHECK(rig["d"] == expected);
      CHECK(rig["n"] == Values{kept});
    }
  });
}

TEST_CASE("vgather reads at byte offsets, and vbcb fills blocks") {
  for_many_blocks([](Blocks& blocks, unsigned seed) {
    const DType type = blocks.type;
    const Values a = random_values(type, kElements, 1);
    Values offsets = random_values(DType::u32, 640, seed);
    for (uint64_t& offset : offsets) {
      offset = offset % (kElements - 1) * size_of(type);
    }
    const Values before = small_values(type, kElements, 3);
    Rig rig("ascend910b");
    rig.local("d", type, before).local("a", type, a).local("offsets", DType::u32, offsets);
    Values expected = before;
    for (const Lane lane : blocks.enabled_lanes()) {
      expected[blocks.at(0, lane)] =
          a[1 + offsets[lane.repeat * blocks.lanes + lane.lane] / size_of(type)];
    }
    CHECK(rig.run(blocks.line("vgather", fmt::format("@d, @a+{}, @offsets", size_of(type)),
                              3))["d"] == expected);

    expected = before;
    for (int i = 0; i < blocks.total; ++i) {
      expected[blocks.at(0, {i / blocks.lanes, i % blocks.lanes})] = a[i / (blocks.lanes / 8)];
    }
    CHECK(rig.run(blocks.line("vbcb", "@d, @a", 2))["d"] == expected);
  });
}

}  // namespace
}  // namespace npusim::test
