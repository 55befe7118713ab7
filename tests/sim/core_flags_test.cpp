// Mixed launches on the 910B. The cube core's work here is a copy through L1.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <numeric>

#include "isa/assembly/assembly.h"
#include "isa/builder/builder.h"
#include "isa/chip/timing.h"
#include "isa/edit/entries.h"
#include "tests/formats/refusal.h"
#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

constexpr int kTileElements = 128;

/// The cube core passes tiles of x through one slot of a workspace, and each vector core adds 1 to
/// half of each.
std::string relay(int blocks, int tiles, int cores = 0) {
  return fmt::format(R"(.kinds cube=1, vector=2
.blocks {0}
.cores {2}
.input x i32 {3}
.output y i32 {3}
.workspace w i32 {4}
.buffer staged l1 0 512
.buffer half ub 0 256
entry cube
  special %block, block_id
  mul %x, %block, {1}
  add %x, %x, @x
  add %end, %x, {1}
  mul %w, %block, 512
  add %w, %w, @w
produce:
  copy.i32 @staged, %x, length=16
  barrier all
  wait_core_flag 1 ; slot free
  copy.i32 %w, @staged, length=16
  set_core_flag mte3, 2, 0 ; slot full
  barrier all
  add %x, %x, 512
  blt %x, %end, produce
  wait_core_flag 1 ; last
entry vector
  special %block, block_id
  special %half, sub_block_id
  mul %half, %half, 256
  mul %y, %block, {1}
  add %y, %y, @y
  add %end, %y, {1}
  add %y, %y, %half
  mul %w, %block, 512
  add %w, %w, @w
  add %w, %w, %half
  set_core_flag mte2, 2, 1 ; first
consume:
  wait_core_flag 0 ; slot full
  copy.i32 @half, %w, length=8
  set_core_flag mte2, 2, 1 ; slot free
  barrier all
  vadds.i32 @half, @half, 1
  barrier all
  copy.i32 %y, @half, length=8
  barrier all
  add %y, %y, 512
  blt %y, %end, consume
)",
                     blocks, 512 * tiles, cores == 0 ? blocks : cores,
                     blocks * tiles * kTileElements, blocks * kTileElements);
}

std::string edited(const std::string& text, const std::string& from, const std::string& to) {
  REQUIRE(text.find(from) != std::string::npos);
  return boost::replace_first_copy(text, from, to);
}

std::vector<int32_t> counting(int count, int from = 0) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), from);
  return values;
}

const Finding& first_of(const Outcome& outcome, FindingKind kind) {
  INFO(outcome.summary());
  const auto found = std::ranges::find(outcome.findings, kind, &Finding::kind);
  REQUIRE(found != outcome.findings.end());
  CHECK(found->severity == Severity::error);
  return *found;
}

void check_finding(const std::string& text, FindingKind kind, const char* words) {
  const Outcome outcome = run_assembly(text);
  CHECK_MESSAGE(first_of(outcome, kind).message.find(words) != std::string::npos,
                first_of(outcome, kind).message);
}

/// One team, with a tensor and a buffer for each kind.
std::string team(const std::string& cube, const std::string& vector,
                 const char* kinds = "cube=1, vector=2") {
  return fmt::format(
      ".kinds {}\n.input x i32 4096\n.workspace w i32 4096\n.buffer a l1 0 4096\n"
      ".buffer u ub 0 4096\nentry cube\n{}\nentry vector\n{}\n",
      kinds, cube, vector);
}

std::string times(int count, const std::string& line) {
  return fmt::to_string(fmt::join(std::vector(count, line + '\n'), ""));
}

