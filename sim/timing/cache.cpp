#include "sim/timing/cache.h"

#include <algorithm>
#include <bit>

#include "sim/timing/arithmetic.h"

namespace npusim {
namespace {

constexpr int kPageShift = 6;
constexpr int64_t kLastLineOfPage = (1 << kPageShift) - 1;

}  // namespace

Cache::Cache(int64_t bytes, int64_t line_bytes)
    : line_shift_(std::countr_zero(static_cast<uint64_t>(line_bytes))),
      free_lines_(bytes / line_bytes) {}

[[gnu::flatten]] Cache::Outcome Cache::access(int64_t address, const Runs& runs, bool is_write) {
  const bool skips_no_line = runs.stride - runs.length < (int64_t{1} << line_shift_);
  const int64_t length = skips_no_line ? (runs.count - 1) * runs.stride + runs.length : runs.length;
  Outcome outcome;
  for (int64_t left = skips_no_line ? 1 : runs.count; left > 0; --left, address += runs.stride) {
    const int64_t first = address >> line_shift_;
    const int64_t last = (address + length - 1) >> line_shift_;
    if (const int64_t missed = touch(first, last, is_write); missed > 0) {
      const int64_t partial_lines = int64_t{first << line_shift_ != address} +
                                    int64_t{(last + 1) << line_shift_ != address + length};
      outcome.missed_lines += missed;
      outcome.refetched_lines += std::min(last - first + 1 - missed, partial_lines);
    }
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
      slot = {number, &page(number)};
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

Cache::Recent& Cache::recent(int64_t number) { return recent_[hash_slot<kRecentBits>(number)]; }

[[gnu::noinline]] Cache::Page& Cache::page(int64_t number) {
  const auto [position, is_new] = pages_.try_emplace(number);
  if (is_new) {
    arrivals_.push_back(number);
  }
  return position->second;
}

[[gnu::noinline]] int64_t Cache::evict_oldest() {
  if (foreign_lines_ > 0) {
    const int64_t lines = std::min(foreign_lines_, -free_lines_);
    foreign_lines_ -= lines;
    free_lines_ += lines;
    return lines;
  }
  const auto oldest = pages_.extract(arrivals_.front());
  arrivals_.pop_front();
  recent(oldest.key()) = {};
  free_lines_ += std::popcount(oldest.mapped().present);
  return std::popcount(oldest.mapped().dirty);
}

}  // namespace npusim
