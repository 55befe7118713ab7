#pragma once

#include <memory>

#include "sim/timing/events.h"
#include "traces/filter.h"

namespace npusim::traces {

class Activity;
class CriticalPath;

/// Keeps, in bounded memory, what the timeline, profile and report show beyond a run's totals.
class Recording final : public Listener {
 public:
  static constexpr int64_t kDefaultSlices = 200'000;

  /// Past `most_slices`, it keeps each pipe's share of busy and stalled cycles instead.
  explicit Recording(Filter filter = {}, int64_t most_slices = kDefaultSlices);
  ~Recording() override;

  void on_begin(const Program& program, const Chip& chip, int cores) override;
  void on_instruction(const InstructionEvent& event) override;
  void on_stall(const StallEvent& event) override;
  void on_flag(const FlagEvent& event) override;
  void on_end(const Timing& timing) override;

  [[nodiscard]] const Activity& activity() const { return *activity_; }
  /// Of the whole run, whatever the filter.
  [[nodiscard]] const CriticalPath& critical_path() const { return *critical_path_; }

 private:
  std::unique_ptr<Activity> activity_;
  std::unique_ptr<CriticalPath> critical_path_;
  int64_t flag_cycles_ = 0;
};

}  // namespace npusim::traces
