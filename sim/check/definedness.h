#pragma once

// Follows undefined bytes through operations.

#include <span>
#include <vector>

#include "sim/check/racy_bytes.h"
#include "sim/memory/buffer_table.h"
#include "sim/reporter.h"
#include "sim/view/operation.h"

namespace npusim {

/// For each view, ascending ranges of its bytes in its own order.
using UndefinedRanges = std::span<std::vector<Range>>;
/// Called before an operation that reads undefined bytes takes effect. Replaces the undefined bytes
/// of the views that it reads with those that it leaves in the views that it writes.
using UndefinedRule = void (*)(const Operation& operation, UndefinedRanges undefined);

class DefinednessTracker {
 public:
  explicit DefinednessTracker(Reporter& reporter) : reporter_(reporter) {}

  /// Call before the operation takes effect: lays poison under the undefined bytes that it reads,
  /// and works out which of its results they taint.
  void before(const Operation& operation, UndefinedRule rule) {
    reads_undefined_ = false;
    if (scalar_origin_) [[unlikely]] {
      return taint_everything(operation);
    }
    for (const View& view : operation.all_views()) {
      if (view.access != Access::write && !is_known_defined(view) && reads_undefined(view)) {
        return trace(operation, rule);
      }
    }
  }
  /// Call for each view that it wrote, after it took effect.
  void after(const Operation& operation, const View& view, size_t slot) {
    if (reads_undefined_ || !is_known_defined(view)) {
      mark_results(operation, slot);
    }
  }
  /// Says where the undefined scalar operand of the next operations began, if they have one.
  void set_scalar_origin(std::optional<BufferId> origin) { scalar_origin_ = origin; }
  /// Makes the block take these bytes as undefined.
  void set_racy(const RacyBytes* racy, int64_t block) {
    racy_ = racy;
    block_ = block;
  }
  [[nodiscard]] bool is_racy(const Region& region, Range range) const;
  /// Whether an element of the first view was computed from undefined bytes.
  [[nodiscard]] bool is_tainted(const Operation& operation, int64_t element) const;

  /// Marks bytes as written with defined data, or with undefined data that began in `origin`.
  void define(Region& region, const Span& span) const;
  void taint(LiveBuffer& buffer, Range range, BufferId origin) const;
  /// Where the undefined bytes in this range began.
  static BufferId origin_of(const LiveBuffer& buffer, Range range);

 private:
  [[nodiscard]] bool is_known_defined(const View& view) const {
    const Region& region = *view.buffer->region;
    // A speculative run reads only preloaded tensors, and marks its writes itself.
    return view.defined_in == region.generation ||
           (region.speculation.is_contended() &&
            region.on_host(Range{view.low, view.high}.shifted(view.position)));
  }
  [[nodiscard]] bool reads_undefined(const View& view) const;
  void trace(const Operation& operation, UndefinedRule rule);
  void taint_everything(const Operation& operation);
  void mark_results(const Operation& operation, size_t slot);
  void collect(const Operation& operation);
  void taint_results(const View& view, const std::vector<Range>& tainted) const;

  Reporter& reporter_;
  const RacyBytes* racy_ = nullptr;
  int64_t block_ = 0;
  std::optional<BufferId> scalar_origin_;
  bool reads_undefined_ = false;
  BufferId origin_ = 0;
  /// For each view, ascending ranges of its bytes in its own order: first those that are undefined,
  /// then those that the operation taints.
  std::vector<std::vector<Range>> undefined_;
};

/// For a view whose values become addresses; stops the run unless they are defined.
void require_defined(Reporter& reporter, const View& view);

}  // namespace npusim
