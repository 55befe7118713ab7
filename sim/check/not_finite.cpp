#include "sim/check/not_finite.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "isa/numbers.h"
#include "sim/check/undefined_findings.h"
#include "sim/view/element_run.h"
#include "sim/view/walk.h"

namespace npusim {
namespace {

constexpr double kLargestFloat16 = 65504;

double element_at(DType type, const std::byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(type));
  return to_double(type, bits);
}

/// Calls `visit(Range bytes, double value)` for each NaN and infinity, until it returns false.
template <class Word, class Visit>
void scan_words(DType type, std::span<const std::byte> elements, Visit visit) {
  constexpr int64_t kSize = sizeof(Word);
  const auto exponent = static_cast<Word>(from_double(type, HUGE_VAL));
  const int64_t end = std::ssize(elements) / kSize * kSize;
  const auto word_at = [&](int64_t at) {
    Word word = 0;
    std::memcpy(&word, elements.data() + at, kSize);
    return word;
  };
  // The compiler vectorises a fixed count.
  constexpr int64_t kStretch = 128;
  const auto is_finite_from = [&](int64_t first) {
    Word found = 0;
    for (int64_t index = 0; index < kStretch / kSize; ++index) {
      found |= (word_at(first + index * kSize) & exponent) == exponent ? 1 : 0;
    }
    return found == 0;
  };
  for (int64_t at = 0; at < end; at += kSize) {
    if (at % kStretch == 0 && at + kStretch <= end && is_finite_from(at)) {
      at += kStretch - kSize;
    } else if ((word_at(at) & exponent) == exponent &&
               !visit(Range{at, at + kSize}, to_double(type, word_at(at)))) {
      return;
    }
  }
}

template <class Visit>
void scan(DType type, std::span<const std::byte> elements, Visit visit) {
  if (is_float(type)) {
    size_of(type) == 2   ? scan_words<uint16_t>(type, elements, visit)
    : size_of(type) == 4 ? scan_words<uint32_t>(type, elements, visit)
                         : scan_words<uint64_t>(type, elements, visit);
  }
}

std::vector<std::byte> elements_of(const View& view) {
  std::vector<std::byte> elements(view.elements * view.element_bytes);
  for_each_run(view, [&](Range run, int64_t at) { view.buffer->region->read(run, &elements[at]); });
  return elements;
}

DType type_of(const Operation& operation, char letter) {
  return letter == 'S' || letter == 'w' ? operation.source_type : operation.type;
}
DType type_of(const Operation& operation, const View& view) {
  return type_of(operation, info(operation.opcode).operands[view.operand]);
}

std::vector<double> scalars_of(const Operation& operation) {
  const std::string_view letters = info(operation.opcode).operands;
  std::vector<double> scalars;
  for (size_t position = 0; position < letters.size(); ++position) {
    if (letters[position] == 'v' || letters[position] == 'w') {
      scalars.push_back(
          to_double(type_of(operation, letters[position]), operation.operands[position]));
    }
  }
  return scalars;
}

/// Of ascending, disjoint ranges; null if none meets `range`.
const TaintedBytes* find(const std::vector<TaintedBytes>& tainted, Range range) {
  const auto found = std::ranges::partition_point(
      tainted, [&](const TaintedBytes& bytes) { return bytes.range.end <= range.begin; });
  return found != tainted.end() && found->range.meets(range) ? &*found : nullptr;
}

void append(std::vector<TaintedBytes>& tainted, Range range, const TaintOrigin& origin = {}) {
  if (!tainted.empty() && tainted.back().range.end == range.begin &&
      tainted.back().origin.instruction == origin.instruction &&
      tainted.back().origin.kind == origin.kind &&
      tainted.back().origin.operands == origin.operands) {
    tainted.back().range.end = range.end;
  } else {
    tainted.push_back({range, origin});
  }
}

TaintOrigin made_by(uint32_t instruction, bool overflowed, std::span<const double> operands) {
  TaintOrigin origin{
      .kind = overflowed ? TaintOrigin::Kind::overflow : TaintOrigin::Kind::not_finite,
      .instruction = instruction};
  for (const double operand : operands.first(std::min(operands.size(), origin.operands.size()))) {
    origin.operands[origin.operand_count++] = static_cast<float>(operand);
  }
  return origin;
}

bool is_nan(double value) { return std::isnan(value); }
bool is_infinite(double value) { return std::isinf(value); }

/// An overflow has its own finding, and undefined data is no value at all.
std::optional<TaintOrigin> hidden(TaintOrigin origin, bool was_nan) {
  if (origin.kind == TaintOrigin::Kind::not_finite) {
    origin.kind = was_nan ? TaintOrigin::Kind::hidden_nan : TaintOrigin::Kind::hidden_infinity;
  }
  return origin.is_hidden() ? std::optional(origin) : std::nullopt;
}

/// Plain bytes may hold floats of any type. The upper half of each one that is not finite is a
/// float16 that is not.
DType scanned_as(DType type) { return type == DType::u8 ? DType::f16 : type; }

}  // namespace

