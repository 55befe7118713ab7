// A program with the names of its variables has other cycles, but each pipe has the same
// operations.

#include <map>

#include "debug/explain/explanation.h"

namespace npusim::debug {
namespace {

class CycleFinder final : public Listener {
 public:
  CycleFinder(Explanation& explanation, const Program& program) : program_(program) {
    for (Step& step : explanation.steps) {
      if (step.place_in_pipe) {
        steps_.emplace(std::tuple(step.core, step.place_in_pipe->first, step.place_in_pipe->second),
                       &step);
      }
    }
  }

  void on_instruction(const InstructionEvent& event) override {
    if (event.is_issue || event.pipe == kScalarPipe ||
        !info(program_.instructions[event.instruction].opcode).is_operation()) {
      return;
    }
    const auto [first, last] =
        steps_.equal_range({event.core, event.pipe, counts_[{event.core, event.pipe}]++});
    for (const auto& [place, step] : std::ranges::subrange(first, last)) {
      step->timed = {event.instruction, event.start};
    }
  }

 private:
  const Program& program_;
  std::multimap<std::tuple<int, PipeId, int64_t>, Step*> steps_;
  std::map<std::pair<int, PipeId>, int64_t> counts_;
};

}  // namespace

void find_cycles(Explanation& explanation, Replay& timed) {
  CycleFinder finder(explanation, timed.program);
  Observer idle;
  timed.launch().listeners.assign(1, &finder);
  timed.run(idle);
  timed.launch().listeners.clear();
}

}  // namespace npusim::debug
