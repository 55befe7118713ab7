#pragma once

// Finds accesses of one core that nothing orders.

#include <bit>
#include <memory>
#include <vector>

#include "sim/check/access_log.h"
#include "sim/check/clocks.h"
#include "sim/check/shared_access.h"
#include "sim/memory/buffer_table.h"
#include "sim/reporter.h"
#include "sim/view/operation.h"

namespace npusim {

/// Who makes an access.
struct Accessor {
  PipeId pipe = kScalarPipe;
  uint32_t instruction = 0;
  /// The scalar pipe's clock when the instruction was issued.
  int64_t issued = 0;
};

class RaceChecker {
 public:
  RaceChecker(const Program& program, const Chip& chip, Clocks& clocks, BufferTable& buffers,
              Reporter& reporter, WriteHistories& writes);

  /// Call before an access takes effect. Overlapping writes are judged by settle().
  void check(const Accessor& accessor, const LiveBuffer& buffer, const Span& span, Access access);
  void check(const Accessor& accessor, const View& view) {
    if (!follows_all(accessor.pipe, view)) {
      for (const Span& span : view.spans) {
        check(accessor, *view.buffer, span.shifted(view.position), view.access);
      }
    }
  }
  /// Call after it took effect: a write that changed no byte raced with nothing.
  void settle(const Accessor& accessor) {
    if (!watches_.empty()) {
      judge_watches(accessor);
    }
  }
  /// Whether check() would have nothing to do for any scalar access within `range`.
  bool is_quiet(const LiveBuffer& buffer, Range range, Access access);
  /// The writes near `range` that the scalar unit does not know to be complete.
  std::vector<AccessRecord> writes_in_flight(const LiveBuffer& buffer, Range range);
  void record(const Accessor& accessor, const LiveBuffer& buffer, const Span& span, Access access,
              uint32_t slot);
  void record(const Accessor& accessor, const View& view, uint32_t slot) {
    const Region& region = *view.buffer->region;
    if (region.speculation.is_only_read()) {
      return;
    }
    AliasSet* set = sets_[view.buffer->alias_set].get();
    const size_t index = (view.access == Access::read ? 0 : kMostPipes) + accessor.pipe;
    const int64_t now = clocks_.now(accessor.pipe);
    if (set != nullptr && !region.is_shared() && view.spans.size() == 1 &&
        set->logs[index].renew(view.spans.data()->shifted(view.position), accessor.instruction,
                               now)) {
      set->newest[index] = now;
      return;
    }
    for (const Span& span : view.spans) {
      record(accessor, *view.buffer, span.shifted(view.position), view.access, slot);
    }
  }

  /// Says that no other block runs, so that nobody needs to know which bytes it changes.
  void set_alone(bool alone) { alone_ = alone; }
  /// Accesses that begin and end under the chip-wide lock do not conflict with other cores' such.
  void set_locked(bool locked);
  /// While an issued instruction has yet to take effect, scalar accesses after it stay apart from
  /// those before it.
  void set_deferring(bool deferring) { deferring_ = deferring; }
  [[nodiscard]] bool deferring() const { return deferring_; }
  /// Call when the core's memories, or one buffer's bytes, become undefined.
  void begin_block();
  void reopen(const LiveBuffer& buffer);
  /// Drops what only this core can race with; call when all its pipes are drained.
  void forget_private();
  /// Calls `visit(Region, Span)` for the accesses to shared regions that it has yet to hand over.
  template <class Visit>
  void for_each_shared(Visit visit) const {
    for (const AliasSet* set : shared_sets_) {
      for (const AccessLog& log : set->logs) {
        for (const AccessRecord& record : log.records()) {
          visit(*set->region, record.span);
        }
      }
    }
  }
  /// Hands over its accesses to shared regions, and drops everything.
  std::vector<SharedAccess> take_accesses(int core, int64_t block);
  /// Lists those that are later than `since`, and keeps them.
  [[nodiscard]] std::vector<SharedAccess> accesses_since(const VectorClock& since, int core,
                                                         int64_t block) const;
  /// Of its searches and comparisons: see sim/core/effort.h.
  [[nodiscard]] int64_t effort() const { return effort_; }
  /// Frees its logs, once the core has handed over its last accesses.
  void release() { std::ranges::fill(sets_, nullptr); }

