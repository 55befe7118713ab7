#include "traces/recording.h"

#include <utility>

#include "isa/chip/timing.h"
#include "traces/activity.h"
#include "traces/critical_path.h"

namespace npusim::traces {

Recording::Recording(Filter filter, int64_t most_slices)
    : activity_(std::make_unique<Activity>(std::move(filter), most_slices)),
      critical_path_(std::make_unique<CriticalPath>()) {}

Recording::~Recording() = default;

void Recording::on_begin(const Program& /*program*/, const Chip& chip, int cores) {
  activity_->begin(cores, static_cast<int>(chip.pipes.size()));
  flag_cycles_ = chip.timing->flag_cycles;
  critical_path_->begin(cores, chip.pipes.size(), flag_cycles_);
}

void Recording::on_instruction(const InstructionEvent& event) {
  activity_->add(event.core, event.pipe, {event.start, event.end, event.instruction});
  critical_path_->add(event);
}

void Recording::on_stall(const StallEvent& event) {
  activity_->add(event.core, event.pipe, {event.start, event.end, event.instruction, event.reason});
  critical_path_->add(event);
}

void Recording::on_flag(const FlagEvent& event) {
  // A flag that was up before its wait explains nothing.
  if (event.consumed == event.raised + flag_cycles_) {
    activity_->add(event);
    critical_path_->add(event);
  }
}

void Recording::on_end(const Timing& timing) { critical_path_->end(timing); }

}  // namespace npusim::traces
