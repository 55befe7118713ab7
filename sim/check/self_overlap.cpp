#include "sim/check/self_overlap.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "sim/check/undefined_rule.h"

namespace npusim {
namespace {

using Runs = std::vector<Range>;

/// A set of bytes that costs by its ranges, wherever they lie.
class RangeSet {
 public:
  void add(Range range) {
    auto entry = begins_.lower_bound(range.begin);
    for (; entry != begins_.end() && entry->second <= range.end; entry = begins_.erase(entry)) {
      range = {std::min(range.begin, entry->second), std::max(range.end, entry->first)};
    }
    begins_.emplace_hint(entry, range.end, range.begin);
  }
  void add(const Runs& runs) {
    for (const Range& run : runs) {
      add(run);
    }
  }
  /// The first of the bytes that are in the set; empty if there are none.
  [[nodiscard]] Range first_within(Range range) const {
    const auto entry = begins_.upper_bound(range.begin);
    return entry == begins_.end() ? Range{} : range & Range{entry->second, entry->first};
  }
  [[nodiscard]] Range first_within(const Runs& runs) const {
    const auto run =
        std::ranges::find_if(runs, [&](Range range) { return !first_within(range).empty(); });
    return run == runs.end() ? Range{} : first_within(*run);
  }

 private:
  /// By end.
  std::map<int64_t, int64_t> begins_;
};

void append(Runs& runs, Range run) {
  if (!runs.empty() && runs.back().end == run.begin) {
    runs.back().end = run.end;
  } else {
    runs.push_back(run);
  }
}

Runs runs_of(const View& view) {
  Runs runs;
  for_each_run(view, [&](Range run, int64_t) { append(runs, run); });
  return runs;
}

Range first_shared(const Runs& a, const Runs& b) {
  RangeSet set;
  set.add(a);
  return set.first_within(b);
}

/// Hands out a view's elements in order.
class Cursor {
 public:
  explicit Cursor(const View& view) : size_(view.element_bytes), runs_(runs_of(view)) {}

  /// Of those that lie side by side from here on; 0 at the end.
  [[nodiscard]] int64_t adjacent() const {
    return next_ == runs_.size() ? 0 : runs_[next_].size() / size_;
  }
  Range take_adjacent(int64_t count) {
    Range& run = runs_[next_];
    const Range taken{run.begin, run.begin + count * size_};
    run.begin = taken.end;
    next_ += run.empty() ? 1 : 0;
    return taken;
  }
  Runs take(int64_t count) {
    Runs runs;
    for (int64_t part = 0; count > 0; count -= part) {
      part = std::min(count, adjacent());
      runs.push_back(take_adjacent(part));
    }
    return runs;
  }

 private:
  int64_t size_;
  Runs runs_;
  size_t next_ = 0;
};

/// Hands out the bytes of a block-form view, a repeat at a time.
class Repeats {
 public:
  Repeats(const Chip& chip, const Operation& operation, size_t slot)
      : operation_(operation), view_(operation.views[slot]) {
    if (slot >= kMostJointViews || (operation.masked >> slot & 1) == 0) {
      cursor_.emplace(view_);
      return;
    }
    block_bytes_ = chip.block_bytes;
    block_step_ = operation.block_stride[slot] * block_bytes_;
    repeat_step_ = operation.repeat_stride[slot] * block_bytes_;
    whole_ = lanes_below(operation.lanes);
  }

  /// Call for each repeat in turn.
  Runs take(int64_t repeat) {
    const int64_t repeats = operation_.repeats;
    if (cursor_) {
      return cursor_->take((repeat + 1) * view_.elements / repeats -
                           repeat * view_.elements / repeats);
    }
    const bool is_short = repeat + 1 == repeats && operation_.operands.is_counted();
    Runs runs = is_short ? lanes_below(view_.elements - repeat * operation_.lanes) : whole_;
    for (Range& run : runs) {
      run = run.shifted(view_.position + repeat * repeat_step_);
    }
    return runs;
  }

