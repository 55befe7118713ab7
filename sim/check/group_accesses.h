#pragma once

// Happens-before among cores that signal each other: finds the pairs of their accesses to shared
// memory that no chain of cross-core flags orders.

#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "sim/check/clocks.h"
#include "sim/check/shared_access.h"

namespace npusim {

/// How far one core is known to have come.
struct Progress {
  VectorClock accesses{};
  /// Its cross-core waits and sets.
  int64_t waits = 0;
  int64_t sets = 0;
};

/// By member of a group.
using GroupClock = std::vector<Progress>;
void join(GroupClock& into, const GroupClock& other);

class GroupAccesses {
 public:
  using Conflict = std::function<void(const SharedAccess& earlier, const SharedAccess& later)>;

  GroupAccesses(const Chip& chip, size_t members, Conflict conflict)
      : line_bytes_(chip.scalar_line_bytes), members_(members), conflict_(std::move(conflict)) {}

  /// Takes what a member did while it knew `known`. It must hand an access over before it lets
  /// anyone know of it, so that only the earlier of two can be ordered before the other.
  void add(size_t member, std::span<const SharedAccess> accesses, const GroupClock& known);
  /// Drops a member's accesses up to a clock that all the others know.
  void forget(size_t member, const VectorClock& known_to_all);
  void clear() { regions_.clear(); }

 private:
  /// One pipe's accesses of one kind, by clock.
  struct Log {
    std::deque<SharedAccess> accesses{};
    Range bounds{INT64_MAX, INT64_MIN};
  };
  struct Logs {
    /// By member, pipe, kind and guard.
    std::map<std::tuple<size_t, PipeId, SharedAccess::Kind, Guard>, Log> logs{};
    /// In a large group, all bytes read and all lines written: most accesses meet neither.
    ByteSet read{};
    ByteSet written{};
  };

  void check(size_t member, const SharedAccess& access, const Logs& logs, const GroupClock& known);
  /// Scalar stores write back whole lines.
  [[nodiscard]] Span reach_of(const SharedAccess& access) const;

  int64_t line_bytes_;
  size_t members_;
  Conflict conflict_;
  std::map<uint32_t, Logs> regions_;
};

}  // namespace npusim
