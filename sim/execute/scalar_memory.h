#pragma once

// Scalar loads and stores. One checked access opens a site, through which the interpreter makes the
// like of it unchecked until anything else happens on the core.

#include <vector>

#include "sim/execute/core_context.h"
#include "sim/execute/decode.h"

namespace npusim {

/// Where a register's undefined value began, or kDefined.
using Taint = BufferId;
constexpr Taint kDefined = UINT32_MAX;

class ScalarMemory {
 public:
  /// Adds the cost of accesses to `cycles`; of those through an open site, once it is closed.
  ScalarMemory(CoreContext& core, const DecodedProgram& decoded, int64_t& cycles);

  ScalarSite* sites() { return sites_.data(); }

  /// Each is one checked access, at the reporter's instruction.
  uint64_t load(uint32_t site, uint64_t address, DType type, Taint& taint);
  void store(uint32_t site, uint64_t address, DType type, uint64_t value, Taint taint);

  /// Records what went through the open sites, and closes them.
  void close_sites() {
    if (!open_.empty()) {
      close_open_sites();
    }
  }
  /// By site, since the run began.
  [[nodiscard]] int64_t total_cycles(uint32_t site) const { return books_[site].total_cycles; }

 private:
  /// What is needed to record a site's accesses.
  struct Book {
    LiveBuffer* buffer = nullptr;
    Access access{};
    /// Whether the bytes from position `recorded` up to ScalarSite::next have yet to be recorded.
    bool tracks = false;
    int64_t recorded = 0;
    int64_t total_cycles = 0;
  };
  struct Target {
    LiveBuffer& buffer;
    Range bytes;
    bool in_bounds;
  };

  Target check(uint32_t site, uint64_t address, DType type, Access access);
  [[nodiscard]] bool must_record(const Region& region, Access access) const;
  void record(uint32_t site, const LiveBuffer& buffer, Range bytes, Access access);
  void open(uint32_t site, const Target& target, Access access);
  void close(uint32_t site);
  void close_open_sites();
  void settle_stores(const Region& region);

  CoreContext& core_;
  const DecodedProgram& decoded_;
  int64_t& cycles_;
  std::vector<ScalarSite> sites_;
  std::vector<Book> books_;
  std::vector<uint32_t> open_;
};

}  // namespace npusim
