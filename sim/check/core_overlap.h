#pragma once

// Finds bytes that two blocks touch with no barrier between them.

#include <map>
#include <span>
#include <vector>

#include "sim/memory/region.h"
#include "sim/reporter.h"

namespace npusim {

/// Accesses of one block to a shared region.
struct Claim {
  enum class Kind : uint8_t { read, write, atomic };
  Region* region = nullptr;
  Span span{};
  Kind kind{};
  bool by_scalar_unit = false;
  uint32_t instruction = 0;
  BufferId buffer = 0;
  int64_t buffer_position = 0;
  int core = 0;
  int64_t block = 0;
  /// Claims of one party are ordered among themselves, or were already checked.
  int64_t party = 0;
};

class CoreOverlapChecker {
 public:
  /// `cluster` and `group` count the blocks that share each kind of barrier. If the cores ran
  /// `independent`ly, any overlap throws NeedsFixedOrder, and their writes are marked defined here.
  CoreOverlapChecker(const Chip& chip, Reporter& reporter, int64_t cluster, int64_t group,
                     bool independent)
      : chip_(chip),
        reporter_(reporter),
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

 private:
  struct Cluster {
    std::vector<Claim> fresh;
    /// From before its last barrier.
    std::vector<Claim> settled;
  };

  void settle(int64_t index, Cluster& cluster);
  void check(const std::vector<Claim>& claims);
  void check_region(std::span<const Claim* const> claims);
  [[nodiscard]] bool stores_lines(const Claim& claim) const;
  void report(const Claim& claim, Range bytes, std::span<const Claim* const> earlier, bool by_line);

  const Chip& chip_;
  Reporter& reporter_;
  int64_t cluster_;
  int64_t group_;
  bool independent_;
  int64_t parties_ = 0;
  std::map<int64_t, Cluster> clusters_;
  /// Each group's claims from before its last barrier.
  std::map<int64_t, std::vector<Claim>> groups_;
};

}  // namespace npusim
