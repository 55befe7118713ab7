#include "sim/core/sync_faults.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "isa/errors.h"

namespace npusim {

void report_deadlock(CoreContext& core, std::span<const BlockedWait> waits,
                     std::string_view consequence) {
  const Program& program = core.program;
  Reporter& reporter = core.reporter;
  std::vector<std::string> blocked;
  std::optional<uint32_t> first_wait;
  for (const auto& [instruction, id] : waits) {
    const DecodedInstruction& wait = *instruction;
    first_wait = std::min(first_wait.value_or(wait.index), wait.index);
    if (const InstructionInfo& row = info(wait.opcode); row.is_operation()) {
      blocked.push_back(fmt::format("{} awaits tiles that are {}, by its `unit_flag`",
                                    reporter.describe(wait.index),
                                    row.unit == UnitRole::matrix ? "empty" : "full"));
      continue;
    }
    std::vector<std::string> setters;
    for (const Instruction& other : program.instructions) {
      const auto& wanted = wait.instruction->operands;
      if (other.opcode == Opcode::set_flag && other.operands[0] == wanted[0] &&
          other.operands[1] == wanted[1] &&
          (other.operands[2].kind == Operand::Kind::reg || other.operands[2].value == id) &&
          setters.size() < 4) {
        setters.push_back(program.describe(other.location));
      }
    }
    blocked.push_back(fmt::format(
        "{} awaits flag {} from {} at {} ({})", core.chip.pipes[wait.pipes[1]].name, id,
        core.chip.pipes[wait.pipes[0]].name, program.describe(wait.instruction->location),
        setters.empty() ? "nothing sets it"
                        : fmt::format("only {} could set it", fmt::join(setters, ", "))));
  }
  const uint32_t stuck = reporter.instruction();
  reporter.at(*first_wait);
  Finding* finding = reporter.report(FindingKind::deadlock);
  finding->message = fmt::format("{}", fmt::join(blocked, "; "));
  finding->hint = info(program.instructions[*first_wait].opcode).is_operation()
                      ? "give `unit_flag` 3 to the last product into the tiles and to a store of "
                        "all of them, and 2 "
                        "to earlier products"
                      : "give each wait one set that runs first; before a loop that waits at its "
                        "head, set the flag "
                        "once";
  if (stuck != *first_wait && !consequence.empty()) {
    finding->other = reporter.site(stuck);
    finding->message +=
        fmt::format("; at {}:{}, {}", finding->other->file, finding->other->line, consequence);
  }
  reporter.stop();
}

void report_unsupported_sync(CoreContext& core, const DecodedInstruction& instruction) {
  core.reporter.require_support(instruction.opcode, instruction.instruction->type);
  try {
    for (const Operand& operand : instruction.instruction->operands) {
      if (operand.kind == Operand::Kind::string) {
        std::ignore = core.chip.pipe_id(core.program.strings[operand.value]);
      }
    }
  } catch (const InputError& error) {
    core.resolver.unsupported(
        fmt::format("the chip {} lacks this pipe: {}", core.chip.name, error.what()));
  }
  throw std::logic_error("a supported instruction was decoded as unsupported");
}

void require_pipes(CoreContext& core, const DecodedInstruction& instruction) {
  for (const PipeId pipe : instruction.pipes) {
    if (!core.kind.has_pipe(pipe) && !core.is_helper) {
      core.buffers.report_other_kind(fmt::format("has no pipe {}", core.chip.pipes[pipe].name),
                                     [&](const CoreKind& kind) { return kind.has_pipe(pipe); });
    }
  }
}

void report_no_such_flag(CoreContext& core, const DecodedInstruction& instruction, int64_t id) {
  const Chip& chip = core.chip;
  const auto [from, to] = instruction.pipes;
  if (from != to) {
    core.reporter.stop(
        FindingKind::flag_misuse,
        fmt::format("flag id {} is past the {} that the chip {} has for each pair of pipes", id,
                    chip.flags, chip.name),
        fmt::format("use ids 0 to {}", chip.flags - 1));
  }
  core.reporter.stop(
      FindingKind::flag_misuse, "a flag joins two different pipes",
      fmt::format("use `barrier {}` to order work on one pipe", chip.pipes[from].name));
}

void report_flag_set_twice(Reporter& reporter, uint32_t earlier_set) {
  if (Finding* finding = reporter.report(FindingKind::flag_misuse)) {
    finding->message = fmt::format("sets a flag that {} has set and nothing has yet waited for",
                                   reporter.describe(earlier_set));
    finding->hint = "wait for the flag before setting it again, or use another id";
    finding->other = reporter.site(earlier_set);
  }
}

void report_left_at_exit(Reporter& reporter, uint32_t instruction, std::string_view message,
                         std::string_view hint) {
  reporter.at(instruction);
  if (Finding* finding = reporter.report(FindingKind::flag_misuse, Severity::warning)) {
    finding->message = message;
    finding->hint = hint;
  }
}

}  // namespace npusim
