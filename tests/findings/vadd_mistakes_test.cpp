// The mistakes of a published vadd that splits its elements evenly among cores, and each core's
// share into tiles. Its fourth, a misspelt Python name, has no counterpart in assembly.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

Outcome add(int elements, bool keeps_core_offset) {
  return run_assembly(fmt::format(R"(.cores 2
    .input x i32 {0}
    .output z i32 {0}
    .buffer tile ub 0 256
    special %core, block_id
    mul %first, %core, {1}
    mov %done, 0
  tile:
    sub %count, {1}, %done
    min %count, %count, 64
    add %at, %done, {2}
    shl %at, %at, 2
    add %blocks, %count, 7
    shr %blocks, %blocks, 3
    add %from, @x, %at
    copy.i32 @tile, %from, length=%blocks
    barrier all
    vadd.i32 @tile, @tile, @tile, mask=%count
    barrier all
    add %to, @z, %at
    copy.i32 %to, @tile, length=%blocks
    barrier all
    add %done, %done, 64
    blt %done, {1}, tile)",
                                  elements, elements / 2, keeps_core_offset ? "%first" : "0"));
}

TEST_CASE("the even split is right when each share is whole blocks") {
  CHECK(add(256, true).summary() == "");
}

TEST_CASE("losing the core's offset leaves the second core's half unwritten") {
  const Outcome outcome = add(256, false);
  REQUIRE(outcome.summary() == "21: error unwritten-output\n");
  CHECK(outcome.findings[0].site.begin == 128 * 4);
  CHECK(outcome.findings[0].site.end == 256 * 4);
}

TEST_CASE("the last N % cores elements are dropped") {
  const Outcome outcome = add(257, true);
  REQUIRE(outcome.summary() == "21: error unwritten-output\n");
  CHECK(outcome.findings[0].site.begin == 256 * 4);
}

TEST_CASE("a share that is no multiple of 32 B spills into the next core's") {
  const Outcome outcome = add(22, true);
  REQUIRE(outcome.summary() == "21: error core-overlap\n");
  CHECK(outcome.findings[0].site.begin == 11 * 4);
  CHECK(outcome.findings[0].site.end == 16 * 4);
}

}  // namespace
}  // namespace npusim::test
