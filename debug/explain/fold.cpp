// Steps as the source has them. A vendor's call may take many instructions, and a compiler adds
// temporaries and copies.

#include <algorithm>
#include <set>

#include "debug/explain/explanation.h"
#include "debug/explain/labels.h"

namespace npusim::debug {
namespace {

constexpr size_t kMostSources = 6;

/// Joins the parts of one reduction.
bool add_terms(Source& whole, const Source& part) {
  const auto array_of = [](const Source& source) {
    return source.name.substr(0, source.name.find('['));
  };
  if (whole.terms == 1 || part.terms == 1 || array_of(whole) != array_of(part) ||
      (part.first.position <= whole.last.position && whole.first.position <= part.last.position)) {
    return false;
  }
  whole.terms += part.terms;
  whole.undefined_terms += part.undefined_terms;
  whole.first = std::min(whole.first, part.first);
  whole.last = std::max(whole.last, part.last);
  return true;
}

class Folder {
 public:
  Folder(const Explanation& explanation, const Program& program)
      : steps_(explanation.steps), program_(program) {}

  /// With the sources of all the steps that are part of it.
  Step folded(size_t head) {
    head_ = head;
    result_ = steps_[head];
    result_.sources.clear();
    result_.others.clear();
    seen_ = {};
    hit_.reset();
    take(head, true);
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Instruction& instruction_of(size_t step) const {
    return program_.instructions[steps_[step].instruction];
  }

  /// Past the compiler's copies of registers and constants.
  [[nodiscard]] Source uncopied(Source source) const {
    while (source.origin == Source::Origin::step &&
           !is_assembly(program_, steps_[source.step].instruction) &&
           info(instruction_of(source.step).opcode).is_register_move()) {
      const Step& copy = steps_[source.step];
      if (copy.sources.size() != 1 || copy.sources[0].passed_turns > 0 ||
          copy.sources[0].bits != copy.result.bits) {
        break;
      }
      source.origin = copy.sources[0].origin;
      source.step = copy.sources[0].step;
    }
    return source;
  }

  [[nodiscard]] bool is_part(size_t number) const {
    const Step& step = steps_[number];
    const Location& location = instruction_of(number).location;
    if (location != instruction_of(head_).location || step.core != result_.core ||
        step.block != result_.block) {
      return false;
    }
    if (step.place_in_pipe) {
      return location.call != 0 && step.hit == hit_;
    }
    return (location.call != 0 || step.result.name.empty()) && !path_.contains(step.instruction);
  }

  void add_other(size_t step) {
    if (is_part(step)) {
      take(step, false);
    } else if (std::ranges::count(result_.others, step) == 0) {
      result_.others.push_back(step);
    }
  }

  void add_source(const Source& source, bool is_shown) {
    std::vector<Source>& sources = result_.sources;
    const bool is_known = std::ranges::any_of(sources, [&](const Source& other) {
      return !source.name.empty() && other.name == source.name && other.step == source.step &&
             other.terms >= source.terms && (source.terms == 1 || other.first == source.first);
    });
    if (is_known) {
      return;
    }
    if (!std::ranges::any_of(sources, [&](Source& whole) { return add_terms(whole, source); }) &&
        is_shown && sources.size() < kMostSources) {
      sources.push_back(source);
    } else if (source.origin == Source::Origin::step) {
      add_other(source.step);
    }
  }

  /// `is_shown` is false for steps that have a part in the value only among other terms.
  void take(size_t number, bool is_shown) {
    if (!seen_.insert(number).second) {
      return;
    }
    const Step& step = steps_[number];
    hit_ = step.place_in_pipe && !hit_ ? step.hit : hit_;
    const auto on_path = path_.insert(step.instruction);
    for (const Source& each : step.sources) {
      const Source source = uncopied(each);
      if (source.origin == Source::Origin::step && steps_[source.step].place_in_pipe && !hit_) {
        hit_ = steps_[source.step].hit;
      }
      if (source.origin == Source::Origin::step && is_part(source.step)) {
        take(source.step, is_shown);
        if (source.largest_turn) {
          add_other(*source.largest_turn);
        }
      } else if (number == head_ || !source.name.empty() ||
                 source.origin != Source::Origin::constant || step.sources.size() == 1) {
        add_source(source, is_shown);
      }
    }
    std::ranges::for_each(step.others, [&](size_t other) { add_other(other); });
    path_.erase(on_path);
  }

  const std::vector<Step>& steps_;
  const Program& program_;
  size_t head_ = 0;
  Step result_;
  /// The turn of the call's operations.
  std::optional<int64_t> hit_;
  std::set<size_t> seen_;
  /// The instructions between the head and the current step; one that comes again is another turn.
  std::multiset<uint32_t> path_;
};

}  // namespace

Explanation folded(Explanation explanation, const Program& program) {
  Folder folder(explanation, program);
  std::vector<Step> steps(explanation.steps.size());
  std::vector<bool> is_needed(steps.size(), true);
  for (Step& step : explanation.steps) {
    for_each_link(step, [&](size_t link) { is_needed[link] = false; });
  }
  std::vector<size_t> roots;
  for (size_t step = steps.size(); step-- > 0;) {
    if (is_needed[step]) {
      roots.push_back(step);
    }
  }
  for (size_t step = 0; step < steps.size(); ++step) {
    if (is_needed[step]) {
      steps[step] = folder.folded(step);
      for_each_link(steps[step], [&](size_t link) { is_needed[link] = true; });
    }
  }
  explanation.steps = std::move(steps);
  sort_steps(explanation, roots);
  return explanation;
}

}  // namespace npusim::debug
