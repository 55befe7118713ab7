#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "traces/recording.h"
#include "traces/terminal.h"
#include "traces/text.h"
#include "traces/totals.h"

namespace npusim::traces {
namespace {

constexpr auto kStallMarks = std::to_array({'.', '|', ':', 'q', 'c'});
static_assert(kStallMarks.size() == kStallReasonCount);
constexpr int kFewestColumns = 20;
constexpr int kTickSpacing = 20;

/// Brief work stays visible, since a pipe that looks idle misleads more than one that looks busy.
char mark_of(const Period& period, int64_t cycles) {
  const auto stall = std::ranges::max_element(period.stalled);
  const char stall_mark = kStallMarks[stall - period.stalled.begin()];
  if (period.busy > 0) {
    const int64_t tenths = 10 * period.busy / cycles;
    return tenths >= 9 ? '#' : static_cast<char>('0' + tenths);
  }
  return *stall > 0 ? stall_mark : ' ';
}

std::string axis(Cycles begin, Cycles cycles_each, int count) {
  std::string text;
  for (int column = 0; column == 0 || column + kTickSpacing / 2 <= count; column += kTickSpacing) {
    text.resize(column, ' ');
    text += fmt::format("|{}", grouped(begin + column * cycles_each));
  }
  return text;
}

std::string legend() {
  std::string text = "# busy  0-8 tenths busy  stalled:";
  for (int reason = 0; reason < kStallReasonCount; ++reason) {
    text += fmt::format("  {} {}", kStallMarks[reason], name_of(static_cast<StallReason>(reason)));
  }
  return text + '\n';
}

}  // namespace

std::string timeline(const RunView& run, int columns) {
  const Activity& activity = run.recording->activity;
  const Filter& filter = activity.filter();
  const RunTotals totals(run);
  const int64_t cycles = activity.end() - filter.begin;
  if (cycles == 0) {
    return fmt::format("Nothing runs in this window; the cores end at cycle {}.\n",
                       grouped(totals.slowest.cycles));
  }
  size_t margin = 0;
  for (const Pipe& pipe : run.chip->pipes) {
    margin = std::max(margin, pipe.name.size() + 1);
  }
  const int room = std::max(columns - static_cast<int>(margin), kFewestColumns);
  const int64_t cycles_each = (cycles + room - 1) / room;
  const auto count = static_cast<int>((cycles + cycles_each - 1) / cycles_each);

  std::string text;
  for (const Track& track : activity.tracks()) {
    if (filter.cores.empty() && track.core != totals.slowest_core) {
      continue;
    }
    if (track.pipe == kScalarPipe) {
      text += fmt::format("Core {}, cycles {} to {}, {} a column\n{:{}}{}\n", track.core,
                          grouped(filter.begin), grouped(activity.end()), grouped(cycles_each), "",
                          margin, axis(Cycles(filter.begin), Cycles(cycles_each), count));
    }
    std::string row = fmt::format("{:{}}", printable(run.chip->pipes[track.pipe].name), margin);
    for (const Period& period : activity.resample(track, Cycles(cycles_each), count)) {
      row += mark_of(period, cycles_each);
    }
    text += row.substr(0, row.find_last_not_of(' ') + 1) + '\n';
  }
  text += legend();
  if (filter.describe().empty()) {
    text += "Zoom with --window FROM..TO, and choose cores with --trace-cores.\n";
  }
  return text;
}

}  // namespace npusim::traces