bool makes_not_finite(double result, std::span<const double> operands) {
  return !std::isfinite(result) && std::ranges::none_of(operands, is_nan) &&
         (is_nan(result) || std::ranges::none_of(operands, is_infinite));
}

void NotFiniteTracer::before(const Operation& operation, UndefinedRule rule) {
  const size_t views = operation.views.size();
  operands_.assign(views, {});
  from_nan_.assign(views, {});
  from_infinity_.assign(views, {});
  if (only_moves(operation)) {
    return;
  }
  bool has_any = false;
  for (size_t slot = 0; slot < views; ++slot) {
    const View& view = operation.views[slot];
    if (view.access != Access::write) {
      operands_[slot] = elements_of(view);
      scan(type_of(operation, view), operands_[slot], [&](Range element, double value) {
        append((is_nan(value) ? from_nan_ : from_infinity_)[slot], element);
        return has_any = true;
      });
    }
  }
  if (has_any) {
    rule(operation, from_nan_);
    rule(operation, from_infinity_);
  }
}

void NotFiniteTracer::after(const Operation& operation, size_t slot, bool overflowed,
                            std::vector<TaintedBytes>& tainted) const {
  const InstructionInfo& row = info(operation.opcode);
  // Integer instructions may be handling the bits of floats.
  if (only_moves(operation) || (!is_float(operation.type) && !is_float(operation.source_type))) {
    return;
  }
  const std::vector<TaintedBytes> inherited = std::exchange(tainted, {});
  const std::vector<std::byte> results = elements_of(operation.views[slot]);
  const std::vector<double> scalars = scalars_of(operation);
  const auto add = [&](Range element, double value, const TaintOrigin& origin) {
    if (!std::isfinite(element_at(operation.type, &results[element.begin]))) {
      append(tainted, element, origin);
    } else if (const std::optional<TaintOrigin> number = hidden(origin, is_nan(value))) {
      append(tainted, element, *number);
    }
  };
  scan(operation.type,
       row.has(Trait::compares) ? std::vector<std::byte>{} : unsaturated(operation, slot, results),
       [&](Range element, double value) {
         if (const TaintedBytes* cause = find(inherited, element)) {
           add(element, value, cause->origin);
           return true;
         }
         const bool has_infinite_operand = find(from_infinity_[slot], element) != nullptr ||
                                           std::ranges::any_of(scalars, is_infinite);
         if (find(from_nan_[slot], element) != nullptr || std::ranges::any_of(scalars, is_nan) ||
             (has_infinite_operand && (is_infinite(value) || has_infinite_inputs_))) {
           return true;
         }
         std::vector<double> operands;
         if (row.has(Trait::elementwise)) {
           for (size_t source = 0; source < operands_.size(); ++source) {
             const View& view = operation.views[source];
             if (view.access != Access::write) {
               const int64_t at = element.begin / element.size() * view.element_bytes;
               operands.push_back(element_at(type_of(operation, view), &operands_[source][at]));
             }
           }
           operands.insert(operands.end(), scalars.begin(), scalars.end());
         }
         const bool is_too_large = overflowed && std::ranges::count(operands, 0.0) == 0;
         add(element, value, made_by(operation.operands.index(), is_too_large, operands));
         return true;
       });
  add_hidden(operation, slot, inherited, results, tainted);
}

