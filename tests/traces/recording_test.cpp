#include "traces/recording.h"

#include <doctest/doctest.h>

#include <sstream>

#include "isa/chip/timing.h"
#include "tests/traces/recorded_run.h"
#include "traces/terminal.h"
#include "traces/totals.h"
#include "traces/trace_writer.h"

namespace npusim::traces {
namespace {

int64_t path_cycles(const RecordedRun& run, Opcode opcode) {
  int64_t cycles = 0;
  for (const CriticalPath::Step& step : run.recording->critical_path.steps()) {
    if (!step.scalar && run.program.instructions[step.instruction].opcode == opcode) {
      cycles += step.cycles;
    }
  }
  return cycles;
}

int64_t path_cycles(const RecordedRun& run) {
  int64_t cycles = 0;
  for (const PathLine& line : critical_lines(run.view())) {
    cycles += line.cycles;
  }
  return cycles;
}

void check_sums(const Period& recorded, const PipeTiming& pipe) {
  CHECK(recorded.busy == pipe.busy);
  CHECK(recorded.stalled == pipe.stalled);
}

TEST_CASE("busy, stalled and idle add up, and so do slices, periods and the critical path") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const bool aggregates = seed % 3 == 0;
    const RecordedRun run(random_pipeline(seed, 1 + seed), {},
                          std::make_unique<Recording>(Filter{}, aggregates ? 10 : 100'000));
    const Timing& timing = run.simulation.timing;
    for (const Track& track : run.recording->activity.tracks()) {
      const PipeTiming& pipe = timing.cores[track.core].pipes[track.pipe];
      CHECK(pipe.idle >= 0);
      CHECK(pipe.busy + sum(pipe.stalled) + pipe.idle == timing.cycles);
      Period total;
      for (const Period& period : track.periods) {
        total.add(period);
      }
      check_sums(total, pipe);
      if (!aggregates) {
        check_sums(run.recording->activity.resample(track, Cycles(timing.cycles), 1)[0], pipe);
      }
      for (size_t index = 1; index < track.slices.size(); ++index) {
        CHECK(track.slices[index - 1].end <= track.slices[index].start);
      }
    }
    CHECK(path_cycles(run) == RunTotals(run.view()).cycles);
  }
}

TEST_CASE("tracing changes no cycle count") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const std::string assembly = random_pipeline(seed, 30);
    const Timing plain = RecordedRun(assembly, {}, nullptr).simulation.timing;
    for (const TraceFormat format : {TraceFormat::perfetto, TraceFormat::csv, TraceFormat::log}) {
      std::ostringstream out;
      const auto writer = make_trace_writer(format, out);
      const Timing traced = RecordedRun(assembly, {writer.get()}).simulation.timing;
      CHECK(traced.cycles == plain.cycles);
      for (size_t index = 0; index < plain.instructions.size(); ++index) {
        CHECK(traced.instructions[index].busy == plain.instructions[index].busy);
        CHECK(traced.instructions[index].stalled == plain.instructions[index].stalled);
      }
    }
  }
}

TEST_CASE("the critical path follows a flag, and leaves out work that is hidden") {
  const RecordedRun run(R"(.npusim 1
.cores 1
.workspace x f16 32768 zeroed
.buffer tile ub 0 65536
.buffer aside ub 65536 256 zeroed
  copy.f16 @tile, @x, length=2048
  vabs.f16 @aside, @aside
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vexp.f16 @tile, @tile, repeat=200
)");
  const auto& instructions = run.simulation.timing.instructions;
  CHECK(path_cycles(run, Opcode::copy) == instructions[0].busy);
  CHECK(path_cycles(run, Opcode::vabs) == 0);
  CHECK(path_cycles(run, Opcode::vexp) == instructions[4].busy);
}

TEST_CASE("the critical path leaves a pipe that only its latency keeps busy") {
  // Each vabs is issued before the last one's latency is over, so the vector pipe never idles.
  const RecordedRun run(
      ".npusim 1\n.cores 1\n.buffer tile ub 0 256 zeroed\n.buffer result ub 256 256\nmov r0, 0\n"
      "next: vabs.f16 @result, @tile\nmul r1, r0, 3\nadd r0, r0, 1\nblt r0, 1000, next");
  const Timing& timing = run.simulation.timing;
  CHECK(timing.instructions[1].busy > 0.99 * timing.cores[0].cycles);
  CHECK(path_cycles(run, Opcode::vabs) <=
        run.chip.timing->vector.latency_cycles + run.chip.timing->vector.least_cycles);
}

TEST_CASE("the critical path of a run too long to keep still holds every serial instruction") {
  // Five spans or more in each of 150,000 iterations are past the 2^19 that are kept.
  const RecordedRun run(R"(.npusim 1
.cores 1
.workspace x f16 128 zeroed
.buffer tile ub 0 256
  mov r0, 0
next:
  copy.f16 @tile, @x, length=8
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vabs.f16 @tile, @tile
  set_flag v, mte2, 0
  wait_flag v, mte2, 0
  add r0, r0, 1
  blt r0, 150000, next
)");
  for (const Opcode opcode : {Opcode::copy, Opcode::vabs}) {
    CHECK(path_cycles(run, opcode) ==
          run.simulation.timing.instructions[run.index_of(opcode)].busy);
  }
  CHECK(path_cycles(run) == run.simulation.timing.cores[0].cycles);
}

TEST_CASE("the timeline draws a window, one cycle a column") {
  const Program program;
  const Chip chip = load_chip("ascend310");
  Recording recording(parse_filter("1", "100..112"));
  recording.on_begin(program, chip, std::vector<CorePlace>(2));
  recording.on_instruction({.core = 0, .pipe = 1, .start = 0, .end = 500});
  recording.on_instruction({.core = 1, .pipe = 2, .start = 90, .end = 104});
  recording.on_stall(
      {.core = 1, .pipe = 1, .reason = StallReason::flag_wait, .start = 102, .end = 106});
  recording.on_instruction({.core = 1, .pipe = 1, .start = 106, .end = 130});
  const Simulation simulation;
  CHECK(timeline({&program, &chip, &simulation, &recording})
            .starts_with("Core 1, cycles 100 to 112, 1 a column\n"
                         "     |100\n"
                         "s\n"
                         "v      ....######\n"
                         "mte2 ####\n"
                         "mte3\n"));
}

}  // namespace
}  // namespace npusim::traces
