#pragma once

// Happens-before within one core: a vector clock for each pipe.

#include <algorithm>
#include <array>
#include <vector>

#include "isa/chip.h"

namespace npusim {

/// For each pipe, how many of its accesses are known to be complete.
using VectorClock = std::array<int64_t, kMostPipes>;

class Clocks {
 public:
  /// Names a clock that is kept for a pipe to learn later, as a raised flag's is.
  using Slot = uint32_t;

  explicit Clocks(size_t pipes) : pipes_(pipes) {}

  [[nodiscard]] size_t pipes() const { return pipes_; }
  void tick(PipeId pipe) { ++now_[pipe]; }
  [[nodiscard]] int64_t now(PipeId pipe) const { return now_[pipe]; }
  [[nodiscard]] const VectorClock& now() const { return now_; }
  [[nodiscard]] const VectorClock& known(PipeId pipe) const { return known_[pipe]; }

  void learn(PipeId pipe, const VectorClock& clock) { merge(known_[pipe], clock); }
  /// The pipe's earlier work is done before its own later work, or before another pipe's.
  void complete(PipeId pipe, PipeId before) {
    if (before != pipe) {
      learn(before, known_[pipe]);
    }
    known_[before][pipe] = now_[pipe];
  }
  void complete_all() { std::fill_n(known_.begin(), pipes_, now_); }

  Slot take_slot() {
    if (free_.empty()) {
      constexpr size_t kUsualSlots = 8;
      kept_.reserve(kUsualSlots);
      kept_.emplace_back();
      return kept_.size() - 1;
    }
    const Slot slot = free_.back();
    free_.pop_back();
    kept_[slot] = {};
    return slot;
  }
  void release(Slot slot) { free_.push_back(slot); }
  /// Keeps what a pipe knows, and if `completed` its own work so far.
  void keep(Slot slot, PipeId pipe, bool completed) {
    kept_[slot] = known_[pipe];
    if (completed) {
      kept_[slot][pipe] = now_[pipe];
    }
  }
  void keep(Slot slot, const VectorClock& clock) { kept_[slot] = clock; }
  [[nodiscard]] const VectorClock& kept(Slot slot) const { return kept_[slot]; }

  /// Every value of the pipe's clock that is known or kept, and maybe more, in ascending order.
  const std::vector<int64_t>& horizons(PipeId pipe) {
    horizons_.clear();
    for (size_t other = 0; other < pipes_; ++other) {
      horizons_.push_back(known_[other][pipe]);
    }
    for (const VectorClock& clock : kept_) {
      horizons_.push_back(clock[pipe]);
    }
    std::ranges::sort(horizons_);
    return horizons_;
  }

 private:
  void merge(VectorClock& into, const VectorClock& clock) const {
    constexpr size_t kUsualPipes = 4;
#pragma GCC unroll 4
    for (size_t other = 0; other < kUsualPipes; ++other) {
      into[other] = std::max(into[other], clock[other]);
    }
    for (size_t other = kUsualPipes; other < pipes_; ++other) {
      into[other] = std::max(into[other], clock[other]);
    }
  }

  size_t pipes_;
  VectorClock now_{};
  std::array<VectorClock, kMostPipes> known_{};
  std::vector<VectorClock> kept_;
  std::vector<Slot> free_;
  std::vector<int64_t> horizons_;
};

}  // namespace npusim
