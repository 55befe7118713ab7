#pragma once

// What Ascend C's compiler would put back, if a barrier or flag of the kernel's own went. It tells
// only whole queues and tensors apart, so it orders calls that no run shows to race.

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "api/advice/trials.h"

namespace npusim::api::advice {

/// The second pipe must wait for the first.
using Order = std::pair<PipeId, PipeId>;

class AutoSync {
 public:
  explicit AutoSync(const Trials& trials);

  /// Takes an instruction out, but for the orders that would come back, which it returns.
  std::set<Order> remove(uint32_t at);

 private:
  /// A bit for each queue, TBuf or tensor; past 64 of them, some share one.
  struct Uses {
    uint64_t read = 0;
    uint64_t written = 0;
  };
  struct Node {
    std::vector<uint32_t> earlier{};
    std::vector<uint32_t> later{};
    Uses uses{};
    std::set<Order> orders{};
  };

  void add_uses();
  [[nodiscard]] bool may_run_on(uint32_t at, PipeId pipe) const;
  [[nodiscard]] std::set<Order> orders_of(const Instruction& instruction) const;
  /// Those of one pipe, as far as the next instruction that gives the order.
  [[nodiscard]] Uses uses_around(uint32_t at, std::vector<uint32_t> Node::* direction, PipeId pipe,
                                 Order order) const;

  const Trials& trials_;
  const PipeId vector_pipe_ = trials_.chip.vector_unit().pipe;
  /// By instruction.
  std::vector<Node> nodes_;
};

}  // namespace npusim::api::advice