std::vector<std::byte> NotFiniteTracer::unsaturated(const Operation& operation, size_t slot,
                                                    std::vector<std::byte> results) const {
  const View& view = operation.views[slot];
  if (operation.saturate && operation.type == DType::f16 && view.access == Access::write &&
      info(operation.opcode).has(Trait::elementwise) && operation.element_function != nullptr) {
    Operation exact = operation;
    exact.saturate = false;
    ElementRun run{results.data(), {}, static_cast<size_t>(view.elements), &exact};
    for (size_t source = 1; source < operands_.size(); ++source) {
      run.sources[source - 1] = operands_[source].data();
    }
    exact.element_function(run);
  }
  return results;
}

void NotFiniteTracer::add_hidden(const Operation& operation, size_t slot,
                                 const std::vector<TaintedBytes>& inherited,
                                 std::span<const std::byte> results,
                                 std::vector<TaintedBytes>& tainted) const {
  const InstructionInfo& row = info(operation.opcode);
  const int64_t size = operation.views[slot].element_bytes;
  const bool converts =
      row.has(Trait::converts) || (!is_float(operation.type) && row.has(Trait::on_matrices));
  // Such as the BM1684X's exp, which is 0 for a NaN.
  const bool absorbs_nan = row.cost == CostClass::vector_transcendental;
  std::vector<TaintedBytes> finite;
  const auto add = [&](Range range, const TaintOrigin& origin) {
    if (find(tainted, range) == nullptr && find(finite, range) == nullptr) {
      append(finite, range, origin);
    }
  };
  for (const TaintedBytes& bytes : inherited) {
    const std::optional<TaintOrigin> as_nan = hidden(bytes.origin, true);
    if (!as_nan || row.has(Trait::compares)) {
      if (as_nan && bytes.origin.kind == TaintOrigin::Kind::out_of_range) {
        finite.push_back(bytes);
      }
      continue;
    }
    for (int64_t at = bytes.range.begin / size * size; at < bytes.range.end; at += size) {
      const Range element{at, at + size};
      const bool was_nan = find(from_nan_[slot], element) != nullptr;
      const bool is_saturated = operation.type == DType::f16 && size == 2 &&
                                std::abs(element_at(DType::f16, &results[at])) == kLargestFloat16;
      if (bytes.origin.kind == TaintOrigin::Kind::not_finite ? converts || (absorbs_nan && was_nan)
          : bytes.origin.kind == TaintOrigin::Kind::hidden_infinity ? converts || is_saturated
                                                                    : true) {
        add(element, hidden(bytes.origin, was_nan).value_or(bytes.origin));
      }
    }
  }
  const auto merge = [&] {
    tainted.insert(tainted.end(), finite.begin(), finite.end());
    std::ranges::sort(tainted, {}, [](const TaintedBytes& bytes) { return bytes.range.begin; });
    finite.clear();
  };
  merge();
  for (int64_t at = 0; operation.largest_operand != 0 && at < std::ssize(results); at += size) {
    if (const double operand = element_at(operation.type, &operands_[1][at]);
        operand < 0 || operand > operation.largest_operand) {
      TaintOrigin origin = made_by(operation.operands.index(), false,
                                   std::array{operand, double{operation.largest_operand}});
      origin.kind = TaintOrigin::Kind::out_of_range;
      add({at, at + size}, origin);
    }
  }
  merge();
}

Taint NotFiniteTracer::scalar_result(uint32_t instruction, double result, bool hides,
                                     std::span<const double> operands, const Taint& taint) const {
  if (taint && taint.origin.is_hidden()) {
    return taint;
  }
  if (std::isfinite(result)) {
    return {};
  }
  Taint made = taint;
  if (!taint && makes_not_finite(result, operands) &&
      !(has_infinite_inputs_ && std::ranges::any_of(operands, is_infinite))) {
    const bool is_too_large = is_infinite(result) && std::ranges::count(operands, 0.0) == 0;
    made = {~uint64_t{0}, made_by(instruction, is_too_large, operands)};
  }
  if (!hides) {
    return made;
  }
  const std::optional<TaintOrigin> number = hidden(made.origin, is_nan(result));
  return number ? Taint{made.bits, *number} : Taint{};
}

