#pragma once

#include <memory>
#include <string>
#include <vector>

#include "traces/recording.h"
#include "traces/run_view.h"

namespace npusim::traces {

/// The text of examples/slow/NAME.s.
std::string slow_example(const std::string& name);

/// A valid program for any Ascend chip: tiles pass through a load, vector work and a store, with
/// sizes, scalar work and barriers drawn from the seed.
std::string random_pipeline(unsigned seed, int iterations);

/// Assembles and simulates a kernel that needs no tensors, and requires it to have no errors.
struct RecordedRun {
  explicit RecordedRun(const std::string& assembly, std::vector<Listener*> listeners = {},
                       std::unique_ptr<Recording> recorder = std::make_unique<Recording>());

  [[nodiscard]] RunView view() const { return {&program, &chip, &simulation, recording.get()}; }
  /// The verdict's remark on the topic; empty if it has none.
  [[nodiscard]] std::string remark(const std::string& topic) const;
  /// The first with this opcode.
  [[nodiscard]] uint32_t index_of(Opcode opcode) const;

  Program program;
  Chip chip;
  std::unique_ptr<Recording> recording;
  Simulation simulation;
};

}  // namespace npusim::traces
