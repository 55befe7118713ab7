#include "sim/scalar/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "isa/errors.h"
#include "isa/lists.h"
#include "isa/teams.h"
#include "isa/text.h"
#include "sim/finding.h"
#include "sim/observer.h"
#include "sim/scalar/wrapping.h"
#include "sim/scalar/wraps.h"
#include "sim/timing/cost.h"

namespace npusim {
namespace {

int choose(std::string_view what, const std::string& word, const std::vector<std::string>& valid) {
  return static_cast<int>(position_of(what, word, valid));
}

class Decoder {
 public:
  Decoder(const Program& program, const Chip& chip, DecodedProgram& decoded)
      : program_(program), chip_(chip), decoded_(decoded) {}

  ThreadedOp decode(uint32_t index) {
    const Instruction& instruction = program_.instructions[index];
    if (is_threaded(instruction.opcode)) {
      ThreadedOp op = decode_threaded(instruction, index);
      op.runner = Runner::threaded;
      op.checks_wrap =
          can_wrap(instruction.opcode, instruction.type) && decoded_.address_flow.registers[op.d];
      return op;
    }
    DecodedInstruction& other = decoded_.others.emplace_back();
    read_operands(instruction, index, other);
    program_.at(instruction.location, [&] { read_words(instruction, other); });
    describe_for_scheduler(instruction, other);
    note_interaction(other);
    return {.extra = static_cast<uint32_t>(decoded_.others.size() - 1), .runner = runner_of(other)};
  }

 private:
  Register new_register(uint64_t bits) {
    decoded_.registers.push_back(bits);
    return decoded_.registers.size() - 1;
  }

  Register register_of(const Operand& operand) {
    if (operand.kind == Operand::Kind::reg) {
      return operand.value;
    }
    const auto [entry, is_new] = constants_.try_emplace(operand.value);
    return is_new ? entry->second = new_register(operand.value) : entry->second;
  }

  ThreadedOp decode_threaded(const Instruction& instruction, uint32_t index) {
    const auto operand = [&](size_t position) {
      return register_of(instruction.operands[std::min(position, instruction.operands.size() - 1)]);
    };
    if (info(instruction.opcode).has(Trait::branches)) {
      const int64_t target = instruction.operands.back().value;
      decoded_.branches.push_back(index);
      return {.d = operand(0),
              .a = operand(0),
              .b = operand(1),
              .extra = new_register(0),
              .distance = static_cast<int32_t>(target - index),
              .cycles = decoded_.cycles_before[index + 1] - decoded_.cycles_before[target] +
                        taken_branch_cost(chip_)};
    }
    if (info(instruction.opcode).is_scalar_access()) {
      const auto site = static_cast<uint32_t>(decoded_.memory_sites.size());
      decoded_.memory_sites.push_back(index);
      return info(instruction.opcode).has(Trait::loads)
                 ? ThreadedOp{.d = operand(0), .a = operand(1), .b = operand(2), .extra = site}
                 : ThreadedOp{.d = operand(2), .a = operand(0), .b = operand(1), .extra = site};
    }
    return {.d = operand(0), .a = operand(1), .b = operand(2), .extra = operand(3)};
  }

  void read_operands(const Instruction& instruction, uint32_t index, DecodedInstruction& other) {
    other.instruction = &instruction;
    other.index = index;
    other.ordinal = info(instruction.opcode).is_operation() ? decoded_.operations++ : 0;
    other.opcode = instruction.opcode;
    other.family = info(instruction.opcode).family;
    other.form = instruction.form();
    other.controls = info(instruction.opcode).has(Trait::controls);
    constexpr size_t kUsualSettings = 8;
    other.registers.reserve(instruction.operands.size() + kUsualSettings);
    for (const Operand& operand : instruction.operands) {
      other.registers.push_back(register_of(operand));
    }
    if (info(instruction.opcode).has(Trait::optional_source) &&
        instruction.operands.back().kind == Operand::Kind::reg) {
      other.variable_settings.push_back(other.registers.back());
    }
    for (const Setting& setting : instruction.settings) {
      other.first[static_cast<size_t>(setting.field)] = other.registers.size();
      other.count[static_cast<size_t>(setting.field)] = setting.values.size();
      for (const Operand& value : setting.values) {
        other.registers.push_back(register_of(value));
        if (value.kind == Operand::Kind::reg) {
          other.variable_settings.push_back(value.value);
        }
      }
    }
  }

