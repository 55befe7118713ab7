#include "sim/timing/events.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace npusim {

void CoreTiming::append(const CoreTiming& later, int64_t start) {
  cycles = start + later.cycles;
  dma_cycles += later.dma_cycles;
  overlap_cycles += later.overlap_cycles;
  for (size_t id = 0; id < pipes.size(); ++id) {
    PipeTiming& pipe = pipes[id];
    pipe.busy += later.pipes[id].busy;
    std::ranges::transform(pipe.stalled, later.pipes[id].stalled, pipe.stalled.begin(),
                           std::plus{});
  }
}

void Timing::fill_idle() {
  for (CoreTiming& core : cores) {
    for (PipeTiming& pipe : core.pipes) {
      pipe.idle = cycles - std::accumulate(pipe.stalled.begin(), pipe.stalled.end(), pipe.busy);
    }
  }
}

}  // namespace npusim
