// The watchdog, with its patience and the instruction limit scaled down alike.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <string>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

constexpr int64_t kLimit = 1'000'000;

Outcome run_loop(int cores, const std::string& body, const std::string& ending, int threads = 1) {
  const std::string text = fmt::format(R"(.cores {}
    .workspace w i32 1048576
    .buffer a ub 0 65536 zeroed
    .buffer count stack 0 8 zeroed
    special %id, block_id
    mul %at, %id, 1048576
    add %at, %at, @w
  again:
    {}
    add %i, %i, 2
    {})",
                                       cores, body, ending);
  return run_assembly(text, {}, "",
                      {.threads = threads, .instruction_limit = kLimit, .patience = kLimit});
}

constexpr const char* kVector = "vadd.i32 @a, @a, @a, repeat=16\n barrier all";
/// Its branch depends on memory, so no look ahead can tell whether it ends.
std::string until_stored(int count) {
  return fmt::format("st @count, 0, %i\n ld %n, @count, 0\n bne %n, {}, again", count);
}

TEST_CASE("an endless loop is reported long before the instruction limit") {
  for (const char* body : {kVector, "copy.i32 %at, @a, length=64\n barrier all", "core_barrier all",
                           "call f\n jump on\n f: barrier all\n ret\n on:"}) {
    for (const std::string& ending :
         {std::string("jump again"), std::string("bne %i, 101, again"), until_stored(101)}) {
      INFO(body, "\n", ending);
      const Outcome outcome = run_loop(4, body, ending);
      REQUIRE(outcome.findings.size() == 1);
      CHECK(outcome.findings[0].kind == FindingKind::limit);
      CHECK(outcome.findings[0].site.line >= 9);
      CHECK(outcome.instructions.scalar < kLimit / 2);
      const Outcome threaded = run_loop(4, body, ending, 2);
      CHECK(threaded.executions == outcome.executions);
    }
  }
}

TEST_CASE("a long loop that is sure to end runs on") {
  // 4 cores x 3,000 trips x 12 KiB of operands is over five times the patience.
  const Outcome outcome = run_loop(4, kVector, "bne %i, 6000, again");
  CHECK(outcome.summary() == "");
  CHECK(outcome.instructions.vector == 4 * 3000);
}

TEST_CASE("a long loop that keeps reaching new bytes runs on") {
  const std::string body =
      std::string(kVector) + "\n copy.i32 %at, @a, length=1\n barrier all\n add %at, %at, ";
  CHECK(run_loop(4, body + "32", until_stored(6000)).summary() == "");
  CHECK(!run_loop(4, body + "0", until_stored(6000)).completed);
}

}  // namespace
}  // namespace npusim::test
