#pragma once

// Finds bytes that two blocks touch with no barrier between them.

#include <map>
#include <span>
#include <vector>

#include "isa/teams.h"
#include "sim/check/racy_bytes.h"
#include "sim/check/shared_access.h"
#include "sim/reporter.h"

namespace npusim {

class CoreOverlapChecker {
 public:
  /// `cluster` and `group` count the blocks that share each kind of barrier.
  CoreOverlapChecker(const Chip& chip, Reporter& reporter, WriteHistories& writes,
                     std::span<const CorePlace> places, int64_t cluster, int64_t group)
      : chip_(chip),
        reporter_(reporter),
        writes_(writes),
        places_(places),
        maybe_benign_(reporter),
        cluster_(cluster),
        group_(group) {}

  /// Takes what one core did since its last barrier.
  void add(std::vector<SharedAccess> accesses);
  /// Judges two accesses that their cores' cross-core flags leave unordered.
  void check_pair(SharedAccess earlier, SharedAccess later);
  /// The cluster or the group with this block has passed a barrier.
  void cluster_synced(int64_t block);
  void group_synced(int64_t block, bool is_only_group);
  /// The run is over.
  void finish();

  /// Overlaps with a read, or in an input, are errors only if their bytes matter: see RacyBytes.
  [[nodiscard]] const Reporter& maybe_benign() const { return maybe_benign_; }
  [[nodiscard]] const RacyBytes& racy() const { return racy_; }

 private:
  struct Cluster {
    std::vector<SharedAccess> fresh;
    /// From before its last barrier.
    std::vector<SharedAccess> settled;
  };

  void settle(int64_t index, Cluster& cluster);
  void check(const std::vector<SharedAccess>& accesses);
  void check_region(std::span<const SharedAccess* const> accesses);
  void collect_racy_bytes(std::span<const SharedAccess* const> accesses);
  [[nodiscard]] std::string who(const SharedAccess& access) const;
  [[nodiscard]] bool stores_lines(const SharedAccess& access) const;
  /// The `earlier` accesses hold one of kind `rival` in these bytes, or in their line.
  void report(const SharedAccess& access, Range bytes, std::span<const SharedAccess* const> earlier,
              SharedAccess::Kind rival, bool by_line);

  const Chip& chip_;
  Reporter& reporter_;
  WriteHistories& writes_;
  std::span<const CorePlace> places_;
  /// Whether the accesses in hand are of cores that can signal each other.
  bool can_signal_ = false;
  Reporter maybe_benign_;
  RacyBytes racy_;
  int64_t cluster_;
  int64_t group_;
  int64_t segments_ = 0;
  std::map<int64_t, Cluster> clusters_;
  /// Each group's accesses from before its last barrier.
  std::map<int64_t, std::vector<SharedAccess>> groups_;
};

}  // namespace npusim
