#pragma once

// A kernel that computes on padding meets the same undefined bytes in each turn of its loop, and on
// each core. This remembers what an operation made of them, so that it need not follow each range
// again. Nothing but the host's time depends on what it holds.

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/memory/undefined_pattern.h"
#include "sim/view/operation.h"

namespace npusim {

/// What one operation does to the undefined bytes of a core's own memories.
class UndefinedEffect {
 public:
  /// Call before the operation takes effect. `results` are the undefined ones of its first view.
  UndefinedEffect(const Operation& operation, std::vector<TaintedBytes> results);
  /// Call once those are marked.
  void complete(const Operation& operation);

  /// Whether the same operation would do the same again. If so, lays the poison that it reads.
  [[nodiscard]] bool begin_again(const Operation& operation) const;
  void mark_results(const Operation& operation) const;
  [[nodiscard]] const std::vector<TaintedBytes>& results() const { return results_; }
  [[nodiscard]] int64_t host_bytes() const;

 private:
  /// Each comes with a view of its region.
  using Patterns = std::vector<std::pair<size_t, UndefinedPattern>>;
  static Patterns patterns_of(const Operation& operation, bool (*is_wanted)(const View&));

  Patterns before_;
  Patterns after_;
  std::vector<std::pair<size_t, Range>> poisoned_;
  std::vector<TaintedBytes> results_;
};

/// One run's effects. Each host thread keeps its own.
class UndefinedMemo {
 public:
  UndefinedMemo();

  /// An effect that it has begun again, or null. That lasts until this thread's next call.
  [[nodiscard]] const UndefinedEffect* recall(const Operation& operation) const;
  /// After recall() gave null: whether to keep the effect, which took this many ranges to work out.
  [[nodiscard]] bool wants(const Operation& operation, size_t ranges) const;
  void keep(const Operation& operation, UndefinedEffect effect) const;

 private:
  struct Table;
  [[nodiscard]] Table& table() const;

  uint64_t run_;
};

}  // namespace npusim