TEST_CASE("a mixed launch gives the same values and cycles however it is run") {
  Listener listener;
  for (const auto& [blocks, tiles, cores] :
       {std::tuple{1, 1, 1}, {3, 40, 3}, {24, 5, 24}, {7, 3, 2}}) {
    const int count = blocks * tiles * kTileElements;
    std::vector<int64_t> cycles;
    for (const Launch& launch :
         {Launch{.threads = 1}, {.threads = 2}, {.listeners = {&listener}}}) {
      const Outcome outcome =
          run_assembly(relay(blocks, tiles, cores), {{"x", bytes_of(counting(count))}}, "", launch);
      CHECK(outcome.summary() == "");
      CHECK(outcome.values<int32_t>("y") == counting(count, 1));
      CHECK(std::ssize(outcome.timing.cores) == 3 * cores);
      cycles.push_back(outcome.timing.cycles);
    }
    CHECK(std::ranges::count(cycles, cycles[0]) == 3);
  }
}

TEST_CASE("special registers name a core's block, sub-block and kind") {
  const auto printed = [](const std::string& kinds) {
    return run_assembly(".blocks 2\n.cores 2\n.kinds " + kinds + R"(
  special r0, core_kind
  special r1, block_id
  special r2, block_count
  special r3, sub_block_id
  special r4, sub_block_count
  print "%d%d%d%d%d ", r0, r1, r2, r3, r4)")
        .printed;
  };
  CHECK(printed("cube=1, vector=2") == "00202 00212 10201 01202 01212 11201 ");
  CHECK(printed("cube=1, vector=1") == "00201 10201 01201 11201 ");
  CHECK(printed("cube=1") == "10201 11201 ");
  CHECK(printed("cube=0, vector=1") == "00201 01201 ");
}

TEST_CASE("a launch that the chip cannot form is refused") {
  CHECK_REFUSED(run_assembly(".kinds cube=1, vector=3"), "at most 2 vector cores, not 3");
  CHECK_REFUSED(run_assembly(".kinds cube=1\n.cores 25"), "has 1 to 24");
  CHECK_REFUSED(run_assembly(".kinds cube=0"), "no cores");
  CHECK_REFUSED(run_assembly("entry cub"), "did you mean 'cube'");
  CHECK_REFUSED(run_assembly("entry cube", {}, "ascend310"), "has no such cores");
  CHECK_REFUSED(run_assembly("entry cube\nentry cube"), "have an entry already");
  CHECK(run_assembly("entry cube\nentry vector").timing.cores.size() == 3);
  const Program program = assemble(relay(2, 2), "relay.s");
  CHECK(assemble(print(program), "again.s").grid == program.grid);
}

TEST_CASE("a kind of core has only its own units, memories and pipes") {
  const auto lacks = [](const std::string& text, const char* words) {
    check_finding(text, FindingKind::unsupported, words);
  };
  lacks(team("vabs.f16 @u, @u", ""), "a cube core of ascend910b has no vector unit");
  lacks(team("ld.i32 r0, @u, 0", ""), "has no ub, where 'u' lies");
  lacks(team("", "copy.i32 @a, @x, length=1"), "a vector core of ascend910b has no l1");
  lacks(team("set_flag mte2, v, 0", ""), "has no pipe v");
  lacks(team("set_core_flag v, 2, 0", ""), "has no pipe v");
}

TEST_CASE("a read of another core's result needs a flag from the pipe that wrote it") {
  const std::string good = relay(2, 3);
  const Outcome wrong_pipe = run_assembly(edited(good, "mte3, 2, 0", "mte2, 2, 0"));
  const Finding& overlap = first_of(wrong_pipe, FindingKind::core_overlap);
  CHECK(overlap.message.find("cube core 4 writes") != std::string::npos);
  CHECK(overlap.message.find("no cross-core flag") != std::string::npos);
  CHECK(overlap.hint.find("set_core_flag mte3") != std::string::npos);

  // The slot is given back before the load from it has finished.
  check_finding(edited(good, "mte2, 2, 1 ; slot", "mte3, 2, 1 ; slot"), FindingKind::core_overlap,
                "no cross-core flag");
  // A flag inside the core passes the order on to the pipe that signals.
  CHECK(run_assembly(
            edited(good, "set_core_flag mte3, 2, 0",
                   "set_flag mte3, mte2, 0\nwait_flag mte3, mte2, 0\nset_core_flag mte2, 2, 0"))
            .summary() == "");
  // Flags order nothing between teams.
  check_finding(edited(good, "mul %w, %block, 512", "mov %w, 0"), FindingKind::core_overlap, "'w'");
}

