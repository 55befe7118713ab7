#include "traces/recording.h"

#include <utility>

#include "traces/activity.h"
#include "traces/critical_path.h"

namespace npusim::traces {

Recording::Recording(Filter filter, int64_t most_slices)
    : activity_(std::make_unique<Activity>(std::move(filter), most_slices)),
      critical_path_(std::make_unique<CriticalPath>()) {}

Recording::~Recording() = default;

void Recording::on_begin(const Program& /*program*/, const Chip& chip, int cores) {
  activity_->begin(cores, static_cast<int>(chip.pipes.size()));
  critical_path_->begin(cores, static_cast<int>(chip.pipes.size()));
}

void Recording::on_instruction(const InstructionEvent& event) {
  const Slice slice{event.start, event.end, event.instruction};
  activity_->add(event.core, event.pipe, slice);
  critical_path_->add(event.core, event.pipe, slice, event.pipe);
}

void Recording::on_stall(const StallEvent& event) {
  const Slice slice{event.start, event.end, event.instruction, event.reason};
  activity_->add(event.core, event.pipe, slice);
  critical_path_->add(event.core, event.pipe, slice, event.cause);
}

void Recording::on_flag(const FlagEvent& event) { activity_->add(event); }

void Recording::on_end(const Timing& timing) { critical_path_->end(timing); }

}  // namespace npusim::traces
