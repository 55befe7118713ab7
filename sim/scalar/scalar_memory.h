#pragma once

// Scalar loads and stores. One checked access opens a window, within which the interpreter makes
// that instruction's accesses unchecked until anything else happens on the core.

#include <optional>
#include <set>
#include <vector>

#include "sim/check/core_context.h"
#include "sim/scalar/decode.h"

namespace npusim {

/// A site is one load or store instruction.
class ScalarMemory {
 public:
  ScalarMemory(CoreContext& core, const DecodedProgram& decoded, Machine& machine);

  /// Each is one checked access, at the reporter's instruction.
  uint64_t load(uint32_t site, uint64_t address, DType type, Taint& taint);
  void store(uint32_t site, uint64_t address, DType type, uint64_t value, const Taint& taint);

  /// Records what went through the open windows, and closes them.
  void close_windows() {
    if (!active_.empty()) {
      close_active_windows();
    }
  }
  /// Lets no window cover this address from now on.
  void keep_checked(uint64_t address) {
    if (checked_.insert(address).second) {
      close_windows();
    }
  }
  [[nodiscard]] const ScalarWindow& window(uint32_t site) const { return windows_[site]; }
  /// Nothing if the site has had no window.
  [[nodiscard]] std::optional<WindowHistory> history(uint32_t site) const {
    return sites_[site].history;
  }
  /// What a site's accesses cost, with the unchecked ones priced as its last checked one.
  [[nodiscard]] int64_t cycles(uint32_t site, int64_t executions) const;

 private:
  struct Site {
    /// Not null while it is among the active sites.
    LiveBuffer* buffer = nullptr;
    Access access{};
    int element_bytes = 1;
    /// Checked accesses since it became active.
    int64_t misses = 0;
    /// How many more times it gets a window as soon as it becomes active. An instruction that runs
    /// once between two closings would never use one.
    int64_t credit = 1;
    std::vector<uint8_t> marks{};
    /// How many elements its last window had marked.
    int64_t marked = 0;
    std::optional<WindowHistory> history{};
    int64_t checked_accesses = 0;
    int64_t checked_cycles = 0;
  };
  struct Target {
    LiveBuffer& buffer;
    Range bytes;
    bool in_bounds;
  };

  Target check(uint32_t site, uint64_t address, DType type, Access access);
  [[nodiscard]] bool must_record(const Region& region, Access access) const;
  void record(uint32_t site, const LiveBuffer& buffer, const Span& span, Access access);
  [[nodiscard]] Range nearby(const Site& site, const Target& target, Range whole) const;
  void open(uint32_t site, const Target& target, Access access);
  [[nodiscard]] const ScalarWindow* pending_store(uint64_t address, int element_bytes) const;
  void activate(uint32_t site, const Target& target, Access access);
  void close(uint32_t site);
  void close_active_windows();

  CoreContext& core_;
  const DecodedProgram& decoded_;
  Machine& machine_;
  std::vector<ScalarWindow> windows_;
  std::vector<Site> sites_;
  std::vector<uint32_t> active_;
  std::set<uint64_t> checked_;
};

}  // namespace npusim
