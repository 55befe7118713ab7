#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

struct Effects {
  std::vector<uint16_t> values;
  std::set<FindingKind> findings;
  /// Summed over the vector and DMA instructions.
  int64_t conflict_cycles = 0;
  int64_t lanes_used = 0;
  int64_t bytes = 0;

  explicit Effects(const Outcome& outcome) : values(outcome.values<uint16_t>("y")) {
    for (const Finding& finding : outcome.findings) {
      findings.insert(finding.kind);
    }
    for (const InstructionTiming& instruction : outcome.timing.instructions) {
      conflict_cycles += instruction.conflict_cycles;
      lanes_used += instruction.lanes_used;
      bytes += instruction.bytes;
    }
  }
  bool operator==(const Effects&) const = default;
};

// A core remembers what it has resolved, but an instruction that runs once it resolves afresh.
TEST_CASE("a loop whose masks, lengths and addresses change does what its unrolled form does") {
  std::mt19937_64 random(22);
  const std::string head = R"(.input x f16 8192
    .output y f16 8192
    .buffer a ub 0 8192
    .buffer b ub 65536 8192
    .blocks 1
    copy.f16 @a, @x, length=256
    copy.f16 @b, @x+8192, length=256
    barrier all
    mov %state, 1
    mov %turn, 0
    )";
  const std::string tail =
      "barrier all\ncopy.f16 @y, @a, length=256\ncopy.f16 @y+8192, @b, length=256\n";
  int64_t conflict_cycles = 0;
  std::set<FindingKind> findings;
  for (int program = 0; program < 40; ++program) {
    // A register that takes one of a few multiples of `unit` in each turn.
    std::string body;
    const auto vary = [&](const char* name, int most_bits, int unit, const std::string& base) {
      body += fmt::format(
          "mul %state, %state, 6364136223846793005\nadd %state, %state, 1\nshr.u64 %{0}, %state, "
          "40\nand %{0}, %{0}, {1}\nmul %{0}, %{0}, {2}\nadd %{0}, %{0}, {3}\n",
          name, (1 << random() % (most_bits + 1)) - 1, unit, base);
    };
    for (int line = 0; line < 3; ++line) {
      const int reach = program % 8 == 0 ? 8 : 7;
      vary("to", reach, 32, random() % 2 == 0 ? "@a" : "@b");
      vary("from", reach, 32, random() % 2 == 0 ? "@a" : "@b");
      vary("mask", 7, 1, "1");
      vary("count", 2, 1, "1");
      vary("global", 8, 32, "@x");
      // The rows are evenly spaced, but for a last one that is 0 or 512 bytes further.
      vary("skew", 1, 512, "480");
      std::string rows;
      for (int row = 0; row < 32; ++row) {
        body += fmt::format("add %row{}, {}, {}\n", row, row < 16 ? "%to" : "%from",
                            row == 15 + 16 * (line % 2) ? "%skew" : std::to_string(row % 16 * 32));
        rows += fmt::format("{}%row{}", row == 0 ? "" : ", ", row);
      }
      body += std::array<std::string, 5>{
          "vmax.f16 %to, %from, @a+7168, mask=%mask, repeat=%count\n",
          "vabs.f16 %to, %from, total=%mask\n", "vcmax.f16 %to, %from, mask=%mask, repeat=%count\n",
          "copy.f16 %to, %global, length=%count\n", "vnchwconv.f16 " + rows + "\n"}[random() % 5];
      body += std::array{"barrier all\n", "barrier all\n", "barrier v\n"}[random() % 3];
    }
    constexpr int kTurns = 30;
    const auto run = [&](const std::string& middle) {
      std::vector<uint16_t> x(8192);
      std::ranges::generate(x, [n = 0]() mutable { return 0x3c00 + ++n * 37 % 1024; });
      return Effects(run_assembly(head + middle + tail, {{"x", bytes_of(x)}}, "ascend910b"));
    };
    std::string unrolled;
    for (int turn = 0; turn < kTurns; ++turn) {
      unrolled += body;
    }
    INFO(body);
    const Effects looped =
        run(fmt::format("loop:\n{}add %turn, %turn, 1\nblt %turn, {}, loop\n", body, kTurns));
    REQUIRE(looped == run(unrolled));
    conflict_cycles += looped.conflict_cycles;
    findings.insert(looped.findings.begin(), looped.findings.end());
  }
  CHECK(conflict_cycles > 0);
  CHECK(findings.contains(FindingKind::race));
}

}  // namespace
}  // namespace npusim::test
