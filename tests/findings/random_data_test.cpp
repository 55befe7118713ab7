// Random programs whose findings depend on the data: undefined bytes, and NaNs.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "isa/numbers.h"
#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

constexpr int kAreaBytes = 1024;
constexpr int kAreas = 4;
constexpr int kOutputs = 24;

/// In a line, {0} is a destination, and {1} to {3} are other areas.
struct Target {
  std::string chip;
  std::string memory;
  /// Copies {2} bytes from {1} to {0}.
  std::string copy;
  std::vector<std::string> lines;
};

const std::vector<Target> kTargets{
    {"ascend910b",
     "ub",
     "copy_pad.u8 {0}, {1}, length={2}",
     {"vcmp_lt.f16 {0}, {1}, {2}\nbarrier v\nvsel.f16 {1}, {0}, {2}, {3}",
      ("vcmps_gt.f16 {0}, {1}, 1\nbarrier v\nvand.i16 {0}, {0}, {2}, mask=8\nbarrier v\n"
       "vsels.f16 {1}, {0}, {3}, 2"),
      "vcmps_gt.f16 {0}, {1}, 1\nbarrier v\nvreduce.f16 {2}, 0, {3}, {0}",
      "vcadd.f16 {0}, {1}, mask=16, repeat=16, rep=(1, 1)", "vcgmax.f16 {0}, {1}, repeat=2",
      "vcmin.f16 {0}, {1}, mask=7, repeat=9, rep=(1, 1)", "vcpadd.f16 {0}, {1}",
      "vsort32.f16 {0}, {1}, {2}, repeat=2",
      "vmrgsort.f16 {0}, 0, {1}, {2}, {3}, {3}, lengths=(20, 9, 30, 0)",
      "vmrgsort.f16 {0}, 0, {1}, {2}, {3}, {3}, lengths=(30, 30, 0, 0), exhaust=1",
      "vtranspose.f16 {0}, {1}", "vbcb.f16 {0}, {1}", "vor.i16 {0}, {1}, {2}",
      "vshr.i16 {0}, {1}, 9", "vmul.i16 {0}, {1}, {2}", "vmax.f16 {0}, {1}, {2}",
      ("copy.f16 @w, {1}, length=2\nbarrier all\ncopy.f16 @w, {2}, length=2, atomic=1\n"
       "barrier all\ncopy.f16 {0}, @w, length=2"),
      ("copy.f16 @w, {1}, length=2\nbarrier all\ncopy.f16 @w, {2}, length=1, atomic=2\n"
       "barrier all\ncopy.f16 {0}, @w, length=2")}},
    {"mlu270",
     "nram",
     "copy.u8 {0}, {1}, count={2}",
     {"vgt.f16 {0}, {1}, {2}, count=128\nvcollect.f16 {1}, 0, {3}, {0}, count=128",
      "vcmax.f16 {0}, {1}, count=64", "vcgadd.f16 {0}, {1}, count=128",
      "vcount.f16 {0}, {1}, count=64", "vfind_first.f16 {0}, {1}, count=128",
      "vfind_last.f16 {0}, {1}, count=128", "vmul.f16 {0}, {1}, {2}, count=128, clamp=1",
      "vboth.f16 {0}, {1}, {2}, count=128", "veither.f16 {0}, {1}, {2}, count=128",
      "vpool_max.f16 {0}, {1}, 0, count=64, image=(1, 3), window=(1, 2)"}},
    {"bm1684x",
     "lmem",
     "copy.u8 {0}, {1}, shape=(1, 1, 1, {2})",
     {"vcmp_select.f16.f16 {0}, {1}, {2}, {3}, {1}, shape=(1, 1, 1, 128), relation=2",
      "vpool_sum.f16 {0}, {1}, 1, shape=(1, 1, 8, 16), window=(2, 2)",
      "vcopy_lanes.f16 {0}, {1}, shape=(1, 1, 1, 100)",
      "vmin.f16 {0}, {1}, {2}, shape=(1, 1, 2, 64)"}}};

Bytes small_numbers(std::mt19937& random) {
  std::vector<uint16_t> values(kAreas * kAreaBytes / 2);
  std::ranges::generate(
      values, [&] { return from_double(DType::f16, static_cast<int>(random() % 7) - 2); });
  return bytes_of(values);
}