 private:
  [[nodiscard]] Runs lanes_below(int64_t end) const {
    Runs runs;
    for (int64_t lane = 0; lane < end; ++lane) {
      if ((operation_.mask[lane / 64] >> lane % 64 & 1) != 0) {
        const int64_t byte = lane * view_.element_bytes;
        append(runs, Range{0, view_.element_bytes}.shifted(byte / block_bytes_ * block_step_ +
                                                           byte % block_bytes_));
      }
    }
    return runs;
  }

  const Operation& operation_;
  const View& view_;
  std::optional<Cursor> cursor_;
  int64_t block_bytes_ = 1;
  int64_t block_step_ = 0;
  int64_t repeat_step_ = 0;
  Runs whole_;
};

/// Whether the strides of each piece show that it visits no byte twice.
bool has_nested_strides(const View& view) {
  return std::ranges::all_of(view.pieces, [&](const Strided& piece) {
    std::array<std::pair<int64_t, int64_t>, kMostAxes> axes{};
    for (int axis = 0; axis < piece.rank; ++axis) {
      axes[axis] = {std::abs(piece.stride[axis]), piece.count[axis]};
    }
    std::ranges::sort(axes);
    int64_t reach = view.element_bytes;
    return std::ranges::all_of(axes, [&](const auto& axis) {
      const auto [stride, count] = axis;
      return count <= 1 || stride >= std::exchange(reach, reach + (count - 1) * stride);
    });
  });
}

Range first_written_twice(const Runs& runs) {
  RangeSet written;
  for (const Range& run : runs) {
    if (const Range again = written.first_within(run); !again.empty()) {
      return again;
    }
    written.add(run);
  }
  return {};
}

bool coincide(const View& a, const View& b) {
  return a.position == b.position && a.element_bytes == b.element_bytes &&
         (a.contiguous && b.contiguous ? a.elements == b.elements : a.pieces == b.pieces);
}

/// Whether this source may carry results from one repeat to the next.
bool may_accumulate(const Operation& operation, size_t source) {
  const DType type = operation.type;
  return info(operation.opcode).has(Trait::accumulates) && source == 2 &&
         (type == DType::f16 || type == DType::f32 || type == DType::i32) &&
         (operation.repeat_stride[0] == 0 || operation.repeat_stride[source] == 0);
}

/// A repeat reads its sources and then writes. Operands of one size coincide in it, or lie apart.
Range first_hazard_by_repeats(const Chip& chip, const Operation& operation, size_t to,
                              size_t from) {
  const bool are_alike = operation.views[to].elements == operation.views[from].elements &&
                         operation.views[to].element_bytes == operation.views[from].element_bytes;
  if (operation.repeats == 1 && !are_alike) {
    return {};
  }
  Repeats destination(chip, operation, to);
  Repeats source(chip, operation, from);
  RangeSet written;
  for (int64_t repeat = 0; repeat < operation.repeats; ++repeat) {
    const Runs writes = destination.take(repeat);
    const Runs reads = source.take(repeat);
    Range hazard = written.first_within(reads);
    if (hazard.empty() && are_alike && reads != writes) {
      hazard = first_shared(writes, reads);
    }
    if (!hazard.empty()) {
      return hazard;
    }
    if (!may_accumulate(operation, from)) {
      written.add(writes);
    }
  }
  return {};
}

/// Elements go in order, so a source may run ahead of the destination. No vendor promises that of a
/// DMA, but Cambricon's kernels rely on it within a core's own memory.
Range first_hazard_by_elements(const Chip& chip, const Operation& operation, const View& to,
                               const View& from) {
  const bool moves = only_moves(operation);
  const bool in_any_order = info(operation.opcode).has(Trait::copies) &&
                            (operation.form != Form::flat || to.buffer->region->is_shared());
  // Each vector is read before it is written, and then wider results gain on their source.
  const int64_t most = from.element_bytes < to.element_bytes
                           ? std::max<int64_t>(1, chip.vector_bytes / to.element_bytes)
                           : to.elements;
  Cursor destination(to);
  Cursor source(from);
  RangeSet written;
  while (const int64_t count = std::min({most, destination.adjacent(), source.adjacent()})) {
    const Range writes = destination.take_adjacent(count);
    const Range reads = source.take_adjacent(count);
    if (const Range hazard = written.first_within(reads); !hazard.empty()) {
      return hazard;
    }
    if (reads.begin < writes.begin && reads.meets(writes)) {
      return reads & writes;
    }
    // Elements that move to their own place do not change, as in a broadcast in place.
    if (!moves || reads != writes) {
      written.add(writes);
    }
  }
  return in_any_order ? written.first_within(runs_of(from)) : Range{};
}

Range first_hazard(const Chip& chip, const Operation& operation, size_t to, size_t from) {
  const View& destination = operation.views[to];
  const View& source = operation.views[from];
  switch (operation.overlap) {
    case Overlap::none: break;
    case Overlap::in_place:
      if (coincide(destination, source)) {
        return {};
      }
      break;
    case Overlap::source_ahead:
      if (destination.position <= source.position) {
        return {};
      }
      break;
    case Overlap::in_order:
      return operation.form == Form::block
                 ? first_hazard_by_repeats(chip, operation, to, from)
                 : first_hazard_by_elements(chip, operation, destination, source);
    case Overlap::any: return {};
  }
  return first_shared(runs_of(destination), runs_of(source));
}

void report(const View& destination, Range bytes, std::string_view how, std::string_view hint,
            Reporter& reporter) {
  if (Finding* finding = reporter.report(FindingKind::race, Severity::error, -2)) {
    const Range offsets = bytes.shifted(-destination.buffer->position);
    reporter.name_bytes(finding->site, destination.buffer->id, offsets);
    finding->message = fmt::format("{} writes bytes {} to {} of '{}' {}", finding->site.name(),
                                   offsets.begin, offsets.end, finding->site.buffer, how);
    finding->hint = hint;
  }
}

std::string_view hint_for(const Operation& operation, size_t source) {
  if (operation.form == Form::block && source == 1 && operation.repeat_stride[0] == 0 &&
      may_accumulate(operation, 2)) {
    return "only the second source may carry a result from repeat to repeat, so swap the sources";
  }
  return operation.overlap == Overlap::none
             ? "give the destination its own memory"
             : "make the source and the destination coincide exactly, or keep them apart";
}

}  // namespace

void check_self_overlap(const Chip& chip, Operation& operation, Reporter& reporter) {
  const std::span<const View> views = operation.all_views();
  operation.order = Order::any;
  if (views.size() > 1 && info(operation.opcode).has(Trait::copies) && only_moves(operation) &&
      !views[0].contiguous && !has_nested_strides(views[0])) {
    if (const Range twice = first_written_twice(runs_of(views[0])); !twice.empty()) {
      report(views[0], twice, "more than once, in no fixed order",
             "make the destination's stride at least as long as a row", reporter);
    }
  }
  if (operation.form == Form::block && (operation.masked & 1) != 0 &&
      operation.block_stride[0] == 0 && views[0].access != Access::read) {
    if (const Range twice = first_written_twice(Repeats(chip, operation, 0).take(0));
        !twice.empty()) {
      report(views[0], twice, "more than once in a repeat, in no fixed order",
             "give the destination a block stride of at least 1, or mask all but one block",
             reporter);
    }
  }
  for (size_t to = 0; to < views.size(); ++to) {
    for (size_t from = 0; from < views.size() && views[to].access != Access::read; ++from) {
      // What is read of the destination itself is read first.
      if (views[from].access != Access::read || views[from].operand == views[to].operand ||
          !may_share_bytes(views[to], views[from])) {
        continue;
      }
      const bool is_distinct = has_nested_strides(views[to]);
      if (operation.overlap != Overlap::none && is_distinct && coincide(views[to], views[from])) {
        continue;
      }
      const Range hazard = first_hazard(chip, operation, to, from);
      if (!hazard.empty()) {
        report(views[to], hazard, "while it reads them for other elements",
               hint_for(operation, from), reporter);
      }
      const bool reads_results = !is_distinct || may_accumulate(operation, from);
      operation.order =
          std::max(operation.order, reads_results ? Order::ascending : Order::sources_first);
    }
  }
}

}  // namespace npusim
