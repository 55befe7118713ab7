#pragma once

// Why a run took as long as it did, in sentences derived from its counters.

#include <string>
#include <vector>

#include "traces/run_view.h"

namespace npusim::traces {

struct Remark {
  /// One of: bound, roofline, kinds, padding, overlap, barrier, issue, banks, bursts, balance,
  /// cores, lines, path.
  std::string topic{};
  std::string text{};
};

struct Verdict {
  /// What limits the cores, such as "memory bandwidth"; empty if they ran for no cycles.
  std::string bound{};
  /// The first explains the bound.
  std::vector<Remark> remarks{};
};

Verdict verdict(const RunView& run);

}  // namespace npusim::traces