TEST_CASE("an output that changes with what lay in unwritten memory is reported") {
  std::mt19937 random(5);
  std::map<std::string, int> seen;
  for (int round = 0; round < 120; ++round) {
    const Target& target = kTargets[round % 4 % kTargets.size()];
    const auto copy = [&](const std::string& to, const std::string& from, int bytes) {
      return fmt::format(fmt::runtime(target.copy), to, from, bytes) + "\nbarrier all\n";
    };
    std::string head = fmt::format(
        ".input x u8 {0}\n.input junk u8 {0}\n.workspace w u8 64\n.buffer a {1} 0 {0}\n",
        kAreas * kAreaBytes, target.memory);
    std::array<std::string, kAreas> areas;
    std::string body;
    for (int area = 0; area < kAreas; ++area) {
      areas[area] = fmt::format("@a+{}", area * kAreaBytes);
      const int defined =
          random() % 2 == 0 ? kAreaBytes : 32 + 2 * static_cast<int>(random() % 112);
      body += copy(areas[area], fmt::format("@x+{}", area * kAreaBytes), defined);
    }
    for (int count = 0; count < 2; ++count) {
      std::ranges::shuffle(areas, random);
      body += fmt::format(fmt::runtime(target.lines[random() % target.lines.size()]), areas[0],
                          areas[1], areas[2], areas[3]) +
              "\nbarrier all\n";
    }
    for (int output = 0; output < kOutputs; ++output) {
      head += fmt::format(".output y{} u8 4\n", output);
      body += copy(fmt::format("@y{}", output),
                   fmt::format("@a+{}", output % kAreas * kAreaBytes + 32 * (output / kAreas)), 4);
    }
    INFO(target.chip, "\n", body);
    const Bytes x = small_numbers(random);
    const Outcome outcome = run_assembly(head + body, {{"x", x}}, target.chip);
    REQUIRE(outcome.completed);
    std::set<std::string> reported;
    for (const Finding& finding : outcome.findings) {
      REQUIRE((finding.kind == FindingKind::uninitialized ||
               finding.kind == FindingKind::numeric_overflow));
      reported.insert(finding.site.buffer);
    }
    for (int trial = 0; trial < 3; ++trial) {
      const Outcome filled = run_assembly(head + copy("@a", "@junk", kAreas * kAreaBytes) + body,
                                          {{"x", x}, {"junk", small_numbers(random)}}, target.chip);
      for (int output = 0; output < kOutputs; ++output) {
        const std::string name = fmt::format("y{}", output);
        const bool differs = filled.tensors.at(name) != outcome.tensors.at(name);
        REQUIRE_MESSAGE((!differs || reported.contains(name)), name);
        ++seen[differs ? "differs" : reported.contains(name) ? "equal by chance" : "defined"];
      }
    }
  }
  CHECK(seen["differs"] > 500);
  CHECK(seen["defined"] > 3 * seen["differs"]);
  CHECK(seen["equal by chance"] < seen["differs"]);
}

// A run remembers what each operation made of undefined bytes. A first turn has nothing to recall.
TEST_CASE("a turn over padded rows gives the same findings and bytes after other turns as alone") {
  constexpr int kTurns = 8;
  std::mt19937 random(22);
  int undefined_outputs = 0;
  for (int round = 0; round < 120; ++round) {
    const Target& target = kTargets[round % 4 % kTargets.size()];
    const auto copy = [&](const std::string& to, const std::string& from, const auto& bytes) {
      return fmt::format(fmt::runtime(target.copy), to, from, bytes) + "\nbarrier all\n";
    };
    std::string head =
        fmt::format(".blocks 1\n.input x u8 {}\n.workspace w u8 64\n.buffer a {} 0 {}\n",
                    kAreas * kAreaBytes, target.memory, kAreas * kAreaBytes);
    std::string body =
        fmt::format("forget @a, {}\nmul %x, %turn, 64\nadd %x, %x, @x\n", kAreas * kAreaBytes);
    std::array<std::string, kAreas> areas;
    for (int area = 0; area < kAreas; ++area) {
      areas[area] = fmt::format("@a+{}", area * kAreaBytes);
      // The data changes in each turn, and the length of some areas' rows does so too.
      body += fmt::format("and %bytes, %turn, {}\nmul %bytes, %bytes, -2\nadd %bytes, %bytes, {}\n",
                          random() % 4, random() % 3 == 0 ? 64 : 8 + 2 * (random() % 28));
      for (int row = 0; row < 4; ++row) {
        body += fmt::format("add %row, %x, {}\n", area * 256 + row * 64) +
                copy(fmt::format("@a+{}", area * kAreaBytes + row * 64), "%row", "%bytes");
      }
    }
    for (int count = 0; count < 3; ++count) {
      std::ranges::shuffle(areas, random);
      const std::string masked = "vabs.f16 {0}, {1}, mask=20, repeat=3, rep=(2, 2)";
      body += fmt::format(fmt::runtime(target.memory == "ub" && random() % 4 == 0
                                           ? masked
                                           : target.lines[random() % target.lines.size()]),
                          areas[0], areas[1], areas[2], areas[3]) +
              "\nbarrier all\n";
    }
    body += fmt::format("add %turn, %turn, 1\nblt %turn, {}, loop\n", kTurns);
    for (int output = 0; output < kOutputs; ++output) {
      head += fmt::format(".output y{} u8 32\n", output);
      body += copy(fmt::format("@y{}", output),
                   fmt::format("@a+{}", output % kAreas * kAreaBytes + 32 * (output / kAreas)), 32);
    }
    INFO(target.chip, "\n", body);
    const Bytes x = small_numbers(random);
    const auto run_from = [&](int turn) {
      const Outcome outcome = run_assembly(
          fmt::format("{}mov %turn, {}\nloop:\n{}", head, turn, body), {{"x", x}}, target.chip);
      REQUIRE(outcome.completed);
      std::vector<std::string> messages;
      for (const Finding& finding : outcome.findings) {
        if (finding.kind == FindingKind::uninitialized) {
          messages.push_back(finding.message);
        }
      }
      return std::pair(messages, outcome.tensors);
    };
    const auto alone = run_from(kTurns - 1);
    REQUIRE(run_from(0) == alone);
    undefined_outputs += static_cast<int>(alone.first.size());
  }
  CHECK(undefined_outputs > 500);
}

