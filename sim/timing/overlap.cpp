#include "sim/timing/overlap.h"

#include <algorithm>
#include <array>
#include <limits>

#include "isa/chip.h"

namespace npusim {
namespace {

using Busy = BusySpans::Busy;

constexpr int64_t kEndless = std::numeric_limits<int64_t>::max();

/// Returns the first span, of a list that ends in one that never starts.
const Busy* begin_reading(BusySpans& spans) {
  if (spans.open.end > spans.open.start) {
    spans.closed.push_back(spans.open);
    spans.open.start = spans.open.end;
  }
  spans.closed.push_back({kEndless, kEndless});
  return spans.closed.data();
}

void end_reading(BusySpans& spans, const Busy* next) {
  spans.closed.erase(spans.closed.begin(), spans.closed.begin() + (next - spans.closed.data()));
  spans.closed.pop_back();
}

}  // namespace

void OverlapMeter::merge(BusySpans& vector, std::span<BusySpans* const> engines, int64_t horizon) {
  const Busy none{kEndless, kEndless};
  std::array<const Busy*, kMostPipes> next{&none};
  std::ranges::transform(engines, next.begin(),
                         [](BusySpans* spans) { return begin_reading(*spans); });
  const Busy* computing = begin_reading(vector);
  OverlapMeter sums = *this;
  while (true) {
    const Busy** earliest = next.data();
    for (size_t engine = 1; engine < engines.size(); ++engine) {
      earliest = next[engine]->start < (*earliest)->start ? &next[engine] : earliest;
    }
    const Busy moving = **earliest;
    for (const int64_t limit = std::min(moving.start, horizon); computing->start < limit;
         ++computing) {
      sums.overlap_cycles_ +=
          std::max<int64_t>(0, std::min(computing->end, sums.dma_until_) - computing->start);
      sums.vector_until_ = std::max(sums.vector_until_, computing->end);
    }
    if (moving.start >= horizon) {
      break;
    }
    ++*earliest;
    if (moving.end > sums.dma_until_) {
      const int64_t start = std::max(moving.start, sums.dma_until_);
      sums.dma_cycles_ += moving.end - start;
      sums.overlap_cycles_ +=
          std::max<int64_t>(0, std::min(moving.end, sums.vector_until_) - start);
      sums.dma_until_ = moving.end;
    }
  }
  *this = sums;
  end_reading(vector, computing);
  for (size_t engine = 0; engine < engines.size(); ++engine) {
    end_reading(*engines[engine], next[engine]);
  }
}

}  // namespace npusim
