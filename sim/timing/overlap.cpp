#include "sim/timing/overlap.h"

#include <algorithm>
#include <limits>

namespace npusim {

void OverlapMeter::merge(int64_t horizon, CoreTiming& totals) {
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  std::array<const Busy*, kMostPipes> next{};
  for (size_t pipe = 1; pipe < pipes_; ++pipe) {
    spans_[pipe].push_back({kNever, kNever});
    next[pipe] = spans_[pipe].data();
  }
  int64_t dma = 0;
  int64_t overlap = 0;
  while (true) {
    size_t earliest = 1;
    for (size_t pipe = 2; pipe < pipes_; ++pipe) {
      earliest = next[pipe]->start < next[earliest]->start ? pipe : earliest;
    }
    const Busy span = *next[earliest];
    if (span.start >= horizon) {
      break;
    }
    ++next[earliest];
    if (earliest == vector_) {
      overlap += std::max<int64_t>(0, std::min(span.end, dma_until_) - span.start);
      vector_until_ = span.end;
    } else if (span.end > dma_until_) {
      const int64_t start = std::max(span.start, dma_until_);
      dma += span.end - start;
      overlap += std::max<int64_t>(0, std::min(span.end, vector_until_) - start);
      dma_until_ = span.end;
    }
  }
  totals.dma_cycles += dma;
  totals.overlap_cycles += overlap;
  for (size_t pipe = 1; pipe < pipes_; ++pipe) {
    std::vector<Busy>& spans = spans_[pipe];
    spans.erase(spans.begin(), spans.begin() + (next[pipe] - spans.data()));
    spans.pop_back();
  }
  unmerged_ = 0;
}

}  // namespace npusim
