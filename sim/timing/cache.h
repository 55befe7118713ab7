#pragma once

// The L2 cache: which lines of global memory it holds, and which are dirty.

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <unordered_map>
#include <utility>

#include "sim/timing/cost.h"

namespace npusim {

/// Fully associative, write-allocate and write-back. It evicts pages of 64 lines in the order in
/// which they came.
class Cache {
 public:
  struct Outcome {
    int64_t missed_lines = 0;
    /// Lines that it held, at the ends of bursts that missed others. Such a burst goes to DRAM
    /// whole.
    int64_t refetched_lines = 0;
    int64_t lines_written_back = 0;
  };

  Cache(int64_t bytes, int64_t line_bytes);

  [[nodiscard]] bool is_empty() const { return pages_.empty(); }
  /// Fills it with dirty lines that the kernel does not touch.
  void fill_dirty() { foreign_lines_ = std::exchange(free_lines_, 0); }
  Outcome access(int64_t address, const Runs& runs, bool is_write);
  /// Takes the contents of another cache of the same size.
  void load(const Cache& other) {
    *this = other;
    recent_ = {};
  }

 private:
  struct Page {
    uint64_t present = 0;
    uint64_t dirty = 0;
  };
  struct Recent {
    /// A copy that is out of bounds may start below address 0, so -1 is a page too.
    int64_t number = std::numeric_limits<int64_t>::min();
    Page* page = nullptr;
  };
  static constexpr int kRecentBits = 10;

  int64_t touch(int64_t first_line, int64_t last_line, bool is_write);
  Recent& recent(int64_t number);
  Page& page(int64_t number);
  int64_t evict_oldest();

  int line_shift_;
  int64_t free_lines_;
  /// Of fill_dirty(); the oldest of all.
  int64_t foreign_lines_ = 0;
  std::unordered_map<int64_t, Page> pages_{};
  std::deque<int64_t> arrivals_{};
  /// Spares most accesses the hash table.
  std::array<Recent, 1 << kRecentBits> recent_{};
};

}  // namespace npusim
