#pragma once

// One attempt at a simulation: steps the cores in rounds, and hands their ops to the scheduler.

#include <chrono>
#include <memory>
#include <vector>

#include "sim/core/meetings.h"
#include "sim/timing/scheduler.h"

namespace npusim {

class Run {
 public:
  struct Mode {
    /// If so, go() may throw NeedsFixedOrder; if not, it takes one thread.
    bool independent = false;
    int threads = 1;
    const Doubts* doubts = nullptr;
  };

  Run(const Program& program, const Chip& chip, const Launch& launch, const DecodedProgram& decoded,
      const GridLayout& layout, const Mode& mode);

  Simulation go();

 private:
  void run_rounds();
  void step_in_order(const std::vector<Core*>& cores, size_t op_budget);
  [[nodiscard]] bool is_worth_threads() const;
  void step_independently(std::vector<Core*> cores, size_t op_budget);
  void collect(Core& core);
  void poll() const;
  void finish_outputs(bool completed);
  [[nodiscard]] bool are_doubts_harmless() const;

  RunContext context_;
  int threads_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Reporter reporter_;
  CoreOverlapChecker overlaps_;
  Meetings meetings_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<Core>> cores_;
};

}  // namespace npusim