/// A value, and the lines that made the NaNs or infinities that it still is.
struct Tracked {
  float value;
  std::set<int> makers{};
};

TEST_CASE("a NaN or an infinity in an output is traced to a line that made it") {
  constexpr int kLanes = 2;
  using Function = float (*)(float, float);
  const std::vector<std::pair<const char*, Function>> rows{
      {"vdiv", [](float a, float b) { return a / b; }},
      {"vdiv", [](float a, float b) { return a / b; }},
      {"vsub", [](float a, float b) { return a - b; }},
      {"vmul", [](float a, float b) { return a * b; }},
      {"vmin", [](float a, float b) { return std::isnan(b) || b < a ? b : a; }}};
  std::mt19937 random(9);
  std::map<bool, int> seen;
  for (int round = 0; round < 300; ++round) {
    std::vector<float> x(kAreas * 8);
    std::ranges::generate(x, [&] { return static_cast<float>(random() % 4) - 1; });
    // One round in four has a NaN of its own, which is no finding.
    x[0] = round % 4 == 0 ? NAN : x[0];
    std::vector<Tracked> values;
    std::ranges::transform(x, std::back_inserter(values),
                           [](float value) { return Tracked{value}; });
    std::string text =
        ".input x f32 32\n.output y f32 8\n.buffer a ub 0 128\ncopy.f32 @a, @x, length=4\nbarrier "
        "all\n";
    size_t to = 0;
    for (int line = 6; line < 16; line += 2) {
      const auto& [mnemonic, function] = rows[random() % rows.size()];
      to = random() % kAreas;
      const size_t a = random() % kAreas;
      const size_t b = random() % kAreas;
      text += fmt::format("{}.f32 @a+{}, @a+{}, @a+{}, mask={}\nbarrier all\n", mnemonic, 32 * to,
                          32 * a, 32 * b, kLanes);
      for (int lane = 0; lane < kLanes; ++lane) {
        const Tracked& left = values[8 * a + lane];
        const Tracked& right = values[8 * b + lane];
        Tracked result{function(left.value, right.value)};
        if (!std::isfinite(result.value)) {
          result.makers = left.makers;
          result.makers.insert(right.makers.begin(), right.makers.end());
          if (std::isfinite(left.value) && std::isfinite(right.value)) {
            result.makers = {line};
          }
        }
        values[8 * to + lane] = result;
      }
    }
    // An integer shows nothing of them.
    if (round % 3 == 0) {
      text += fmt::format("vconv.i32.f32 @a+{0}, @a+{0}, mask=8\nbarrier all\n", 32 * to);
    }
    text += fmt::format("copy.f32 @y, @a+{}, length=1\n", 32 * to);
    INFO(text, fmt::format("{}", fmt::join(x, " ")));
    std::set<int> makers = values[8 * to].makers;
    makers.insert(values[8 * to + 1].makers.begin(), values[8 * to + 1].makers.end());
    const Outcome outcome = run_assembly(text, {{"x", bytes_of(x)}});
    REQUIRE(outcome.findings.empty() == makers.empty());
    for (const Finding& finding : outcome.findings) {
      REQUIRE(finding.kind == FindingKind::not_a_number);
      REQUIRE(makers.contains(static_cast<int>(finding.site.line)));
    }
    ++seen[makers.empty()];
  }
  CHECK(seen[true] > 50);
  CHECK(seen[false] > 50);
}

}  // namespace
}  // namespace npusim::test
