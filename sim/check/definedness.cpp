#include "sim/check/definedness.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/view/walk.h"

namespace npusim {

bool DefinednessTracker::is_racy(const Region& region, Range range) const {
  bool found = false;
  if (racy_ != nullptr) {
    racy_->for_each(region.index, block_, range, [&](Range) { found = true; });
  }
  return found;
}

bool DefinednessTracker::reads_undefined(const View& view) const {
  const Region& region = *view.buffer->region;
  const bool is_defined = region.defined.contains(positions_of(view)) ||
                          std::ranges::all_of(view.spans, [&](const Span& span) {
                            return region.defined.contains(span.shifted(view.position));
                          });
  if (!is_defined || is_racy(region, positions_of(view))) {
    return true;
  }
  view.defined_in = region.is_shared() ? 0 : region.generation;
  return false;
}

BufferId DefinednessTracker::origin_of(const LiveBuffer& buffer, Range range) {
  const Region& region = *buffer.region;
  const int64_t first = region.defined.find<false>(range);
  if (!region.tainted.meets({first, first + 1})) {
    return buffer.id;
  }
  return region.is_shared() ? region.taint_origin : buffer.origin;
}

void DefinednessTracker::trace(const Operation& operation, UndefinedRule rule) {
  reads_undefined_ = true;
  collect(operation);
  rule(operation, undefined_);
}

void DefinednessTracker::taint_everything(const Operation& operation) {
  reads_undefined_ = true;
  collect(operation);
  origin_ = *scalar_origin_;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    undefined_[slot] = {{0, view.elements * view.element_bytes}};
  }
}

void DefinednessTracker::collect(const Operation& operation) {
  undefined_.assign(operation.views.size(), {});
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    if (view.access == Access::write || !reads_undefined(view)) {
      continue;
    }
    Region& region = *view.buffer->region;
    // Bytes outside a tensor were reported as such, and need no second finding.
    const Range inside =
        view.memory == kGlobalMemory ? Range{0, view.buffer->padded_size} : region.extent();
    for_each_run(view, [&](Range run, int64_t dense) {
      region.defined.for_each<false>(run & inside, [&](Range range) {
        if (undefined_[slot].empty()) {
          origin_ = origin_of(*view.buffer, range);
        }
        region.poison(range);
        undefined_[slot].push_back(range.shifted(dense - run.begin));
      });
      if (racy_ != nullptr) {
        racy_->for_each(region.index, block_, run, [&](Range range) {
          undefined_[slot].push_back(range.shifted(dense - run.begin));
        });
      }
    });
  }
}

void DefinednessTracker::define(Region& region, const Span& span) const {
  if (region.is_shared()
          ? !region.speculation.is_contended() && span.bounds().meets(region.extent())
          : !region.defined.contains(span.bounds())) {
    region.defined.add(span);
  }
}

void DefinednessTracker::taint(LiveBuffer& buffer, Range range, BufferId origin) const {
  Region& region = *buffer.region;
  range = range & region.extent();
  if (range.empty()) {
    return;
  }
  if (region.speculation.is_contended()) {
    region.speculation.abandon();
  }
  region.undefine(range);
  region.tainted.add(range);
  region.taint_store = reporter_.instruction();
  region.taint_origin = buffer.origin = origin;
}

void DefinednessTracker::taint_results(const View& view, const std::vector<Range>& tainted) const {
  auto next = tainted.begin();
  for_each_run(view, [&](Range run, int64_t dense) {
    const Range part{dense, dense + run.size()};
    for (; next != tainted.end() && next->begin < part.end; ++next) {
      taint(*view.buffer, (*next & part).shifted(run.begin - dense), origin_);
      if (next->end > part.end) {
        break;
      }
    }
  });
}

void DefinednessTracker::mark_results(const Operation& operation, size_t slot) {
  const View& view = operation.views[slot];
  Region& region = *view.buffer->region;
  if (view.clobbers) {
    for_each_run(view, [&](Range run, int64_t) { region.forget(run); });
    return;
  }
  for (const Span& span : view.spans) {
    define(region, span.shifted(view.position));
  }
  view.defined_in = region.is_shared() ? 0 : region.generation;
  if (reads_undefined_ && !undefined_[slot].empty()) {
    taint_results(view, undefined_[slot]);
  }
}

bool DefinednessTracker::is_tainted(const Operation& operation, int64_t element) const {
  const int64_t size = operation.views[0].element_bytes;
  return reads_undefined_ && std::ranges::any_of(undefined_[0], [&](Range range) {
           return range.meets({element * size, (element + 1) * size});
         });
}

void require_defined(Reporter& reporter, const View& view) {
  for (const Span& span : view.spans) {
    if (!view.buffer->region->defined.contains(span.shifted(view.position))) {
      const BufferId origin =
          DefinednessTracker::origin_of(*view.buffer, span.bounds().shifted(view.position));
      reporter.stop(FindingKind::uninitialized,
                    fmt::format("undefined bytes of '{}' decide an address; they began in {}",
                                reporter.name(view.buffer->id), reporter.origin(origin)),
                    "write every index that the instruction reads, or mask the others");
    }
  }
}

}  // namespace npusim
