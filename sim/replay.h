#pragma once

#include <deque>

#include "sim/memory/host_block.h"
#include "sim/simulate.h"

namespace npusim {

/// A launch that repeats another in silence, into outputs of its own.
class ReplayLaunch {
 public:
  ReplayLaunch(const Program& program, const Launch& first);

  /// False if the first run has overwritten data that nobody kept.
  [[nodiscard]] bool is_possible() const { return is_possible_; }

  Launch launch;

 private:
  std::deque<HostBlock> outputs_;
  bool is_possible_ = true;
};

}  // namespace npusim
