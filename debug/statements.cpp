#include "debug/statements.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "isa/errors.h"

namespace npusim::debug {
namespace {

/// How surely it marks the time at which its line runs.
int weight_of(const Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  if (row.is_operation()) {
    return 5;
  }
  if (row.has(Trait::stores)) {
    return 4;
  }
  if (row.has(Trait::names_variable) || row.has(Trait::prints) || row.has(Trait::calls)) {
    return 3;
  }
  if (row.has(Trait::opens_buffer)) {
    return 2;
  }
  return row.family == Family::sync || row.has(Trait::loads) || row.has(Trait::uses_buffers) ? 1
                                                                                             : 0;
}

size_t shared_levels(const Statements::Path& a, const Statements::Path& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

}  // namespace

Statements::Statements(const Program& whole) : program(whole) {
  std::map<Location, uint32_t> known;
  for (const Instruction& instruction : program.instructions) {
    const auto index = static_cast<uint32_t>(own_.size());
    own_.push_back(add(instruction.location, known));
    if (info(instruction.opcode).has(Trait::branches) &&
        instruction.operands.back().value <= index) {
      loops_.push_back({static_cast<uint32_t>(instruction.operands.back().value), index});
    }
  }
  choose_anchors();
}

uint32_t Statements::add(Location location, std::map<Location, uint32_t>& known) {
  location.call = 0;
  if (const auto found = known.find(location); found != known.end()) {
    return found->second;
  }
  Path path;
  if (location.caller != 0) {
    Location caller = program.call_sites[location.caller];
    caller.scope = location.scope;
    const uint32_t outer = add(caller, known);
    path = paths_[outer];
  }
  path.push_back(statements_.size());
  const auto line = lines_.try_emplace({location.file, location.line}, lines_.size()).first;
  statements_.push_back({line->second, location});
  return known[location] = paths_.emplace_back(std::move(path)).back();
}

void Statements::choose_anchors() {
  const std::vector<Instruction>& instructions = program.instructions;
  std::vector<int> weights(statements_.size());
  for (size_t index = 0; index < instructions.size(); ++index) {
    for (const uint32_t statement : path(index)) {
      weights[statement] = std::max(weights[statement], weight_of(instructions[index]));
    }
  }
  std::set<uint32_t> since_branch;
  for (size_t index = 0; index < instructions.size(); ++index) {
    const int weight = weights[own_[index]];
    anchors_.push_back(weight != weight_of(instructions[index])  ? Anchor::none
                       : weight > 0                              ? Anchor::firm
                       : since_branch.insert(own_[index]).second ? Anchor::loose
                                                                 : Anchor::none);
    if (info(instructions[index].opcode).has(Trait::branches)) {
      since_branch.clear();
    }
  }
}

bool Statements::is_within(uint32_t instruction, LineId line) const {
  return instruction < own_.size() &&
         std::ranges::any_of(
             path(instruction), [&](uint32_t each) { return statements_[each].line == line; });
}

bool Statements::is_unrolled(uint32_t first, uint32_t second) const {
  // A C compiler unrolls nothing, and one call of a library may repeat an instruction.
  const Instruction& a = program.instructions[first];
  const Instruction& b = program.instructions[second];
  return (program.dialect == "tik" || program.dialect == "builder") &&
         info(a.opcode).is_operation() && a.opcode == b.opcode && a.settings == b.settings;
}

LineId Statements::find(const std::string& file, uint32_t line) const {
  std::vector<std::string> files;
  std::optional<Location> nearest;
  LineId found = 0;
  const auto distance = [&](uint32_t to) { return std::abs(int64_t{to} - line); };
  for (const auto& [place, id] : lines_) {
    const std::string& name = program.strings[place.first];
    if (!name.ends_with(file)) {
      continue;
    }
    if (place.second == line) {
      files.push_back(name);
      found = id;
    } else if (!nearest || distance(place.second) < distance(nearest->line)) {
      nearest = {place.first, place.second};
    }
  }
  if (files.size() > 1) {
    throw InputError(
        fmt::format("line {0} is in {1}; write FILE:{0}", line, fmt::join(files, " and ")));
  }
  if (files.empty() && nearest) {
    throw InputError(fmt::format("no instruction comes from line {}; the nearest is {}", line,
                                 program.describe(*nearest)));
  }
  if (files.empty()) {
    std::set<std::string> names;
    for (const auto& [place, id] : lines_) {
      names.insert(program.strings[place.first]);
    }
    throw InputError(unknown_name("source file", file, {names.begin(), names.end()}));
  }
  return found;
}

size_t Visits::level_of_loop(uint32_t instruction,
                             const std::function<int64_t(uint32_t)>& times_taken) {
  const Statements::Path& path = statements_->path(instruction);
  std::optional<size_t> level;
  for (size_t index = 0; index < taken_.size(); ++index) {
    const auto [target, branch] = statements_->loops()[index];
    if (target > instruction || branch < *previous_) {
      continue;
    }
    if (const int64_t taken = times_taken(branch); std::exchange(taken_[index], taken) != taken) {
      // A loop inside a call of the dialect does not repeat the line that calls it.
      const Statements::Path& own = statements_->path(branch);
      const bool is_inside = statements_->program.instructions[branch].location.call != 0;
      level = std::min(
          {level.value_or(SIZE_MAX), own.size() - (is_inside ? 0 : 1), shared_levels(own, path)});
    }
  }
  return level.value_or(path.size() - 1);
}

std::optional<size_t> Visits::enter(uint32_t instruction,
                                    const std::function<int64_t(uint32_t)>& times_taken) {
  const Statements::Anchor anchor = statements_->anchor(instruction);
  if (anchor == Statements::Anchor::none) {
    return std::nullopt;
  }
  const Statements::Path& path = statements_->path(instruction);
  size_t level = path.size() - 1;
  if (anchor == Statements::Anchor::firm) {
    level = previous_ ? shared_levels(path, statements_->path(*previous_)) : 0;
    if (previous_ && instruction <= *previous_) {
      level = std::min(level, level_of_loop(instruction, times_taken));
    } else if (level == path.size() && statements_->is_unrolled(first_, instruction)) {
      --level;
    }
    previous_ = instruction;
    if (level == path.size()) {
      return std::nullopt;
    }
    first_ = instruction;
  }
  for (const uint32_t statement : std::span(path).subspan(level)) {
    ++hits_[(*statements_)[statement].line];
  }
  return level;
}

}  // namespace npusim::debug
