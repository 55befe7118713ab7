#pragma once

// Barriers across cores.

#include <map>
#include <memory>
#include <vector>

#include "sim/check/core_overlap.h"
#include "sim/core/core.h"

namespace npusim {

class CoreBarriers {
 public:
  CoreBarriers(RunContext& run, CoreOverlapChecker& overlaps) : run_(run), overlaps_(overlaps) {}

  /// Lets every member go on if this core is the last to arrive.
  void arrive(Core& core);
  /// Stops the run, in which no core can go on, naming a barrier and who is missing from it.
  [[noreturn]] void report_deadlock(const std::vector<std::unique_ptr<Core>>& cores,
                                    Reporter& reporter) const;

 private:
  struct Barrier {
    uint32_t number = 0;
    Range blocks{};
    std::vector<Core*> arrived{};
  };

  RunContext& run_;
  CoreOverlapChecker& overlaps_;
  /// By first block and scope.
  std::map<std::pair<int64_t, BarrierScope>, Barrier> open_;
  uint32_t opened_ = 0;
};

}  // namespace npusim
