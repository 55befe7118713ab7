#pragma once

// How long a core's DMA engines are busy, and how much of that the vector pipe is busy too.

#include <array>
#include <cstdint>
#include <vector>

#include "sim/timing/events.h"

namespace npusim {

/// Pipes are timed out of step with each other, so their busy spans wait here to be merged.
class OverlapMeter {
 public:
  explicit OverlapMeter(const Chip& chip) : pipes_(chip.pipes.size()), vector_(chip.vector_pipe) {}

  void add(PipeId pipe, int64_t start, int64_t end) {
    std::vector<Busy>& spans = spans_[pipe];
    if (!spans.empty() && spans.back().end == start) {
      spans.back().end = end;
    } else {
      spans.push_back({start, end});
      ++unmerged_;
    }
  }

  [[nodiscard]] bool is_due() const { return unmerged_ >= kSpansBetweenMerges; }
  /// Counts the spans that start before `horizon`, before which no other will start.
  void merge(int64_t horizon, CoreTiming& totals);

 private:
  struct Busy {
    int64_t start;
    int64_t end;
  };
  static constexpr size_t kSpansBetweenMerges = 192;

  size_t pipes_;
  PipeId vector_;
  size_t unmerged_ = 0;
  int64_t dma_until_ = 0;
  int64_t vector_until_ = 0;
  std::array<std::vector<Busy>, kMostPipes> spans_{};
};

}  // namespace npusim
