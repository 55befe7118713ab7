#pragma once

// How a replay looks into a run. An observed run takes its cores in the fixed order, and every call
// comes on the thread that called simulate(). An observer may block, or end the run by throwing.

#include <cstdint>
#include <span>

#include "sim/memory/span.h"

namespace npusim {

class Core;
class LaunchTensors;
struct KernelLaunch;
struct LiveBuffer;
struct Operation;
struct Simulation;

/// Instructions, buffers and cores have the numbers that their own launch gives them.
class Observer {
 public:
  virtual ~Observer() = default;

  // What it needs. It always sees the instructions that are not threaded.

  /// The core may run threaded instructions unseen until about this many have executed. They may be
  /// compiled, and then leave any value in the registers that the program never reads again.
  [[nodiscard]] virtual int64_t unseen_until(const Core& /*core*/) { return INT64_MAX; }
  /// Whether it sees this one all the same.
  [[nodiscard]] virtual bool stops_at(uint32_t /*instruction*/) const { return false; }
  /// Whether it sees the current core's scalar stores to these positions all the same.
  [[nodiscard]] virtual bool watches(const LiveBuffer& /*buffer*/, Range /*positions*/) const {
    return false;
  }
  /// Whether the team may stay idle, if the program has no way for another to notice.
  [[nodiscard]] virtual bool skips(int /*team*/) const { return false; }
  /// Whether it reads this tensor of a program of launches after the last one that uses it.
  [[nodiscard]] virtual bool keeps(uint32_t /*tensor*/) const { return false; }
  /// Whether the findings need the replays that refine them.
  [[nodiscard]] virtual bool reads_findings() const { return false; }

  // What happens.

  /// In a program of launches. `cores` gives each of this one's its number in the whole.
  virtual void on_launch(const KernelLaunch& /*launch*/, std::span<const int> /*cores*/,
                         LaunchTensors& /*tensors*/) {}
  /// For each core of a launch, before any runs.
  virtual void on_core(Core& /*core*/) {}
  virtual void on_block(Core& /*core*/) {}
  virtual void before_instruction(Core& /*core*/) {}
  /// A wait for other cores is over only when they let it go on.
  virtual void after_instruction(Core& /*core*/, uint32_t /*instruction*/) {}
  /// An operation takes effect during its instruction, or during a later one of its core that
  /// satisfies its pipe's wait.
  virtual void before_effect(const Operation& /*operation*/) {}
  virtual void after_effect(const Operation& /*operation*/) {}
  /// A `forget` takes effect, as late as an operation may.
  virtual void on_forget(uint32_t /*instruction*/, const LiveBuffer& /*buffer*/,
                         Range /*positions*/) {}
  /// The cores still stand as the launch left them.
  virtual void on_end(const Simulation& /*simulation*/) {}
};

}  // namespace npusim
