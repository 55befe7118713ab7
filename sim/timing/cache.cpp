#include "sim/timing/cache.h"

#include <algorithm>
#include <bit>

namespace npusim {
namespace {

constexpr int kPageShift = 6;
constexpr int64_t kLastLineOfPage = (1 << kPageShift) - 1;
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace

Cache::Cache(int64_t bytes, int64_t line_bytes)
    : line_shift_(std::countr_zero(static_cast<uint64_t>(line_bytes))),
      free_lines_(bytes / line_bytes) {}

Cache::Outcome Cache::access(int64_t address, const Runs& runs, bool is_write) {
  const bool skips_no_line = runs.stride - runs.length < (int64_t{1} << line_shift_);
  const int64_t length = skips_no_line ? (runs.count - 1) * runs.stride + runs.length : runs.length;
  Outcome outcome;
  for (int64_t left = skips_no_line ? 1 : runs.count; left > 0; --left, address += runs.stride) {
    outcome.missed_lines +=
        touch(address >> line_shift_, (address + length - 1) >> line_shift_, is_write);
  }
  for (free_lines_ -= outcome.missed_lines; free_lines_ < 0;) {
    outcome.lines_written_back += evict_oldest();
  }
  return outcome;
}

int64_t Cache::touch(int64_t first_line, int64_t last_line, bool is_write) {
  int64_t missed = 0;
  while (first_line <= last_line) {
    const int64_t number = first_line >> kPageShift;
    Recent& slot = recent(number);
    if (slot.number != number) {
      const auto [position, is_new] = pages_.try_emplace(number);
      slot = {number, &position->second};
      if (is_new) {
        arrivals_.push_back(number);
      }
    }
    const int64_t last = std::min(last_line, first_line | kLastLineOfPage);
    const uint64_t lines = ~uint64_t{0} >> (kLastLineOfPage - (last - first_line))
                                               << (first_line & kLastLineOfPage);
    if (const uint64_t absent = lines & ~slot.page->present; absent != 0) {
      missed += absent == lines ? last - first_line + 1 : std::popcount(absent);
      slot.page->present |= lines;
    }
    slot.page->dirty |= is_write ? lines : 0;
    first_line = last + 1;
  }
  return missed;
}

Cache::Recent& Cache::recent(int64_t number) {
  return recent_[static_cast<uint64_t>(number) * kGoldenRatio >> (64 - kRecentBits)];
}

int64_t Cache::evict_oldest() {
  const auto oldest = pages_.extract(arrivals_.front());
  arrivals_.pop_front();
  recent(oldest.key()) = {};
  free_lines_ += std::popcount(oldest.mapped().present);
  return std::popcount(oldest.mapped().dirty);
}

}  // namespace npusim
