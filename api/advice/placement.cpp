// Buffers in other banks, and more of them.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "api/advice/queues.h"
#include "api/advice/topics.h"
#include "isa/edit/addresses.h"
#include "isa/errors.h"
#include "isa/lists.h"

namespace npusim::api::advice {
namespace {

/// The place among its operands of an instruction's n-th address.
size_t address_operand(const Instruction& instruction, int n) {
  const std::string_view letters = info(instruction.opcode).operands;
  return std::ranges::find_if(letters, [&](char c) { return is_memory_operand(c) && n-- == 0; }) -
         letters.begin();
}

/// The first buffer that the operand may point into.
const Placement* home_of(const Trials& trials, const Operand& operand) {
  if (operand.kind == Operand::Kind::address) {
    return trials.placement_of(operand.buffer());
  }
  for (const Placement& placement : trials.base.simulation.placements) {
    if (placement.memory == trials.chip.vector_unit().home &&
        edit::DerivedAddresses(trials.program, Operand::address(placement.buffer))
            .includes(operand)) {
      return &placement;
    }
  }
  return nullptr;
}

/// Without the index that Ascend C gives each buffer of a queue.
std::string variable_of(const Buffer& buffer) {
  return "'" + buffer.name.substr(0, buffer.name.find('[')) + "'";
}

/// Moves a buffer of an assembly kernel up, with those above it if they are in the way.
Trial move_up(const Trials& trials, const Placement& moved, int64_t bytes, std::string& text) {
  const auto is_above = [&](const Placement& other) {
    return other.memory == moved.memory && other.address >= moved.address;
  };
  const std::vector<Placement>& all = trials.base.simulation.placements;
  const bool pushes = std::ranges::any_of(all, [&](const Placement& other) {
    return &other != &moved && is_above(other) &&
           other.address < moved.address + moved.bytes + bytes;
  });
  Program program = trials.program;
  for (const Placement& other : all) {
    if (&other == &moved || (pushes && is_above(other))) {
      program.buffers[other.buffer].address += bytes;
    }
  }
  text =
      fmt::format("Move '{}' by {} B, to address {}{}", program.buffers[moved.buffer].name, bytes,
                  moved.address + bytes, pushes ? ", and the buffers above it as far" : "");
  return trials.with_program(std::move(program));
}

/// Sets the two operands of the statement's conflict half the bank groups apart.
std::optional<Advice> separate(const Trials& trials, const traces::Statement& statement) {
  const Program& program = trials.program;
  const Instruction& instruction = program.instructions[statement.worst];
  const InstructionTiming& timing = trials.timing.instructions[statement.worst];
  const std::array operands{address_operand(instruction, timing.conflict_operands[0]),
                            address_operand(instruction, timing.conflict_operands[1])};
  const Memory& memory = trials.chip.memories[trials.chip.vector_unit().home];
  if (!trials.is_editable() || timing.conflict_offset == 0 || memory.bank_groups == 1 ||
      std::ranges::max(operands) >= instruction.operands.size()) {
    return std::nullopt;
  }
  const Placement* first = home_of(trials, instruction.operands[operands[0]]);
  const Placement* second = home_of(trials, instruction.operands[operands[1]]);
  if (first == nullptr || second == nullptr) {
    return std::nullopt;
  }
  const bool moves_second = second->address >= first->address;
  const Placement& moved = moves_second ? *second : *first;
  const int64_t bytes = moves_second
                            ? timing.conflict_offset
                            : memory.bank_groups * memory.bank_width_bytes - timing.conflict_offset;
  const Buffer& buffer = program.buffers[moved.buffer];
  Advice advice{.topic = "banks",
                .lines = {trials.line_of(buffer.location), trials.line_of(statement.worst)}};
  Trial trial;
  if (first != second &&
      (trials.is_tik() || (trials.is_ascend_c() && is_placed_by_pipe(trials, moved)))) {
    trial = trials.is_tik() ? trials.with_edits({{LineEdit::Kind::gap, advice.lines[0], bytes}})
                            : with_gap(trials, moved, bytes);
    advice.text = fmt::format("Put a spare {} of {} B just before {} at {}",
                              trials.is_tik() ? "Tensor" : "TBuf", bytes, variable_of(buffer),
                              program.describe(buffer.location));
  } else if (first != second && program.dialect.empty()) {
    trial = move_up(trials, moved, bytes, advice.text);
  } else if (program.dialect.empty() &&
             instruction.operands[operands[1]].kind == Operand::Kind::address) {
    constexpr std::array kRoles{"destination", "first source", "second source", "third source"};
    Program changed = program;
    changed.instructions[statement.worst].operands[operands[1]].value += bytes;
    trial = trials.with_program(std::move(changed));
    advice.lines.erase(advice.lines.begin());
    advice.text = fmt::format("Move the {} by {} B within '{}', with its data",
                              kRoles.at(timing.conflict_operands[1]), bytes, buffer.name);
  }
  if (!trial.cycles) {
    return std::nullopt;
  }
  advice.cycles = *trial.cycles;
  advice.text += fmt::format(", against the bank conflicts of the {} at {}.",
                             traces::call_of(program, statement.worst),
                             program.describe(instruction.location));
  return advice;
}

/// The innermost loops that declare tensors and copy, with one set of those tensors.
std::vector<SourceLine> single_loops(const Trials& trials) {
  const std::vector<Instruction>& code = trials.program.instructions;
  std::vector<SourceLine> loops;
  int64_t last_end = -1;
  for (uint32_t end = 0; end < code.size(); ++end) {
    // A loop that belongs to a call is not the user's.
    if (!info(code[end].opcode).has(Trait::branches) || trials.executions[end] == 0 ||
        code[end].location.call != 0) {
      continue;
    }
    const int64_t start = code[end].operands.back().value;
    std::map<Location, int> declared;
    bool copies = false;
    for (int64_t at = start; at < end && start > last_end; ++at) {
      copies = copies || trials.timing.instructions[at].fetched_bytes > 0;
      if (info(code[at].opcode).has(Trait::opens_buffer)) {
        ++declared[code[at].location];
      }
    }
    if (copies && !declared.empty()) {
      last_end = end;
      if (std::ranges::any_of(declared, [](const auto& each) { return each.second == 1; }) &&
          std::ranges::count(loops, trials.line_of(end)) == 0) {
        loops.push_back(trials.line_of(end));
      }
    }
  }
  return loops;
}

std::optional<Advice> double_up(const Trials& trials, std::span<const SourceLine> loops) {
  const auto edit = [](const SourceLine& at) {
    return LineEdit{LineEdit::Kind::second_buffers, at};
  };
  const std::optional<int64_t> cycles = trials.with_edits(mapped(loops, edit)).cycles;
  if (!cycles) {
    return std::nullopt;
  }
  return Advice{"buffers",
                fmt::format("Give `for_range` thread_num=2 at {}.", places_of(loops)),
                {loops.begin(), loops.end()},
                *cycles};
}

std::optional<Advice> double_up(const Trials& trials, std::span<const Queue> queues) {
  const std::optional<int64_t> cycles = with_second_buffers(trials, queues).cycles;
  if (!cycles) {
    return std::nullopt;
  }
  const auto buffers = mapped(
      queues, [&](const Queue& queue) { return trials.program.buffers[queue.first->buffer]; });
  const auto lines =
      mapped(buffers, [&](const Buffer& each) { return trials.line_of(each.location); });
  return Advice{"buffers",
                fmt::format("Have `InitBuffer` give {} 2 buffers, at {}.",
                            listed(mapped(buffers, variable_of)), places_of(lines)),
                lines, *cycles};
}

/// Of all these loops or queues, or else of the first or the last, since memory may allow no more.
template <class Single>
std::optional<Advice> best_doubling(const Trials& trials, const std::vector<Single>& singles) {
  const std::span<const Single> all = singles;
  std::optional<Advice> best = all.empty() ? std::nullopt : double_up(trials, all);
  if (best || all.size() < 2) {
    return best;
  }
  best = double_up(trials, all.first(1));
  const std::optional<Advice> last = double_up(trials, all.last(1));
  return last && (!best || last->cycles < best->cycles) ? last : best;
}

}  // namespace

Found banks(const Trials& trials) {
  std::vector<traces::Statement> worst(std::min<size_t>(trials.statements.size(), 2));
  std::ranges::partial_sort_copy(trials.statements, worst, std::greater{},
                                 &traces::Statement::conflict_cycles,
                                 &traces::Statement::conflict_cycles);
  Found found;
  for (const traces::Statement& statement : worst) {
    const Found bound =
        trials.matter(statement.conflict_cycles) ? free_conflicts(trials, statement) : Found{};
    const std::optional<Advice> change = bound.empty() ? std::nullopt : separate(trials, statement);
    std::ranges::copy(bound, std::back_inserter(found));
    if (change && std::ranges::none_of(found, [&](const Advice& other) {
          return !other.is_bound && other.lines[0] == change->lines[0];
        })) {
      found.push_back(*change);
    }
  }
  return found;
}

Found second_buffers(const Trials& trials) {
  Found found = free_buffers(trials);
  const std::optional<Advice> best = !trials.is_editable() ? std::nullopt
                                     : trials.is_tik() ? best_doubling(trials, single_loops(trials))
                                     : trials.is_ascend_c() && !found.empty()
                                         ? best_doubling(trials, single_queues(trials))
                                         : std::nullopt;
  if (best) {
    found.push_back(*best);
  }
  return found;
}

}  // namespace npusim::api::advice
