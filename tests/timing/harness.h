#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <string>

#include "isa/assembly/assembly.h"
#include "isa/chip/parameters.h"
#include "isa/chip/timing.h"
#include "sim/simulate.h"

namespace npusim::timing_tests {

inline Chip changed(Chip chip, std::initializer_list<std::pair<const char*, const char*>> values) {
  for (const auto& [name, value] : values) {
    chip = with_parameter(chip, name, value);
  }
  return chip;
}

/// Runs assembly that needs no bound tensors. It may have races: only the times matter.
inline Timing time_of(const Chip& chip, const std::string& text, int cores = 1) {
  const Simulation simulation =
      simulate(assemble(text, "test.s"), chip, {.cores = cores, .threads = 1});
  INFO((simulation.findings.empty() ? "" : simulation.findings.back().message));
  REQUIRE(simulation.completed);
  return simulation.timing;
}

inline int64_t core_cycles(const Chip& chip, const std::string& text, int cores = 1) {
  const Timing timing = time_of(chip, text, cores);
  return timing.cycles - timing.launch_cycles;
}

inline int64_t busy(const Chip& chip, const char* pipe, const std::string& text) {
  return time_of(chip, text).cores[0].pipes[chip.pipe_id(pipe)].busy;
}

inline std::string times(int count, const std::string& lines) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += lines;
  }
  return text;
}

}  // namespace npusim::timing_tests
