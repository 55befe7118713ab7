#pragma once

// Has a run's loops compiled for the host once they have earned it. Nothing but the host's time
// depends on whether, or when, that happens. Any thread may call it.

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "sim/scalar/host_loop.h"
#include "sim/scalar/loop_nest.h"
#include "sim/scalar/scalar_unit.h"

namespace npusim {

class HotLoops {
 public:
  /// `threshold` is as Launch::compile_after.
  HotLoops(const Program& program, const DecodedProgram& decoded, int64_t threshold, int64_t blocks)
      : program_(program),
        decoded_(decoded),
        threshold_(threshold),
        blocks_(blocks),
        ops_{decoded.ops.data(), nullptr} {}

  /// The program's ops, with the loops that are compiled by now.
  const std::atomic<const ThreadedOp*>& ops(bool has_taint);
  /// How many instructions a core will have executed at its next look.
  [[nodiscard]] int64_t next_look(int64_t executed) const;
  void look_at(const ScalarUnit& scalar);
  [[nodiscard]] int compiled() const { return static_cast<int>(loops_.size()); }

 private:
  /// A branch that goes back.
  struct Candidate {
    /// The first core to promise that it is hot.
    const ScalarUnit* witness = nullptr;
    /// What it has to earn, once its nest is known.
    std::optional<double> price{};
  };

  /// From its target to itself.
  [[nodiscard]] Range body_of(uint32_t branch) const {
    return {int64_t{branch} + decoded_.ops[branch].distance, int64_t{branch} + 1};
  }
  /// If the core is in this loop, and that counts to a bound; else 0.
  [[nodiscard]] double trips_left(const ScalarUnit& scalar, uint32_t branch) const;
  [[nodiscard]] bool makes_many_trips(const ScalarUnit& scalar, uint32_t branch) const;
  void consider(const ScalarUnit& scalar, uint32_t branch, double earned);
  void compile(const ScalarUnit& scalar, std::span<const LoopStep> placed, const Strides& strides);
  void publish_guarded();

  const Program& program_;
  const DecodedProgram& decoded_;
  int64_t threshold_;
  int64_t blocks_;
  /// For cores without a tainted register, and once one has needed them, with.
  std::array<std::atomic<const ThreadedOp*>, 2> ops_;
  std::mutex mutex_;
  std::optional<LoopNests> nests_;
  std::map<uint32_t, Candidate> candidates_;
  std::list<HostLoop> loops_;
  /// A core may still be running an earlier one.
  std::list<std::vector<ThreadedOp>> versions_;
};

}  // namespace npusim
