#include "isa/builder/dependences.h"

#include <algorithm>

namespace npusim::lowering {
namespace {

/// For each pipe, the last step whose work there is known to be complete.
using Clock = std::array<int, kMostPipes>;
/// What each pipe knows.
using Clocks = std::array<Clock, kMostPipes>;

std::vector<Point> bounds_of(const std::vector<Step>& steps) {
  std::vector<Point> bounds;
  for (const Step& step : steps) {
    for (const Use& use : step.uses) {
      bounds.push_back(use.begin);
      bounds.push_back(use.end);
    }
  }
  return bounds;
}

/// Runs through the steps with vector clocks. A second trip finds what a loop carries: it holds the
/// latest instance of every conflict, and a wait for that covers the earlier ones.
class Walker {
 public:
  Walker(const std::vector<Step>& steps, const Chip& chip)
      : steps_(steps), chip_(chip), history_(bounds_of(steps)), waits_(steps.size()) {
    know_all_before(0);
  }

  void trip() {
    const auto first = static_cast<int>(past_.size());
    past_.reserve(past_.size() + steps_.size());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Step& step = steps_[index];
      for (const Wait& wait : waits_[index]) {
        learn(wait, first + wait.producer);
      }
      if (!step.uses.empty()) {
        add_waits(step, first > 0, waits_[index]);
      }
      for (const Use& use : step.uses) {
        history_.record(use, now());
        if (step.finishes_in_order) {
          clocks_[use.pipe][use.pipe] = now();
        }
      }
      if (step.drains) {
        know_all_before(now());
      }
      past_.push_back(clocks_);
    }
  }

  std::vector<std::vector<Wait>> take_waits() { return std::move(waits_); }

 private:
  [[nodiscard]] int now() const { return static_cast<int>(past_.size()); }
  [[nodiscard]] bool has_flags() const { return chip_.ordering == Ordering::flags; }

  void know_all_before(int time) {
    for (Clock& clock : clocks_) {
      clock.fill(time - 1);
    }
  }

  /// Whether the chip by itself keeps this use behind the pipe's earlier work.
  [[nodiscard]] bool is_ordered(PipeId earlier, const Use& later) const {
    const Pipe& pipe = chip_.pipes[earlier];
    if (earlier == kScalarPipe) {
      return later.pipe == kScalarPipe || !has_flags();
    }
    if (later.pipe == kScalarPipe) {
      return later.begin.space == later.end.space &&
             later.begin.space < std::ssize(chip_.memories) &&
             (pipe.holds_scalar_access >> later.begin.space & 1) != 0;
    }
    return chip_.ordering == Ordering::regions || (earlier == later.pipe && pipe.ordered);
  }

  void add_waits(const Step& step, bool is_carried, std::vector<Wait>& waits) {
    const auto pipes = static_cast<PipeId>(chip_.pipes.size());
    std::vector<Wait> needed;
    for (Use use : step.uses) {
      const bool writes = use.writes;
      for (PipeId from = 0; from < pipes; ++from) {
        // A scalar load is complete before anything later issues, so only stores conflict.
        use.writes = writes && from != kScalarPipe;
        if (!is_ordered(from, use)) {
          const int producer = history_.latest_conflict(use, from);
          if (producer > clocks_[use.pipe][from]) {
            needed.push_back({from, use.pipe, producer, is_carried});
          }
        }
      }
    }
    // Those most likely to imply others go first: the scalar pipe's, then flags, the latest first.
    std::ranges::sort(needed, {}, [](const Wait& wait) {
      return std::tuple(wait.to, wait.from == wait.to, -wait.producer, wait.from);
    });
    for (Wait wait : needed) {
      if (wait.producer > clocks_[wait.to][wait.from]) {
        wait.to = has_flags() ? wait.to : kScalarPipe;
        learn(wait, wait.producer);
        waits.push_back(wait);
      }
    }
  }

  void learn(const Wait& wait, int producer) {
    // A barrier or drain covers all that was issued before it; a flag, what precedes its set.
    const bool is_flag = has_flags() && wait.from != wait.to;
    Clock news = is_flag ? past_[producer][wait.from] : clocks_[wait.from];
    news[wait.from] = is_flag ? producer : now() - 1;
    const auto merge = [&](Clock& clock) {
      std::ranges::transform(clock, news, clock.begin(), std::ranges::max);
    };
    if (wait.to == kScalarPipe) {
      // Every later instruction issues after this wait, but scalar stores still need their flag.
      news[kScalarPipe] = History::kNever;
      std::ranges::for_each(clocks_, merge);
    } else {
      merge(clocks_[wait.to]);
    }
  }

  const std::vector<Step>& steps_;
  const Chip& chip_;
  History history_;
  std::vector<std::vector<Wait>> waits_;
  Clocks clocks_{};
  /// The clocks after each step so far.
  std::vector<Clocks> past_{};
};

}  // namespace

std::vector<std::vector<Wait>> find_waits(const std::vector<Step>& steps, bool repeats,
                                          const Chip& chip) {
  Walker walker(steps, chip);
  walker.trip();
  if (repeats) {
    walker.trip();
  }
  return walker.take_waits();
}

}  // namespace npusim::lowering