bool may_hide_not_finite(const Program& program, const Chip& chip) {
  return chip.saturates_float16 ||
         std::ranges::any_of(program.instructions, [](const Instruction& instruction) {
           const InstructionInfo& row = info(instruction.opcode);
           const bool converts = row.has_source_type() && !row.has(Trait::compares);
           return (converts &&
                   (instruction.find(Field::type) != nullptr ||
                    (!is_float(instruction.type) && is_float(instruction.source_type)))) ||
                  ((converts || row.cost == CostClass::vector_transcendental) &&
                   instruction.find(Field::clamp) != nullptr) ||
                  instruction.find(Field::activation) != nullptr;
         });
}

bool has_not_finite(DType type, std::span<const std::byte> elements) {
  bool found = false;
  scan(scanned_as(type), elements, [&](Range, double) { return !(found = true); });
  return found;
}

bool has_infinity(DType type, std::span<const std::byte> elements) {
  if (type == DType::u8) {
    return has_infinity(DType::f16, elements) || has_infinity(DType::bf16, elements);
  }
  bool found = false;
  scan(type, elements, [&](Range, double value) { return !(found = is_infinite(value)); });
  return found;
}

void report_not_finite(BufferId output, const Region& replayed, Reporter& reporter) {
  struct Effect {
    TaintedBytes first;
    double value;
    int64_t elements = 0;
  };
  const Buffer& buffer = reporter.program().buffers[output];
  std::map<uint32_t, Effect> by_maker;
  const std::span<const std::byte> elements(replayed.host(), replayed.host_bytes());
  const bool is_typed = is_float(buffer.type);
  scan(scanned_as(buffer.type), elements, [&](Range element, double value) {
    const int64_t at = replayed.defined.find<false>(element);
    if (at != element.end && replayed.tainted.meets({at, at + 1})) {
      replayed.taints.for_each({at, at + 1}, [&](TaintedBytes bytes) {
        // An overflow has its own finding, which covers the infinity but not a NaN that follows.
        if (bytes.origin.kind == TaintOrigin::Kind::not_finite ||
            (bytes.origin.kind == TaintOrigin::Kind::overflow && is_typed && is_nan(value))) {
          bytes.range = element;
          ++by_maker.try_emplace(bytes.origin.instruction, Effect{bytes, value})
                .first->second.elements;
        }
      });
    }
    return true;
  });
  const int64_t size = size_of(buffer.type);
  replayed.defined.for_each<false>(replayed.extent(), [&](Range undefined) {
    replayed.for_each_tainted(undefined, [&](const TaintedBytes& bytes) {
      if (bytes.origin.is_hidden()) {
        by_maker.try_emplace(bytes.origin.instruction, Effect{bytes, 0}).first->second.elements +=
            (bytes.range.size() + size - 1) / size;
      }
    });
  });
  for (const auto& [maker, effect] : by_maker) {
    const TaintOrigin& origin = effect.first.origin;
    const Range first = effect.first.range;
    const std::string elements_reached =
        fmt::format("{} {} of output '{}'", effect.elements,
                    effect.elements == 1 ? "element" : "elements", buffer.name);
    Site store = reporter.site(effect.first.store);
    reporter.name_bytes(store, output, first);
    if (origin.kind == TaintOrigin::Kind::out_of_range) {
      report_out_of_range(reporter, origin,
                          fmt::format("{}, first element {}", elements_reached, first.begin / size),
                          store);
      continue;
    }
    reporter.at(maker);
    Finding* finding = reporter.report(FindingKind::not_a_number, Severity::warning, output);
    const std::span operands(origin.operands.data(), origin.operand_count);
    const std::string making =
        fmt::format("{} makes a value that is not finite{}", finding->site.name(),
                    operands.empty() ? "" : fmt::format(" from {}", fmt::join(operands, " and ")));
    if (origin.is_hidden()) {
      finding->message = fmt::format(
          "{}; it saturates or is converted to a number, and so decides {}, first element {}",
          making, elements_reached, first.begin / size);
    } else {
      finding->message = fmt::format(
          "{}, and so {} {} not finite: {}", making, elements_reached,
          effect.elements == 1 ? "is" : "are",
          is_typed ? fmt::format("element {} is {}", first.begin / size,
                                 is_nan(effect.value) ? "NaN" : fmt::to_string(effect.value))
                   : fmt::format("the first ends at byte {}", first.end));
    }
    finding->hint =
        "keep the operand in range, as with a floor under a divisor, or mask the result";
    reporter.name_bytes(finding->site, output, first);
    finding->other = store;
  }
}

}  // namespace npusim
