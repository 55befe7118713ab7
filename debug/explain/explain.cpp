// Walks back from an element. It follows the whole set of bytes that the element depends on, so
// that no instruction with a part in it is missed, and shows one element for each step. A replay
// finds the last writers of what is in question; the next keeps a window of events before them,
// which answers most further questions without another.

#include <algorithm>
#include <cmath>
#include <deque>
#include <list>
#include <ranges>

#include "debug/explain/dependence.h"
#include "debug/explain/explanation.h"
#include "debug/explain/flow.h"
#include "debug/explain/recorder.h"
#include "debug/explain/steps.h"
#include "debug/explain/windows.h"
#include "isa/lists.h"
#include "isa/numbers.h"

namespace npusim::debug {
namespace {

/// Executions of one instruction that get steps; twice as many for the elements that are shown.
constexpr size_t kMostTurns = 16;
/// After so many steps of one instruction in a chain, its accumulating turns are passed over.
constexpr int kMostChained = 3;
/// Of a scalar loop, whose turns cost far more to watch than to run: the last so many instructions.
constexpr int64_t kMostPassedInstructions = 1 << 16;
constexpr size_t kMostSteps = 4000;
constexpr int kMostReplays = 64;
constexpr size_t kNoStep = SIZE_MAX;

/// Who gets the answer: a step's source, the step's `others`, or the subject.
struct Asker {
  size_t step = kNoStep;
  std::optional<size_t> source{};
};

struct Asked {
  Asker asker{};
  Search search;
};

/// A question whose writer is known.
struct Lead {
  Asker asker{};
  Question question{};
  Writer writer{};
  /// Whether it is the largest of some turns that are passed over.
  bool is_sample = false;
};

class Explainer {
 public:
  Explainer(Replay& replay, bool are_cores_apart)
      : replay_(replay), notes_{.are_cores_apart = are_cores_apart} {}

  Explanation run(const Subject& subject) && {
    notes_.is_data = data_registers(program_, subject.variable);
    static_cast<Element&>(result_.element) = subject;
    searching_.push_back({{},
                          Search({.space = subject.space,
                                  .bytes = ranges_of(subject.bytes),
                                  .focus = {subject.bytes, subject.type},
                                  .before = subject.time.value_or(Time{Question::kEndOfRun})})});
    for (int round = 0; !searching_.empty() || !waiting_.empty(); ++round) {
      if (round == kMostReplays) {
        result_.is_partial = true;
        break;
      }
      replay(round);
      while (!leads_.empty()) {
        const Lead lead = std::move(leads_.front());
        leads_.pop_front();
        follow(lead);
      }
    }
    if (Source& element = result_.element; element.origin == Source::Origin::step) {
      element.is_defined = element.is_defined && result_.steps[element.step].result.is_defined;
    }
    sort_steps(result_, subject_others_);
    std::vector<uint32_t> instructions;
    std::ranges::transform(result_.steps, std::back_inserter(instructions), &Step::instruction);
    result_.placing = placing_instructions(program_, instructions);
    return std::move(result_);
  }

 private:
  /// A step, for one element of one of an event's results.
  struct Known {
    size_t step;
    /// And the bits.
    std::pair<int64_t, uint8_t> place;
  };
  struct Explained {
    std::vector<Known> steps{};
    /// The places whose sources have been asked for.
    Ranges places{};
  };

  void replay(int round) {
    std::ranges::stable_sort(waiting_, std::greater{}, &Lead::writer);
    windows_ =
        windows_before(mapped(waiting_, [](const Lead& lead) { return lead.writer.time; }), round);
    std::list<Asked> searching = std::exchange(searching_, {});
    std::vector<Search*> searches;
    for (Asked& asked : searching) {
      searches.push_back(&asked.search);
    }
    Recorder recorder(replay_, notes_, searches, windows_);
    replay_.run(recorder, fast_program_);

    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(leads_));
    for (const Asked& asked : searching) {
      end_at_start(asked.asker, take_writers(asked.asker, asked.search));
    }
  }

  Source* source_of(const Asker& asker) {
    return asker.step == kNoStep ? &result_.element
           : asker.source        ? &result_.steps[asker.step].sources[*asker.source]
                                 : nullptr;
  }

  /// Nothing in the run wrote the bytes.
  void end_at_start(const Asker& asker, const Question& question) {
    Source* source = source_of(asker);
    if (source == nullptr || question.focus.bytes.empty() ||
        source->origin != Source::Origin::unknown) {
      return;
    }
    using enum Source::Origin;
    const Space& space = question.space;
    const bool is_tensor = space.kind == Space::Kind::tensor;
    source->origin = !source->is_defined                    ? unwritten
                     : space.kind == Space::Kind::registers ? argument
                     : is_tensor && is_bound(program_.buffers[space.id].role) &&
                             program_.buffers[space.id].data.empty() &&
                             !program_.buffers[space.id].zeroed
                         ? input
                         : initial;
    add_passed(asker, question);
  }

