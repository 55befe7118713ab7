#include "debug/explain/recorder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "sim/scalar/dataflow.h"

namespace npusim::debug {

bool Window::reaches(const Time& time) const {
  return time.launch == last.launch && time.core == last.core && time.moment <= last.moment &&
         time.moment.instructions >= last.moment.instructions - reach.instructions &&
         time.moment.effects >= last.moment.effects - reach.effects;
}

Recorder::Recorder(const Replay& observed, ReplayNotes& notes, std::span<Search* const> searches,
                   std::span<Window> windows)
    : Tracker(observed), notes_(notes), searches_(searches), windows_(windows) {
  const auto need = [&](const Time& time, Moment until) -> Needs& {
    Needs& needs = needs_[{time.launch, time.core}];
    needs.until = std::max(needs.until, until);
    return needs;
  };
  for (const Search* search : searches) {
    need(search->question.before, search->question.before.moment);
  }
  for (Window& window : windows) {
    need(window.last, window.last.moment.next()).windows.push_back(&window);
  }
  unfinished_ = needs_.size();
}

Recorder::Needs* Recorder::needs_of(const CoreState& state) {
  const auto found = needs_.find({launch(), state.number});
  return found == needs_.end() || found->second.is_over ? nullptr : &found->second;
}

int64_t Recorder::unseen_until(const Core& core) {
  const CoreState& state = state_of(core);
  const Needs* needs = needs_of(state);
  int64_t until = needs != nullptr ? needs->until.instructions : INT64_MAX;
  for (const Window* window :
       needs != nullptr ? std::span(needs->windows) : std::span<Window* const>()) {
    if (state.now() <= window->last.moment) {
      // Threaded code stops only at a branch's target.
      until = std::min(until, window->last.moment.instructions - window->reach.instructions -
                                  std::ssize(own_program().instructions));
    }
  }
  for (const Search* search : searches_) {
    const Question& question = search->question;
    if (question.passes_seen_from && question.space == registers_of(state) &&
        is_open(*search, state)) {
      until = std::min(until, *question.passes_seen_from - std::ssize(own_program().instructions));
    }
  }
  return until;
}

bool Recorder::stops_at(uint32_t own) const {
  const std::optional<Register> result = result_of(own_program().instructions[own]);
  return result && std::ranges::any_of(searches_, [&](const Search* search) {
           const Question& question = search->question;
           const Space& space = question.space;
           return !(question.passes_seen_from &&
                    question.passes.contains(whole_instruction(own))) &&
                  space.kind == Space::Kind::registers && space.launch == launch() &&
                  search->concerns(space, bytes_of_element(*result, kRegisterBytes));
         });
}

bool Recorder::watches(const LiveBuffer& buffer, Range positions) const {
  const auto [space, shift] = space_of(current(), buffer);
  return is_searched(current(), space, positions.shifted(shift));
}

bool Recorder::skips(int team) const {
  return notes_.are_cores_apart && needs_.rbegin()->first.first == launch() &&
         std::ranges::none_of(cores(), [&](const CoreState& state) {
           return needs_.contains({launch(), state.number}) && state.core != nullptr &&
                  state.core->place().team == team;
         });
}

bool Recorder::is_open(const Search& search, const CoreState& writer) const {
  const Time& before = search.question.before;
  if (launch() != before.launch) {
    return launch() < before.launch;
  }
  return writer.number == before.core ? (open_ ? open_->time.moment : writer.now()) < before.moment
                                      : cores()[before.core].now() <= before.moment;
}

bool Recorder::is_searched(const CoreState& writer, const Space& space, Range bytes) const {
  return std::ranges::any_of(searches_, [&](const Search* search) {
    return search->concerns(space, bytes) && is_open(*search, writer);
  });
}

bool Recorder::is_recording(const CoreState& state) {
  const Needs* needs = needs_of(state);
  return needs != nullptr && std::ranges::any_of(needs->windows, [&](const Window* window) {
           return window->reaches(time(state));
         });
}

bool Recorder::wants_result(const CoreState& state, uint32_t instruction) {
  const std::optional<Register> own =
      result_of(own_program().instructions[own_instruction(instruction)]);
  return own &&
         ((notes_.is_data[*result_of(program.instructions[instruction])] && is_recording(state)) ||
          is_searched(state, registers_of(state), bytes_of_element(*own, kRegisterBytes)));
}

/// Scalar code mostly runs unseen, so its turns come from the profile's counters.
int64_t Recorder::count_execution(const CoreState& state, uint32_t instruction) {
  const auto key_of = [&](uint32_t index) {
    const Instruction& each = program.instructions[index];
    const bool stores = info(each.opcode).has(Trait::stores);
    return std::tuple(each.location, each.opcode,
                      stores ? each.operands.back().value : result_of(each).value_or(0));
  };
  auto& executions = counts_[state.number].executions;
  if (executions.empty()) {
    const ScalarUnit& scalar = state.core->scalar();
    std::vector<int64_t> counts(own_program().instructions.size());
    std::vector<int64_t> cycles(counts.size());
    scalar.add_profile(counts, cycles);
    for (uint32_t own = 0; own < counts.size(); ++own) {
      // The profile takes the block to run on from here.
      executions[key_of(whole_instruction(own))] += counts[own] - (own >= scalar.pc() ? 1 : 0);
    }
  }
  return ++executions[key_of(instruction)];
}

void Recorder::open(CoreState& state, const Effect& effect) {
  state.core->scalar().memory().close_windows();
  open_ = begin_event(*this, state, effect);
  if (effect.operation == nullptr && is_recording(state)) {
    open_->issue.hit = count_execution(state, effect.issue.instruction);
  }
}

void Recorder::add(const CoreState& state, Event event) {
  open_ = std::move(event);
  for (Search* search : searches_) {
    if (is_open(*search, state)) {
      search->offer(*open_);
    }
  }
  const auto kept = std::make_shared<Event>(*std::exchange(open_, std::nullopt));
  const Needs* needs = needs_of(state);
  for (Window* window : needs != nullptr ? std::span(needs->windows) : std::span<Window* const>()) {
    if (!window->reaches(kept->time)) {
      continue;
    }
    auto& variables = counts_[state.number].variables;
    if (!variables) {
      const auto all = std::views::values(state.variables);
      variables = std::make_shared<const std::vector<Variable>>(all.begin(), all.end());
    }
    kept->variables = variables;
    window->bytes += window->events.emplace_back(kept)->host_bytes();
    while (window->bytes > window->most_bytes && window->events.size() > 1) {
      window->bytes -= window->events.front()->host_bytes();
      window->events.pop_front();
    }
    window->from = window->events.front()->time.moment;
  }
}

void Recorder::begins_block(CoreState& state) {
  counts_[state.number].variables.reset();
  add(state, {.kind = Event::Kind::block, .time = time(state)});
}

void Recorder::begins(CoreState& state, uint32_t instruction, std::optional<size_t> /*level*/) {
  if (needs_of(state) == nullptr) {
    return;
  }
  Counts& counts = counts_[state.number];
  if (!counts.executions.empty() && !is_recording(state)) {
    counts.executions.clear();
  }
  const InstructionInfo& row = info(program.instructions[instruction].opcode);
  if (row.has(Trait::names_variable)) {
    counts.variables.reset();
  } else if (!row.is_scalar_access() && wants_result(state, instruction)) {
    open(state, {{instruction, state.now()}});
  }
}

void Recorder::ends(CoreState& state, uint32_t instruction) {
  Needs* needs = needs_of(state);
  if (needs == nullptr) {
    return;
  }
  if (open_) {
    ends_effect(state, {});
  }
  const Instruction& own = own_program().instructions[own_instruction(instruction)];
  const LiveBuffer* buffer =
      info(own.opcode).has(Trait::opens_buffer)
          ? state.core->context().buffers.find(state.value_of(own.operands[0]))
          : nullptr;
  if (buffer != nullptr && !own_program().buffers[buffer->id].is_view &&
      !buffer->region->is_shared()) {
    const Moment moment{state.now().instructions - 1, state.effects};
    add(state, alloc_event(*this, state,
                           {instruction, moment, state.visits.hits(statements.line(instruction))},
                           *buffer, Range{0, buffer->size}.shifted(buffer->position)));
  }
  needs->is_over = state.now() >= needs->until;
  if (needs->is_over && --unfinished_ == 0) {
    throw SeenEnough{};
  }
}

void Recorder::forgets(CoreState& state, const Issue& issue, const LiveBuffer& buffer,
                       Range positions) {
  if (needs_of(state) != nullptr) {
    add(state, alloc_event(*this, state, issue, buffer, positions));
  }
}

void Recorder::begins_effect(CoreState& state, const Effect& effect) {
  bool is_wanted = effect.operation != nullptr || effect.touches[0].writes()
                       ? is_recording(state)
                       : wants_result(state, effect.issue.instruction);
  for (const Touch& touch : effect.touches) {
    if (touch.writes() && !touch.space.is_private()) {
      notes_.written.insert(touch.space);
      for (Window& window : windows_) {
        if (window.from && window.last.launch == launch() && window.last.core != state.number &&
            cores()[window.last.core].now() <= window.last.moment) {
          window.foreign.insert(touch.space);
        }
      }
    }
    is_wanted = is_wanted || (touch.writes() && is_searched(state, touch.space, touch.bounds()));
  }
  if (is_wanted && !effect.touches.empty()) {
    open(state, effect);
  }
  if (effect.operation != nullptr) {
    const int64_t place = counts_[state.number].in_pipes[effect.operation->pipe]++;
    if (open_) {
      open_->place_in_pipe = place;
    }
  }
}

void Recorder::ends_effect(CoreState& state, const Effect& effect) {
  if (open_) {
    finish_event(*open_, state, effect);
    add(state, *std::exchange(open_, std::nullopt));
  }
}

}  // namespace npusim::debug