  void read_words(const Instruction& instruction, DecodedInstruction& other) const {
    const auto word = [&](size_t position) -> const std::string& {
      return program_.strings[instruction.operands[position].value];
    };
    const InstructionInfo& row = info(instruction.opcode);
    if (instruction.opcode == Opcode::special) {
      other.choice =
          choose("special register", word(1),
                 {"block_id", "block_count", "core_id", "core_count", "group_size", "is_helper",
                  "in_parallel", "sub_block_id", "sub_block_count", "core_kind", "overflows"});
    } else if (instruction.opcode == Opcode::in_memory) {
      other.choice = chip_.memory_id(word(1));
    } else if (instruction.opcode == Opcode::entry) {
      decoded_.starts[kind_of_entry(program_, chip_, instruction)] = other.index + 1;
    } else if (const size_t name = row.operands.find('n');
               other.controls && name != std::string_view::npos) {
      other.choice =
          choose("control register", word(name), {kControlNames.begin(), kControlNames.end()});
    } else if (instruction.opcode == Opcode::trap || instruction.opcode == Opcode::warn ||
               instruction.opcode == Opcode::error) {
      other.choice = static_cast<int>(parse_finding_kind(word(0)));
    } else if (instruction.opcode == Opcode::core_barrier) {
      other.choice = choose("barrier scope", word(0),
                            {"all", "compute", "cluster", "cluster_compute", "helpers"});
    } else if ((instruction.opcode == Opcode::barrier ||
                instruction.opcode == Opcode::set_core_flag) &&
               word(0) == "all") {
      other.choice = kAllPipes;
    } else if (row.family == Family::sync) {
      try {
        for (size_t i = 0; i < row.operands.size() && row.operands[i] == 'n'; ++i) {
          other.pipes[i] = chip_.pipe_id(word(i));
        }
      } catch (const InputError&) {
        other.supported = false;  // A finding, should the instruction ever run.
      }
    }
    if (row.family == Family::sync &&
        chip_.support(row.opcode, instruction.type) == Support::missing) {
      other.supported = false;
    }
  }

  void describe_for_scheduler(const Instruction& instruction, DecodedInstruction& other) const {
    const bool sets = instruction.opcode == Opcode::set_flag;
    other.timed = {.kind = TimedOp::Kind::work, .instruction = other.index};
    if (other.supported && (sets || instruction.opcode == Opcode::wait_flag)) {
      const Operand& id = instruction.operands[2];
      const auto [from, to] = other.pipes;
      // The pairs of the first n pipes take the first n * n numbers.
      other.pipe_pair = pipe_pair_of(from, to);
      const int64_t last_id = id.kind == Operand::Kind::reg
                                  ? chip_.flags - 1
                                  : std::min<int64_t>(id.value, chip_.flags - 1);
      decoded_.flag_ids = static_cast<int>(std::max<int64_t>(decoded_.flag_ids, last_id + 1));
      other.timed.kind = sets ? TimedOp::Kind::set_flag : TimedOp::Kind::wait_flag;
      other.timed.pipe = other.pipes[sets ? 0 : 1];
      other.timed.peer = other.pipes[sets ? 1 : 0];
    }
  }

