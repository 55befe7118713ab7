#pragma once

// Follows undefined bits through operations, and through scalar loads and stores.

#include <optional>
#include <span>
#include <vector>

#include "sim/check/not_finite.h"
#include "sim/check/racy_bytes.h"
#include "sim/check/undefined_rule.h"
#include "sim/memory/buffer_table.h"
#include "sim/reporter.h"

namespace npusim {

class DefinednessTracker {
 public:
  explicit DefinednessTracker(Reporter& reporter) : reporter_(reporter) {}

  /// Call before the operation takes effect: lays poison under the undefined bytes that it reads,
  /// and works out which of its results they taint.
  void before(const Operation& operation, UndefinedRule rule) {
    is_tracing_ = false;
    if (traces_all_) [[unlikely]] {
      return trace(operation, rule);
    }
    for (const View& view : std::span(operation.views.data(), operation.views.size())) {
      if (view.access != Access::write && !is_known_defined(view) && reads_undefined(view)) {
        return trace(operation, rule);
      }
    }
  }
  /// Call for each view that it wrote, after it took effect.
  void after(const Operation& operation, const View& view, size_t slot, bool overflowed) {
    if (is_tracing_ || !is_known_defined(view)) {
      mark_results(operation, slot, overflowed);
    }
  }
  [[nodiscard]] bool is_tracing() const { return is_tracing_; }
  /// Whether an element of the first view was computed from undefined bytes.
  [[nodiscard]] bool is_tainted(const Operation& operation, int64_t element) const;

  /// Where the tainted scalar operand of the next operations began, if they have one.
  [[nodiscard]] const std::optional<TaintOrigin>& scalar_origin() const { return scalar_origin_; }
  void set_scalar_origin(const std::optional<TaintOrigin>& origin) {
    scalar_origin_ = origin;
    traces_all_ = origin || not_finite_;
  }

  /// For a replay: makes the block take these bytes as undefined.
  void set_racy(const RacyBytes* racy, int64_t block) {
    racy_ = racy;
    block_ = block;
  }
  [[nodiscard]] bool is_racy(const Region& region, Range range) const;
  /// For a replay: taints the NaNs and infinities that the kernel makes.
  void trace_not_finite(const NotFiniteTracer& tracer) {
    not_finite_ = tracer;
    traces_all_ = true;
  }
  [[nodiscard]] const std::optional<NotFiniteTracer>& not_finite() const { return not_finite_; }

  /// Marks bytes as written with defined data.
  void define(Region& region, const Span& span) const;
  /// Of the at most 8 bytes at `range`.
  [[nodiscard]] Taint load(const LiveBuffer& buffer, Range range) const;
  /// Call after define().
  void store(Region& region, Range range, const Taint& value) const;

 private:
  [[nodiscard]] bool is_known_defined(const View& view) const {
    const Region& region = *view.buffer->region;
    // A speculative run reads only preloaded tensors, and marks its writes at the end.
    return view.defined_in == region.generation ||
           (region.speculation.is_contended() &&
            region.on_host(Range{view.low, view.high}.shifted(view.position)));
  }
  [[nodiscard]] bool reads_undefined(const View& view) const;
  void append_tainted(std::vector<TaintedBytes>& to, const LiveBuffer& buffer, Range range,
                      int64_t shift) const;
  void trace(const Operation& operation, UndefinedRule rule);
  void mark_results(const Operation& operation, size_t slot, bool overflowed);
  void taint(Region& region, TaintedBytes bytes) const;

  Reporter& reporter_;
  bool traces_all_ = false;
  /// Whether `undefined_` is that of the current operation.
  bool is_tracing_ = false;
  /// For each view: first its bytes that are tainted, then those that the operation taints.
  std::vector<std::vector<TaintedBytes>> undefined_;
  const RacyBytes* racy_ = nullptr;
  int64_t block_ = 0;
  std::optional<TaintOrigin> scalar_origin_;
  std::optional<NotFiniteTracer> not_finite_;
};

/// For a view whose values become addresses; stops the run unless they are defined.
void require_defined(Reporter& reporter, View& view);

/// The undefined bits of each of a view's bytes, in its order; empty if there are none.
std::vector<std::byte> undefined_bits(const Reporter& reporter, const View& view);

}  // namespace npusim