 private:
  static constexpr int kLogKinds = 3;

  struct AliasSet {
    Region* region = nullptr;
    /// A bit for each log that holds anything.
    uint64_t used = 0;
    /// By SharedAccess::Kind, then pipe.
    std::array<AccessLog, size_t{kLogKinds} * kMostPipes> logs;
    /// No record of the log is later.
    std::array<int64_t, size_t{kLogKinds} * kMostPipes> newest{};
    /// Bytes that two unordered loads both wrote, and the last such pair: a race once they are
    /// read.
    ByteSet conflicting;
    std::array<uint32_t, 2> conflicting_loads{};
  };
  /// Bytes about to be overwritten, as they were.
  struct Watch {
    const LiveBuffer* buffer;
    Range range;
    size_t saved_at;
    /// The unordered write, unless the bytes are only watched for other cores' sake.
    std::optional<AccessRecord> rival;
    PipeId rival_pipe;
    std::vector<Range> undefined{};
  };

  [[nodiscard]] static bool has_history(const Region& region) {
    return region.is_shared() && !region.speculation.is_active();
  }
  /// The common case, in which the view's whole alias set holds nothing that it could race with.
  [[nodiscard]] bool follows_all(PipeId pipe, const View& view) const {
    const AliasSet* set = sets_[view.buffer->alias_set].get();
    if ((set != nullptr && !set->conflicting.untouched()) ||
        (view.access != Access::read && has_history(*view.buffer->region))) {
      return false;
    }
    constexpr uint64_t kReadLogs = (uint64_t{1} << kMostPipes) - 1;
    uint64_t rivals =
        set == nullptr ? 0 : set->used & (view.access == Access::read ? ~kReadLogs : ~uint64_t{0});
    for (; rivals != 0; rivals &= rivals - 1) {
      const unsigned index = std::countr_zero(rivals);
      const int64_t known = clocks_.known(pipe)[index % kMostPipes];
      if (set->newest[index] > known &&
          set->logs[index].may_conflict(known, Range{view.low, view.high}.shifted(view.position))) {
        return false;
      }
    }
    return true;
  }
  template <class Visit>
  void for_each_unordered(const Accessor& accessor, const LiveBuffer& buffer, const Span& span,
                          SharedAccess::Kind kind, Visit visit);
  void check_conflicting(const Accessor& accessor, const LiveBuffer& buffer, const Span& span);
  void watch(const LiveBuffer& buffer, Range range, std::optional<AccessRecord> rival, PipeId pipe);
  void judge_watches(const Accessor& accessor);
  void report(const Accessor& accessor, const LiveBuffer& buffer, Range range, bool writes,
              const AccessRecord& rival, PipeId rival_pipe, bool rival_writes);
  [[nodiscard]] std::string remedy(PipeId first, PipeId second) const;

  const Chip& chip_;
  Clocks& clocks_;
  BufferTable& buffers_;
  Reporter& reporter_;
  WriteHistories& writes_;
  int64_t effort_ = 0;
  bool alone_ = false;
  bool locked_ = false;
  bool deferring_ = false;
  /// A bit for each log of a pipe that needs no barrier.
  uint64_t ordered_logs_ = 0;
  std::vector<std::unique_ptr<AliasSet>> sets_;
  /// The alias sets that hold anything, in this core's memories and in shared ones.
  std::vector<AliasSet*> private_sets_;
  std::vector<AliasSet*> shared_sets_;
  std::vector<Watch> watches_;
  std::vector<std::byte> saved_;
};

}  // namespace npusim
