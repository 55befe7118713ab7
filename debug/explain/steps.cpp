#include "debug/explain/steps.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <utility>

#include "isa/assembly/assembly.h"

namespace npusim::debug {
namespace {

constexpr int64_t kMostListedTerms = 4096;

Element element_at(const Contents& contents, int64_t place, const Focus& focus) {
  Element element{"", focus.type, contents.bits_at(place, focus.type),
                  !meets(contents.undefined, Range{0, size_of(focus.type)}.shifted(place))};
  if (std::has_single_bit(focus.bits)) {
    element.bits = (element.bits & focus.bits) != 0 ? 1 : 0;
  }
  return element;
}

int64_t position_at(const Accessed& operand, int64_t place) {
  return boost::icl::first(positions_at(operand.view, ranges_of({place, place + 1})));
}

}  // namespace

bool passes_bits(const Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  return row.has(Trait::moves_bits) || row.is_scalar_access();
}

Focus Steps::focus_in(const Event& event, const Results& results, const Focus& asked) const {
  const Accessed& operand = event.operands[results.slot];
  const Ranges places = places_at(operand.view, ranges_of(asked.bytes));
  const int64_t size = size_of(asked.type);
  const int64_t own_size = size_of(operand.type);
  const bool is_raw = event.kind == Event::Kind::alloc ||
                      passes_bits(program_.instructions[event.issue.instruction]) ||
                      operand.view.element_bytes > own_size;
  if (operand.is_scalar()) {
    const bool keeps =
        passes_bits(program_.instructions[event.issue.instruction]) && size <= own_size;
    const DType type = keeps ? asked.type : operand.type;
    return {{0, size_of(type)}, type};
  }
  if (places.empty() && event.kind == Event::Kind::alloc) {
    return {Range{0, size}.shifted(boost::icl::first(results.places)), asked.type};
  }
  if (places.empty()) {
    const bool fits = range_of(*results.places.begin()).size() % size == 0 &&
                      boost::icl::first(results.places) % size == 0 &&
                      boost::icl::last(results.places) % size == size - 1;
    const DType type = is_raw && fits ? asked.type : operand.type;
    const Terms terms(operand.after, results.places, type);
    return {Range{0, size_of(type)}.shifted(terms.places[choose(terms).index]), type};
  }
  // Of several writes to one place, the last.
  const Range last = range_of(*places.rbegin());
  if ((is_raw && last.size() >= size) || std::has_single_bit(asked.bits)) {
    return {{last.end - size, last.end}, asked.type, asked.bits};
  }
  return {bytes_of_element((last.end - 1) / own_size, own_size), operand.type};
}

Step Steps::step_of(const Event& event, size_t slot, const Focus& focus) {
  const Accessed& operand = event.operands[slot];
  Step step{.instruction = event.issue.instruction,
            .core = event.time.core,
            .block = event.block,
            .hit = event.issue.hit,
            .loop_variables = labels_.loop_variables(event),
            .assembly = print_instruction(program_, event.issue.instruction, event.values),
            .result = event.kind == Event::Kind::alloc
                          ? Element{.type = focus.type, .is_defined = false}
                          : element_at(operand.after, focus.bytes.begin, focus)};
  step.result.name = element_name(event, operand, focus);
  if (event.resolved) {
    step.place_in_pipe = {event.resolved->operation.pipe, event.place_in_pipe};
  }
  return step;
}

std::string Steps::element_name(const Event& event, const Accessed& operand, const Focus& focus) {
  const std::string name =
      labels_.element(event, operand, position_at(operand, focus.bytes.begin), focus.type);
  return std::has_single_bit(focus.bits)
             ? name + " bit " + std::to_string(std::countr_zero(focus.bits))
             : name;
}

ShownSources Steps::add_sources(Step& step, const Event& event, const Dependence& dependence,
                                const Results& results, const std::vector<Ranges>& places) {
  const Instruction& instruction = program_.instructions[event.issue.instruction];
  const Element result = step.result;
  ShownSources shown(places.size());
  std::map<size_t, Terms> many;
  for (size_t slot = 0; slot < places.size(); ++slot) {
    const Accessed& operand = event.operands[slot];
    if (places[slot].empty()) {
      continue;
    }
    const int64_t bytes = count_of(places[slot]);
    const bool is_moved =
        passes_bits(instruction) && !operand.view.holds_addresses &&
        (operand.is_scalar() ? operand.type == event.operands[results.slot].type &&
                                   size_of(result.type) <= size_of(operand.type)
                             : bytes == size_of(result.type) && places[slot].iterative_size() == 1);
    Focus focus{.type = is_moved ? result.type : operand.type};
    focus.bytes = Range{0, size_of(focus.type)}.shifted(boost::icl::first(places[slot]));
    if (!operand.is_scalar() && bytes > size_of(focus.type)) {
      many.try_emplace(slot, operand.before, places[slot], focus.type);
    } else if (event.resolved && bytes == 1 && !info(instruction.opcode).has(Trait::elementwise)) {
      focus.bits = dependence.bits_of(slot, focus.bytes.begin, results);
      focus.bits = std::has_single_bit(focus.bits) ? focus.bits : kAllBits;
    }
    shown[slot] = {0, focus};
  }
  const bool is_product = info(instruction.opcode).unit == UnitRole::matrix && many.size() == 2 &&
                          many.begin()->second.places.size() == many.rbegin()->second.places.size();

  for (size_t slot = 0; slot < places.size(); ++slot) {
    if (!shown[slot]) {
      continue;
    }
    const Accessed& operand = event.operands[slot];
    Focus& focus = shown[slot]->focus;
    Source source;
    if (const auto found = many.find(slot); found != many.end()) {
      const Terms& terms = found->second;
      const Choice choice = is_product ? choose_product(many.begin()->second, many.rbegin()->second)
                                       : choose(terms, &result);
      focus.bytes = Range{0, size_of(focus.type)}.shifted(terms.places[choice.index]);
      source = summary_of(event, operand, terms, choice);
    }
    static_cast<Element&>(source) = element_at(operand.before, focus.bytes.begin, focus);
    source.name = element_name(event, operand, focus);
    source.origin = operand.is_constant() ? Source::Origin::constant : Source::Origin::unknown;
    shown[slot]->source = step.sources.size();
    step.sources.push_back(std::move(source));
  }
  return shown;
}

Source Steps::summary_of(const Event& event, const Accessed& operand, const Terms& terms,
                         const Choice& choice) {
  Source source;
  source.terms = std::ssize(terms.elements);
  source.undefined_terms = std::ranges::count(terms.elements, false, &Element::is_defined);
  const auto term_at = [&](int64_t place) {
    const int64_t position = position_at(operand, place);
    return Term{position, labels_.element(event, operand, position, terms.elements[0].type)};
  };
  source.first = term_at(terms.places.front());
  source.last = term_at(terms.places.back());
  source.choice = choice.reason;
  if (source.terms <= kMostListedTerms) {
    std::ranges::transform(terms.elements, std::back_inserter(source.all), &Element::bits);
  }
  return source;
}

}  // namespace npusim::debug