  static Runner runner_of(const DecodedInstruction& other) {
    if (other.family == Family::control) {
      return other.controls ? Runner::controls : Runner::core;
    }
    if (other.family != Family::sync) {
      return Runner::operation;
    }
    if (other.pipe_pair >= 0) {
      return other.opcode == Opcode::set_flag ? Runner::set_flag : Runner::wait_flag;
    }
    const bool is_of_one_pipe = other.opcode == Opcode::barrier && other.supported &&
                                other.choice != kAllPipes && other.pipes[0] != kScalarPipe;
    return is_of_one_pipe ? Runner::pipe_barrier : Runner::core;
  }

  /// A mode that a copy takes from the control register counts where that is set.
  static bool may_start_atomics(const DecodedInstruction& other) {
    const Instruction& instruction = *other.instruction;
    if (other.opcode == Opcode::set_control) {
      return other.choice == static_cast<int>(Control::atomic) &&
             instruction.operands[1] != Operand::immediate(0);
    }
    const Setting* atomic = instruction.find(Field::atomic);
    return atomic != nullptr && atomic->values[0] != Operand::immediate(0) &&
           (atomic->values.size() == 1 || atomic->values[0].kind != Operand::Kind::reg);
  }

  void note_interaction(const DecodedInstruction& other) {
    const Opcode opcode = other.opcode;
    if (may_start_atomics(other) || info(opcode).has(Trait::exclusive)) {
      decoded_.order_matters = decoded_.cores_interact = true;
      decoded_.needs_fixed_order |= info(opcode).has(Trait::exclusive);
    }
    decoded_.signals_cores = decoded_.signals_cores || info(opcode).has(Trait::signals_cores);
    const std::vector<Operand>& operands = other.instruction->operands;
    const bool posts = opcode == Opcode::post_signal;
    decoded_.posts_signals |= posts || opcode == Opcode::take_signal;
    if ((opcode == Opcode::set_core_flag || posts) &&
        (operands[1].kind == Operand::Kind::reg || operands[1].value == 0)) {
      decoded_.signals_launch = decoded_.needs_fixed_order = true;
      decoded_.order_matters |= posts;
    }
    if (info(opcode).has(Trait::joins_cores) || info(opcode).has(Trait::prints)) {
      decoded_.cores_interact = true;
    }
  }

  const Program& program_;
  const Chip& chip_;
  DecodedProgram& decoded_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<int64_t, Register> constants_{&arena_};
};

}  // namespace

DecodedProgram::DecodedProgram(const Program& program, const Chip& chip, const Observer* observer)
    : cycles_before{0},
      registers(program.register_count + 1),
      address_flow(find_address_flow(program)) {
  starts.resize(chip.kinds.size());
  cycles_before.reserve(program.instructions.size() + 2);
  others.reserve(1 + std::ranges::count(program.instructions, false, [](const Instruction& each) {
                   return is_threaded(each.opcode);
                 }));
  for (const Instruction& instruction : program.instructions) {
    cycles_before.push_back(cycles_before.back() + scalar_cost(chip, instruction));
  }
  cycles_before.push_back(cycles_before.back());
  Decoder decoder(program, chip, *this);
  ops.reserve(program.instructions.size() + 1);
  for (uint32_t index = 0; index < program.instructions.size(); ++index) {
    ops.push_back(decoder.decode(index));
    ops.back().is_observed = observer != nullptr && observer->stops_at(index);
  }
  DecodedInstruction& end = others.emplace_back();
  end.opcode = Opcode::exit;
  end.family = Family::control;
  ops.push_back({.extra = static_cast<uint32_t>(others.size() - 1)});
  choose_handlers(program, chip, ops);

  for (const Buffer& buffer : program.buffers) {
    needs_fixed_order =
        needs_fixed_order || std::ranges::any_of(chip.memories, [&](const Memory& memory) {
          return memory.scope == Memory::Scope::cluster && is_same_word(memory.name, buffer.memory);
        });
  }
  cores_interact = cores_interact || needs_fixed_order;
}

}  // namespace npusim
