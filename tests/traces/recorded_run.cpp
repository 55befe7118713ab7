#include "tests/traces/recorded_run.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>

#include "isa/assembly/assembly.h"
#include "traces/verdict.h"

namespace npusim::traces {

std::string slow_example(const std::string& name) {
  std::ifstream file("examples/slow/" + name + ".s");
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string random_pipeline(unsigned seed, int iterations) {
  std::mt19937 random(seed);
  const auto up_to = [&](unsigned most) { return 1 + random() % most; };
  const auto maybe = [&](const char* line) { return up_to(3) == 1 ? line : ""; };
  std::string text = fmt::format(
      ".npusim 1\n.chip {}\n.cores 2\n.blocks {}\n"
      ".workspace x f16 4096 zeroed\n.workspace y f16 16384\n.buffer tiles ub 0 16384 zeroed\n"
      "special r5, block_id\nmul r5, r5, 8192\nadd r5, r5, @y\nmov r0, 0\n"
      "set_flag mte3, mte2, 0\nset_flag mte3, mte2, 1\n"
      "next: and r1, r0, 1\nmul r2, r1, 8192\nadd r2, r2, @tiles\nwait_flag mte3, mte2, r1\n",
      seed % 2 == 0 ? "ascend310" : "ascend910b", 1 + up_to(3));
  text += fmt::format("copy.f16 r2, @x, length={}\nset_flag mte2, v, r1\n", up_to(256));
  text += maybe("div r6, r0, 7\ndiv r6, r6, 3\n");
  text += fmt::format("wait_flag mte2, v, r1\nvabs.f16 r2, r2, repeat={}\n", up_to(32));
  text += maybe("barrier v\nvabs.f16 r2, r2, repeat=9\n");
  text += fmt::format(
      "set_flag v, mte3, r1\nwait_flag v, mte3, r1\nbarrier mte3\n"
      "copy.f16 r5, r2, length={}\nset_flag mte3, mte2, r1\n",
      up_to(256));
  text += maybe("barrier all\n");
  return text + fmt::format(
                    "add r0, r0, 1\nblt r0, {}, next\n"
                    "wait_flag mte3, mte2, 0\nwait_flag mte3, mte2, 1\n",
                    iterations);
}

RecordedRun::RecordedRun(const std::string& assembly, std::vector<Listener*> listeners,
                         std::unique_ptr<Recording> recorder)
    : program(assemble(assembly, "test.s")),
      chip(load_chip(program.chip.empty() ? "ascend310" : program.chip)),
      recording(std::move(recorder)) {
  if (recording) {
    listeners.push_back(recording.get());
  }
  simulation = simulate(program, chip, {.listeners = std::move(listeners)});
  for (const Finding& finding : simulation.findings) {
    REQUIRE_MESSAGE(finding.severity != Severity::error, finding.message);
  }
}

std::string RecordedRun::remark(const std::string& topic) const {
  const std::vector<Remark> remarks = verdict(view()).remarks;
  const auto found = std::ranges::find(remarks, topic, &Remark::topic);
  return found == remarks.end() ? "" : found->text;
}

uint32_t RecordedRun::index_of(Opcode opcode) const {
  return std::ranges::find(program.instructions, opcode, &Instruction::opcode) -
         program.instructions.begin();
}

}  // namespace npusim::traces