TEST_CASE("deleting any cross-core flag, or any pair of them, is reported") {
  const std::string good = relay(2, 3);
  for (const char* line : {"wait_core_flag 1 ; slot", "set_core_flag mte3",
                           "wait_core_flag 1 ; last", "set_core_flag mte2, 2, 1 ; first",
                           "wait_core_flag 0", "set_core_flag mte2, 2, 1 ; slot"}) {
    CAPTURE(line);
    CHECK(run_assembly(edited(good, line, ";")).has_errors());
  }
  check_finding(
      edited(edited(good, "wait_core_flag 1 ; slot", ";"), "set_core_flag mte2, 2, 1 ; slot", ";"),
      FindingKind::core_overlap, "no cross-core flag");
  check_finding(edited(edited(good, "wait_core_flag 0", ";"), "set_core_flag mte3", ";"),
                FindingKind::core_overlap, "no cross-core flag");
}

/// Each vector core stores its number, signals in `mode`, and loads that of the core `apart` on.
std::string exchange(int blocks, int mode, int apart, const char* pipe = "mte3") {
  return fmt::format(R"(.kinds cube=1, vector=2
.blocks {0}
.cores 3
.output y i32 {1}
.workspace w i32 {1}
.buffer u ub 0 256
entry vector
  special %core, core_id
  vdup.i32 @u, %core
  barrier all
  mul %own, %core, 32
  add r0, %own, @w
  copy.i32 r0, @u, length=1
  set_core_flag {4}, {2}, 5
  wait_core_flag 5
  xor r0, %own, {3}
  add r0, r0, @w
  copy.i32 @u, r0, length=1
  barrier all
  add r0, %own, @y
  copy.i32 r0, @u, length=1
)",
                     blocks, 16 * blocks, mode, 32 * apart, pipe);
}

TEST_CASE("mode 1 orders a block's vector cores, and mode 0 those of the launch") {
  for (const auto& [mode, apart] : {std::pair{1, 0}, {1, 1}, {0, 1}, {0, 2}}) {
    const Outcome outcome = run_assembly(exchange(2, mode, apart));
    CHECK(outcome.summary() == "");
    for (int core = 0; core < 4; ++core) {
      CHECK(outcome.values<int32_t>("y")[8 * core] == (core ^ apart));
    }
  }
  check_finding(exchange(2, 1, 2), FindingKind::core_overlap, "no barrier");
  check_finding(exchange(2, 0, 2, "v"), FindingKind::core_overlap, "no cross-core flag");
  check_finding(exchange(2, 0, 0, "v"), FindingKind::race, "mte3");
  check_finding(exchange(4, 0, 2), FindingKind::deadlock, "all 4 blocks, of which only 3 can run");
}

TEST_CASE("a set behind a wait of its own pipe takes effect when that ends") {
  const std::string store =
      "copy.i32 @a, @x, length=1\nwait_flag mte2, mte3, 0\n"
      "copy.i32 @w, @a, length=1\nset_core_flag mte3, 2, 0\n";
  const std::string load = "wait_core_flag 0\ncopy.i32 @u, @w, length=1\n";
  const std::string release = "set_flag mte2, mte3, 0\n";
  CHECK(run_assembly(team(store + "wait_core_flag 1\n" + release, "set_core_flag v, 2, 1\n" + load))
            .summary() == "");
  check_finding(team(store + "wait_core_flag 1\n" + release, load + "set_core_flag v, 2, 1"),
                FindingKind::deadlock, "one of its own pipes awaits a flag");
}

