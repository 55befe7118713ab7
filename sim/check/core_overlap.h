#pragma once

// Finds bytes that two blocks touch with no barrier between them.

#include <map>
#include <span>
#include <vector>

#include "sim/check/claim.h"
#include "sim/check/doubts.h"
#include "sim/reporter.h"

namespace npusim {

class CoreOverlapChecker {
 public:
  /// `cluster` and `group` count the blocks that share each kind of barrier. If the cores ran
  /// `independent`ly, any overlap throws NeedsFixedOrder, and their writes are marked defined here.
  CoreOverlapChecker(const Chip& chip, Reporter& reporter, int64_t cluster, int64_t group,
                     bool independent)
      : chip_(chip),
        reporter_(reporter),
        doubtful_(reporter),
        cluster_(cluster),
        group_(group),
        independent_(independent) {}

  /// Takes what one core did since its last barrier.
  void add(std::vector<Claim> claims);
  /// The cluster or the group with this block has met at a barrier.
  void cluster_met(int64_t block);
  void group_met(int64_t block, bool is_only_group);
  /// The run is over.
  void finish();

  /// Overlaps with a read, or in an input, are errors only if their bytes matter: see Doubts.
  [[nodiscard]] const Reporter& doubtful() const { return doubtful_; }
  [[nodiscard]] const Doubts& doubts() const { return doubts_; }

 private:
  struct Cluster {
    std::vector<Claim> fresh;
    /// From before its last barrier.
    std::vector<Claim> settled;
  };

  void settle(int64_t index, Cluster& cluster);
  void check(const std::vector<Claim>& claims);
  void check_region(std::span<const Claim* const> claims);
  void collect_doubts(std::span<const Claim* const> claims);
  [[nodiscard]] bool stores_lines(const Claim& claim) const;
  /// The `earlier` claims hold one of kind `rival` in these bytes, or in their line.
  void report(const Claim& claim, Range bytes, std::span<const Claim* const> earlier,
              Claim::Kind rival, bool by_line);

  const Chip& chip_;
  Reporter& reporter_;
  Reporter doubtful_;
  Doubts doubts_;
  int64_t cluster_;
  int64_t group_;
  bool independent_;
  int64_t parties_ = 0;
  std::map<int64_t, Cluster> clusters_;
  /// Each group's claims from before its last barrier.
  std::map<int64_t, std::vector<Claim>> groups_;
};

}  // namespace npusim
