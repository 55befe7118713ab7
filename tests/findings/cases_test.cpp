// Each file in faulty/ marks its findings as `; SEVERITY KIND: part of the message or hint`. Its
// twin in fixed/, and each file in silent/, has none.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

const std::filesystem::path kCases = "tests/findings";

std::string read(const std::filesystem::path& path) {
  std::ifstream file(path);
  REQUIRE_MESSAGE(file.good(), path.string());
  return (std::stringstream() << file.rdbuf()).str();
}

Outcome run_case(const std::string& text, int threads = 1) {
  return run_assembly(text, {}, "", {.threads = threads, .instruction_limit = 100000});
}

TEST_CASE("each faulty kernel gets exactly its findings, on any number of threads") {
  std::set<FindingKind> kinds;
  for (const auto& entry : std::filesystem::directory_iterator(kCases / "faulty")) {
    INFO(entry.path().string());
    const std::string text = read(entry.path());
    std::string expected;
    std::string words;
    std::istringstream lines(text);
    int number = 0;
    for (std::string line; ++number, std::getline(lines, line);) {
      if (const size_t mark = line.find(" ; "); mark != std::string::npos) {
        const size_t colon = line.find(": ", mark);
        expected += fmt::format("{}: {}\n", number, line.substr(mark + 3, colon - mark - 3));
        words = line.substr(colon + 2);
      }
    }
    for (const int threads : {1, 2}) {
      const Outcome outcome = run_case(text, threads);
      CHECK(outcome.summary() == expected);
      for (const Finding& finding : outcome.findings) {
        const std::string said = finding.message + " " + finding.hint;
        CHECK_MESSAGE(said.find(words) != std::string::npos, said);
        kinds.insert(finding.kind);
      }
    }
    CHECK(run_case(read(kCases / "fixed" / entry.path().filename())).summary() == "");
  }
  CHECK(kinds.size() == static_cast<size_t>(FindingKind::assertion) + 1);
}

TEST_CASE("correct kernels stay silent") {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kCases / "silent")) {
    INFO(entry.path().string());
    CHECK(run_case(read(entry.path()), 1).summary() == "");
    CHECK(run_case(read(entry.path()), 2).summary() == "");
    ++cases;
  }
  CHECK(cases >= 11);
}

TEST_CASE("a finding names both sides, and repeats are folded") {
  const Outcome outcome = run_assembly(R"(.cores 3
    .input x f16 128
    .buffer a ub 64 512
    mov r1, 0
  loop:
    copy.f16 @a+32, @x, length=1
    vadd.f16 @a+256, @a, @a, mask=32
    barrier all
    add r1, r1, 1
    blt r1, 5, loop)");
  REQUIRE(outcome.summary() == "7: error race\n");
  const Finding& race = outcome.findings[0];
  CHECK(race.count == 3 * 5);
  CHECK(race.site.core == 0);
  CHECK(race.site.mnemonic == "vadd");
  CHECK(race.site.buffer == "a");
  CHECK(race.site.begin == 32);
  CHECK(race.site.end == 64);
  CHECK(race.other.value().line == 6);
}

TEST_CASE("a run lists every finding that leaves later results meaningful") {
  const std::string text = R"(.buffer a ub 0 512
    .buffer b ub 512 65536
    vdup.f16 @a+16, 1, mask=8
    vdup.f16 @b, 1, repeat=256
    barrier v
    vdup.f16 @a+512, 1
    set_flag v, s, 0)";
  const Outcome outcome = run_assembly(text);
  CHECK(outcome.completed);
  CHECK(outcome.summary() ==
        "3: error misaligned\n4: error operand-range\n6: error out-of-bounds\n7: warning "
        "flag-misuse\n");
  CHECK(run_assembly(text, {}, "", {.strict = true, .allow = {{FindingKind::misaligned}}})
            .summary() ==
        "3: warning misaligned\n4: error operand-range\n6: error out-of-bounds\n7: error "
        "flag-misuse\n");
}

TEST_CASE("a finding that stops the run cannot be allowed") {
  const Outcome outcome =
      run_assembly("wait_flag v, s, 0", {}, "", {.allow = {{FindingKind::deadlock}}});
  CHECK(!outcome.completed);
  CHECK(outcome.summary() == "1: error deadlock\n");
}

TEST_CASE("when allowed, a branch on undefined data follows the poison") {
  const Outcome outcome = run_assembly(R"(.buffer a ub 0 32
    ld.u8 r1, @a, 0
    bne r1, 0xcd, end
    print "poison"
  end:)",
                                       {}, "", {.allow = {{FindingKind::uninitialized}}});
  CHECK(outcome.summary() == "3: warning uninitialized\n");
  CHECK(outcome.printed == "poison");
}

TEST_CASE("undefined and unwritten bytes read as poison") {
  const Outcome outcome = run_assembly(R"(.output y u8 64
    .buffer a ub 0 32
    copy.u8 @y, @a, length=1)");
  CHECK(outcome.values<uint8_t>("y") == std::vector<uint8_t>(64, 0xcd));
}

TEST_CASE("one repeat widens in place, whatever the host's vector length") {
  const Outcome outcome = run_assembly(R"(.input x u8 64
    .output y f32 64
    .buffer a ub 0 256
    copy.u8 @a, @x, length=2
    barrier all
    vconv.f16.u8 @a, @a, mask=64
    barrier all
    vconv.f32.f16 @a, @a
    barrier all
    copy.f32 @y, @a, length=8)");
  const std::vector<uint8_t> x = outcome.values<uint8_t>("x");
  CHECK(outcome.summary() == "");
  CHECK(outcome.values<float>("y") == std::vector<float>(x.begin(), x.end()));
}

TEST_CASE("float16 overflow saturates only on chips that do") {
  const std::string text = R"(.output y u16 16
    .buffer a ub 0 32
    vdup.f16 @a, 60000, mask=16
    barrier v
    vadd.f16 @a, @a, @a, mask=16
    barrier all
    copy.u16 @y, @a, length=1)";
  CHECK(run_assembly(text, {}, "ascend910a").values<uint16_t>("y")[0] == 0x7bff);
  CHECK(run_assembly(text, {}, "ascend910b").values<uint16_t>("y")[0] == 0x7c00);
}

}  // namespace
}  // namespace npusim::test