TEST_CASE("atomic adds need their target cleared, and a flag after that") {
  const std::string clear = "vdup.i32 @u, 0\nbarrier all\ncopy.i32 @y, @u, length=8\n";
  const std::string add =
      "copy.i32 @a, @x, length=8\nbarrier all\ncopy.i32 @y, @a, length=8, atomic=1";
  const auto run = [&](const std::string& cube, const std::string& vector) {
    return run_assembly(".output y i32 64\n" + team(cube, vector, "cube=1, vector=1"));
  };
  CHECK(run("wait_core_flag 0\n" + add, clear + "set_core_flag mte3, 2, 0").summary() == "");
  CHECK(first_of(run(add, clear), FindingKind::core_overlap).site.buffer == "y");
  CHECK(first_of(run(add, ""), FindingKind::uninitialized).site.buffer == "y");
}

TEST_CASE("a scalar store reaches the other kind of core only once it is flushed") {
  const std::string store = "st.i32 @w, 0, 7\n";
  const std::string set = "set_core_flag mte3, 2, 0";
  const std::string load = "wait_core_flag 0\nld.i32 r0, @w, 0";
  CHECK(run_assembly(team(store + "dcache_flush @w\n" + set, load)).summary() == "");
  check_finding(team(store + set, load), FindingKind::stale_cache, "may still be in that core's");
}

TEST_CASE("the rules of cross-core flags are findings") {
  const auto misuse = [](const std::string& text, const char* words) {
    check_finding(text, FindingKind::flag_misuse, words);
  };
  const std::string set = "set_core_flag mte3, 2, 3";
  const std::string wait = "wait_core_flag 3";
  misuse(set, "only in a mixed launch");
  misuse(".kinds cube=1\n" + wait, "only in a mixed launch");
  misuse(team("", set, "cube=0, vector=1"), "this launch has none");
  misuse(team("set_core_flag s, 2, 0", ""), "cannot be the scalar unit");
  misuse(team("set_core_flag all, 2, 0", ""), "cannot be the scalar unit");
  misuse(team("set_core_flag mte3, 3, 0", ""), "no mode 3");
  misuse(team("set_core_flag mte3, 1, 0", ""), "mode 1 is for vector cores");
  misuse(team(set, ""), "never waits for it");
  misuse(team("", "special r0, sub_block_id\nbne r0, 0, end\n" + set + "\nend:"), "not every core");

  CHECK(run_assembly(team(times(15, set), times(15, wait))).summary() == "");
  misuse(team(times(16, set), times(16, wait)), "the last 15 sets");
  // An answer proves that the counter has come down.
  CHECK(run_assembly(team(times(15, set) + "wait_core_flag 4\n" + set,
                          wait + "\nset_core_flag v, 2, 4\n" + times(15, wait)))
            .summary() == "");

  const std::string among_vectors = "set_core_flag v, 1, 3\n";
  misuse(team(set, among_vectors + times(2, wait)), "may not yet have waited for its set in mode");
  CHECK(run_assembly(team(set, wait + '\n' + among_vectors + wait)).summary() == "");
  // The setter may not change the mode either, though the two raise different counters.
  const std::string among_cubes = "\nset_core_flag mte3, 0, 3\n" + wait;
  misuse(team(set + among_cubes, wait), "vector core 0 may not yet have waited for its set in");
  CHECK(
      run_assembly(team(set + "\nwait_core_flag 4" + among_cubes, wait + "\nset_core_flag v, 2, 4"))
          .summary() == "");
  CHECK(run_assembly(team(among_cubes, among_vectors + wait)).summary() == "");

  const Outcome wrapped = run_assembly(team("set_core_flag mte3, 2, 19", wait));
  CHECK(!wrapped.has_errors());
  CHECK(wrapped.findings.at(0).message == "cross-core flag id 19 is cut to 3, as a core has 16");
  CHECK(first_of(run_assembly(wait, {}, "ascend310p"), FindingKind::unsupported).site.line == 1);
}