  /// Call once the focus has its writer.
  void add_passed(const Asker& asker, const Question& question) {
    if (Source* source = source_of(asker); source != nullptr && question.passed.largest) {
      source->passed_turns = question.passed.count;
      leads_.push_back({asker,
                        {question.space, ranges_of(question.focus.bytes), question.focus},
                        {*question.passed.largest, 0},
                        true});
    }
  }

  /// Makes a lead of each writer, and returns what is still in question.
  Question take_writers(const Asker& asker, const Search& search) {
    Question rest = search.question;
    rest.passed.add_earlier(search.passed());
    const Range focus = rest.focus.bytes;
    const std::map<Writer, Ranges> writers = search.writers();
    for (const auto& [writer, bytes] : writers | std::views::reverse) {
      if (rest.passes_seen_from > writer.time.moment.instructions) {
        result_.is_partial = true;
      }
      Question part = rest;
      part.bytes = bytes;
      const Ranges in_focus = bytes & ranges_of(focus);
      part.focus.bytes = in_focus.empty() ? Range{} : range_of(*in_focus.begin());
      rest.bytes -= bytes;
      if (in_focus.empty()) {
        part.passed = {};
      } else {
        rest.focus.bytes = {};
        rest.passed = {};
      }
      if (!writer.instruction) {
        end_at_start(asker, part);
        continue;
      }
      std::set<Time>& turns = turns_[*writer.instruction];
      if (turns.size() < (in_focus.empty() ? 1 : 2) * kMostTurns || turns.contains(writer.time)) {
        turns.insert(writer.time);
        leads_.push_back({asker, std::move(part), writer});
      } else {
        result_.is_partial = true;
      }
    }
    return rest;
  }

  void ask(const Asker& asker, Question question) {
    if (!question.space.is_private() && !notes_.written.contains(question.space)) {
      return end_at_start(asker, question);
    }
    while (!question.bytes.empty()) {
      const Window* window = window_for(windows_, question);
      if (window == nullptr) {
        searching_.push_back({asker, Search(std::move(question))});
        return;
      }
      Search search(question);
      for (const auto& event : window->events) {
        if (event->time.moment < question.before.moment) {
          search.offer(*event);
        }
      }
      question = take_writers(asker, search);
      question.before.moment = *window->from;
    }
  }

  [[nodiscard]] int chained(size_t step, uint32_t instruction) const {
    int count = 0;
    for (; step != kNoStep; step = parents_[step]) {
      count += result_.steps[step].instruction == instruction ? 1 : 0;
    }
    return count;
  }

  void follow(const Lead& lead) {
    const Question& question = lead.question;
    const Event* event = event_at(windows_, lead.writer.time);
    if (event == nullptr) {
      // A replay whose cores race may go another way, and miss it.
      const bool is_lost = std::ranges::count(windows_, lead.writer.time, &Window::last) != 0;
      result_.is_partial = result_.is_partial || is_lost;
      if (!is_lost) {
        waiting_.push_back(lead);
      }
      return;
    }
    const uint32_t instruction = event->issue.instruction;
    if (!lead.is_sample && event->accumulates(question.space, question.bytes) &&
        chained(lead.asker.step, instruction) >= kMostChained &&
        !question.passes.contains(instruction)) {
      Question again = question;
      again.passes.insert(instruction);
      // The turn that made it undefined or not finite is worth any wait.
      if (const Source* sum = source_of(lead.asker);
          question.space.kind == Space::Kind::registers &&
          (sum == nullptr || (sum->is_defined && std::isfinite(to_double(sum->type, sum->bits))))) {
        again.passes_seen_from = event->time.moment.instructions - kMostPassedInstructions;
      }
      again.before = {event->time.launch, event->time.core, event->time.moment.next()};
      return ask(lead.asker, std::move(again));
    }
    const Buffer& buffer = program_.buffers[event->operands[0].buffer];
    if (info(program_.instructions[instruction].opcode).has(Trait::opens_buffer) &&
        (buffer.zeroed || !buffer.data.empty())) {
      return end_at_start(lead.asker, question);
    }
    for (size_t slot = 0; slot < event->operands.size(); ++slot) {
      const Accessed& operand = event->operands[slot];
      if (operand.writes() && operand.space == question.space) {
        if (Ranges places = places_at(operand.view, question.bytes); !places.empty()) {
          explain(lead, *event, {slot, std::move(places)});
        }
      }
    }
  }

