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
  explicit Clocks(size_t pipes) : pipes_(pipes) {}

  void tick(PipeId pipe) { ++now_[pipe]; }
  [[nodiscard]] int64_t now(PipeId pipe) const { return now_[pipe]; }
  [[nodiscard]] const VectorClock& known(PipeId pipe) const { return known_[pipe]; }

  void learn(PipeId pipe, const VectorClock& clock) {
    for (size_t other = 0; other < pipes_; ++other) {
      known_[pipe][other] = std::max(known_[pipe][other], clock[other]);
    }
  }
  /// The pipe's earlier work is done before its later work, or before another pipe's.
  void complete(PipeId pipe, PipeId before) {
    learn(before, known_[pipe]);
    known_[before][pipe] = now_[pipe];
  }
  void complete_all() { std::fill_n(known_.begin(), pipes_, now_); }

  /// Keeps what a pipe knows, and if `completed` its own work so far, for another to learn later.
  uint32_t hold(PipeId pipe, bool completed) {
    if (free_.empty()) {
      free_.push_back(held_.size());
      held_.emplace_back();
    }
    const uint32_t ticket = free_.back();
    free_.pop_back();
    for (size_t other = 0; other < pipes_; ++other) {
      held_[ticket][other] = completed && other == pipe ? now_[pipe] : known_[pipe][other];
    }
    return ticket;
  }
  void learn_held(PipeId pipe, uint32_t ticket) {
    learn(pipe, held_[ticket]);
    free_.push_back(ticket);
  }

  /// Every value of the pipe's clock that is known or held, and maybe more, in ascending order.
  const std::vector<int64_t>& horizons(PipeId pipe) {
    horizons_.clear();
    for (size_t other = 0; other < pipes_; ++other) {
      horizons_.push_back(known_[other][pipe]);
    }
    for (const VectorClock& clock : held_) {
      horizons_.push_back(clock[pipe]);
    }
    std::ranges::sort(horizons_);
    return horizons_;
  }

 private:
  size_t pipes_;
  VectorClock now_{};
  std::array<VectorClock, kMostPipes> known_{};
  std::vector<VectorClock> held_;
  std::vector<uint32_t> free_;
  std::vector<int64_t> horizons_;
};

}  // namespace npusim
