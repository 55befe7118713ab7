#pragma once

#include <utility>

#include "traces/activity.h"
#include "traces/critical_path.h"

namespace npusim::traces {

/// Keeps, in bounded memory, what the timeline, profile and report show beyond a run's totals.
class Recording final : public Listener {
 public:
  static constexpr int64_t kDefaultSlices = 200'000;

  /// Past `most_slices`, it keeps each pipe's share of busy and stalled cycles instead.
  explicit Recording(Filter filter = {}, int64_t most_slices = kDefaultSlices)
      : activity(std::move(filter), most_slices) {}

  void on_begin(const Program& /*program*/, const Chip& chip,
                std::span<const CorePlace> places) override {
    activity.begin(places, static_cast<int>(chip.pipes.size()));
    critical_path.begin(chip, places);
  }
  void on_instruction(const InstructionEvent& event) override {
    activity.add(event.core, event.pipe, {event.start, event.end, event.instruction});
    critical_path.add(event);
  }
  void on_stall(const StallEvent& event) override {
    activity.add(event.core, event.pipe, {event.start, event.end, event.instruction, event.reason});
    critical_path.add(event);
  }
  void on_flag(const FlagEvent& event) override {
    // A flag that was up before its wait explains nothing.
    if (event.consumed == event.raised + event.latency) {
      activity.add(event);
      critical_path.add(event);
    }
  }
  void on_end(const Timing& timing) override { critical_path.end(timing); }

  Activity activity;
  /// Of the whole run, whatever the filter.
  CriticalPath critical_path;
};

}  // namespace npusim::traces
