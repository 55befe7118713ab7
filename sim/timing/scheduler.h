#pragma once

// The one deterministic event scheduler, in which cores meet and share bandwidth.

#include <memory>
#include <span>

#include "sim/timing/events.h"
#include "sim/timing/timed_op.h"

namespace npusim {

/// Its results do not depend on how the cores' ops are cut into batches.
class Scheduler {
 public:
  Scheduler(const Program& program, const Chip& chip, int cores,
            std::span<Listener* const> listeners);
  ~Scheduler();

  /// Takes the core's next ops and leaves `batch` empty.
  void submit(int core, Batch& batch);
  /// Says that the core has no more ops.
  void close(int core);
  /// Times all that no op still to come can change.
  void advance();
  /// Whether few of the core's ops are waiting. True of any core that holds advance() back.
  [[nodiscard]] bool wants_more(int core) const;
  /// Closes every core and times the rest. Ops that can never start, as after a fault, are dropped.
  /// InstructionTiming::busy of scalar instructions is left for the caller to fill.
  Timing finish();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace npusim
