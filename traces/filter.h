#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace npusim::traces {

/// The part of a run that a trace or timeline keeps.
struct Filter {
  static constexpr int64_t kNoEnd = std::numeric_limits<int64_t>::max();

  /// Ascending; empty keeps every core.
  std::vector<int> cores{};
  /// Cycles, the end excluded.
  int64_t begin = 0;
  int64_t end = kNoEnd;

  /// One entry for each core of the run. Throws InputError if it names a core beyond them.
  [[nodiscard]] std::vector<bool> kept_cores(int core_count) const;
  /// Whether any of the span lies in the window; an empty span counts as its one cycle.
  [[nodiscard]] bool touches(int64_t span_start, int64_t span_end) const {
    return span_start < end && (span_end > begin || span_start >= begin);
  }
  /// Such as "cores 0, 2, cycles 100..900"; empty if it keeps everything.
  [[nodiscard]] std::string describe() const;
};

/// Reads cores such as "0,2,4..7" and a window such as "1000..2000", "1000.." or "..2000". Either
/// may be empty. Throws InputError.
Filter parse_filter(std::string_view cores, std::string_view window);

}  // namespace npusim::traces