  void explain(const Lead& lead, const Event& event, Results results) {
    const Focus& asked = lead.question.focus;
    const bool has_focus =
        !places_at(event.operands[results.slot].view, ranges_of(asked.bytes)).empty();
    Explained& explained = explained_[{event.time, results.slot}];
    const Focus focus = steps_.focus_in(event, results, asked);
    const std::pair<int64_t, uint8_t> place(focus.bytes.begin, focus.bits);
    const auto known = has_focus ? std::ranges::find(explained.steps, place, &Known::place)
                                 : explained.steps.begin();
    const bool is_new = known == explained.steps.end();
    if (is_new && result_.steps.size() == kMostSteps) {
      result_.is_partial = true;
      return;
    }
    const size_t step = is_new ? result_.steps.size() : known->step;
    if (is_new) {
      explained.steps.push_back({step, place});
      result_.steps.push_back(steps_.step_of(event, results.slot, focus));
      parents_.push_back(lead.asker.step);
    }
    link(lead, has_focus, step);

    results.places -= explained.places;
    explained.places += results.places;
    if (event.kind == Event::Kind::alloc || (!is_new && results.places.empty())) {
      return;
    }
    const Dependence dependence(event);
    std::vector<Ranges> wanted(event.operands.size());
    ShownSources shown(event.operands.size());
    if (is_new) {
      const Results own{results.slot, ranges_of(focus.bytes), focus.bits};
      wanted = dependence.sources_of(own);
      shown = steps_.add_sources(result_.steps[step], event, dependence, own, wanted);
      results.places -= own.places;
    }
    if (!results.places.empty() && !event.operands[results.slot].is_scalar()) {
      std::ranges::transform(wanted, dependence.sources_of(results), wanted.begin(), std::plus{});
    }
    ask_for_sources(lead, step, event, wanted, shown);
  }

  void link(const Lead& lead, bool has_focus, size_t step) {
    Source* source = source_of(lead.asker);
    if (lead.is_sample) {
      source->largest_turn = step;
    } else if (has_focus && source != nullptr && source->origin == Source::Origin::unknown) {
      source->origin = Source::Origin::step;
      source->step = step;
      add_passed(lead.asker, lead.question);
    } else if (lead.asker.step != kNoStep) {
      result_.steps[lead.asker.step].others.push_back(step);
    } else {
      subject_others_.push_back(step);
    }
  }

  void ask_for_sources(const Lead& lead, size_t step, const Event& event,
                       const std::vector<Ranges>& places, const ShownSources& shown) {
    for (size_t slot = 0; slot < places.size(); ++slot) {
      const Accessed& operand = event.operands[slot];
      if (places[slot].empty() || operand.is_constant()) {
        continue;
      }
      Question question{
          .space = operand.space,
          .bytes = positions_at(operand.view, places[slot]),
          .focus = {.type = passes_bits(program_.instructions[event.issue.instruction])
                                ? result_.steps[step].result.type
                                : operand.type},
          .before = event.time};
      // The turns before a sample are those that were passed over.
      if (lead.is_sample && operand.space == lead.question.space) {
        question.bytes -= lead.question.bytes;
      }
      if (operand.is_scalar()) {
        question.before.moment = event.issue.moment;
      }
      if (shown[slot]) {
        question.focus = shown[slot]->focus;
        const Ranges positions = positions_at(operand.view, ranges_of(question.focus.bytes));
        question.focus.bytes =
            operand.is_scalar() ? operand.bounds() : range_of(*positions.begin());
      }
      if (shown[slot] && !meets(question.bytes, question.focus.bytes)) {
        result_.steps[step].sources[shown[slot]->source].origin = Source::Origin::passed;
      }
      if (!question.bytes.empty()) {
        ask({step, shown[slot] ? std::optional(shown[slot]->source) : std::nullopt},
            std::move(question));
      }
    }
  }

  Replay& replay_;
  const Program& program_ = replay_.program;
  const Program fast_program_ = with_fast_loops(program_);
  ReplayNotes notes_;
  Steps steps_{replay_};
  Explanation result_;
  /// By step, the one that first asked for it.
  std::vector<size_t> parents_;
  /// The writers of the subject's other bytes, if it was stored in parts.
  std::vector<size_t> subject_others_;
  std::map<std::pair<Time, size_t>, Explained> explained_;
  std::map<uint32_t, std::set<Time>> turns_;

  std::vector<Window> windows_;
  std::deque<Lead> leads_;
  /// For the next replay: leads that no window has, and questions that none answers.
  std::vector<Lead> waiting_;
  std::list<Asked> searching_;
};

}  // namespace

Subject subject_of(std::string name, const Array& array, int64_t index, const Values& value,
                   std::optional<Time> time) {
  return {{std::move(name), array.type, value.tensor.bits_at(0), value.undefined.empty()},
          array.space,
          range_of(*array.positions(ranges_of({index, index + 1})).begin()),
          time};
}

Subject subject_of(std::string name, const Program& program, const Variable& variable, Time time) {
  time.moment = variable.set_at;
  return {{std::move(name), program.instructions[variable.instruction].type, variable.bits,
           variable.is_defined},
          {Space::Kind::registers, 0, time.core, time.launch},
          variable.source.kind == Operand::Kind::reg
              ? bytes_of_element(variable.source.value, kRegisterBytes)
              : Range{},
          time,
          variable.instruction};
}

Explanation explain(Replay& replay, const Subject& subject, bool are_cores_apart) {
  return Explainer(replay, are_cores_apart).run(subject);
}

}  // namespace npusim::debug