TEST_CASE("a deadlock across cores names each waiter and who could have released it") {
  const Outcome outcome = run_assembly(team("wait_core_flag 1\nset_core_flag mte3, 2, 0",
                                            "wait_core_flag 0\nset_core_flag mte3, 2, 1"));
  const std::string& message = first_of(outcome, FindingKind::deadlock).message;
  INFO(message);
  for (const char* words :
       {"vector core 0 awaits cross-core flag 0", "vector core 1 awaits",
        ":8 by cube core 2, which waits at", "cube core 2 awaits cross-core flag 1",
        ":11 by vector core 0, which waits at"}) {
    CHECK(message.find(words) != std::string::npos);
  }
  check_finding(team("wait_core_flag 1",
                     "special r0, sub_block_id\nbne r0, 0, end\nset_core_flag v, 2, 1\nend:"),
                FindingKind::deadlock, ":11 by vector core 1, which has ended)");
  check_finding(team("wait_core_flag 1", "set_core_flag v, 2, 2"), FindingKind::deadlock,
                "no core that can signal it sets that id");
}

TEST_CASE("a wait ends one latency after the last set's pipe has finished") {
  const Chip chip = load_chip("ascend910b");
  const ChipTiming& timing = *chip.timing;
  // The second vector core has the more work: 200 repeats at 1 cycle each.
  const Outcome outcome = run_assembly(".buffer big ub 8192 51200\n" + team("wait_core_flag 0", R"(
  special r0, sub_block_id
  mul r0, r0, 200
  vdup.i32 @big, 0, repeat=r0
  set_core_flag v, 2, 0)"));
  const int64_t set = timing.scalar.alu_cycles + timing.scalar.multiply_cycles +
                      timing.scalar.issue_cycles + 200 + timing.vector.latency_cycles;
  const CoreTiming& cube = outcome.timing.cores.at(2);
  CHECK(cube.cycles == set + timing.core_flag_cycles);
  CHECK(cube.pipes[kScalarPipe].stalled[static_cast<size_t>(StallReason::core_flag)] ==
        cube.cycles - timing.scalar.sync_cycles);
}

TEST_CASE("programs from two builders join into one with an entry for each kind") {
  const Chip chip = load_chip("ascend910b");
  Builder cube("pair", chip);
  cube.program().grid.blocks = 1;
  const Array x = cube.tensor("x", Buffer::Role::input, DType::i32, Shape{128});
  const Array written = cube.tensor("w", Buffer::Role::workspace, DType::i32, Shape{128});
  const Array staged = cube.buffer("tile", DType::i32, 128, {.memory = "l1"});
  cube.emit(Opcode::copy, DType::i32, {staged.address, x.address}, {{Field::length, 16}});
  cube.emit(Opcode::copy, DType::i32, {written.address, staged.address}, {{Field::length, 16}});
  cube.set_core_flag("mte3", 2, 0);

  Builder vector("pair", chip);
  const Array y = vector.tensor("y", Buffer::Role::output, DType::i32, Shape{128});
  const Array read = vector.tensor("w", Buffer::Role::workspace, DType::i32, Shape{128});
  const Array half = vector.buffer("tile", DType::i32, 64);
  const Value offset = vector.sub_block_id() * 256;
  vector.wait_core_flag(0);
  vector.emit(Opcode::copy, DType::i32, {half.address, read.address + offset},
              {{Field::length, 8}});
  vector.emit(Opcode::copy, DType::i32, {y.address + offset, half.address}, {{Field::length, 8}});

  const Program program =
      join_entries({{"cube", 1, cube.finish()}, {"vector", 2, vector.finish()}});
  const Outcome outcome = run_assembly(print(program), {{"x", bytes_of(counting(128))}});
  CHECK(outcome.summary() == "");
  CHECK(outcome.values<int32_t>("y") == counting(128));
}

}  // namespace
}  // namespace npusim::test
