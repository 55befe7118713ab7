#include "graph/routine.h"

#include <algorithm>

namespace npusim::api::graph {
namespace {

/// The first operand of the `print` that marks a call.
constexpr std::string_view kMark = "local layer %d";

/// The buffer of all local memory, to which tpu-kernel C adds its integer addresses.
std::optional<BufferId> whole_memory(const Program& routine) {
  const auto whole = std::ranges::find(routine.buffers, "lmem", &Buffer::memory);
  return whole == routine.buffers.end() ? std::nullopt
                                        : std::optional<BufferId>(whole - routine.buffers.begin());
}

/// A buffer's place in each lane.
struct Extent {
  int64_t address = 0;
  int64_t bytes = 0;
};

Extent extent_of(const Program& program, BufferId id) {
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode == Opcode::alloc && instruction.operands[0] == Operand::address(id)) {
      return {instruction.operands[1].value, instruction.operands[2].value};
    }
  }
  return {program.buffers[id].address, program.buffers[id].size};
}

/// Says of an operand whether it may be an address that was computed from the whole memory's.
class Origins {
 public:
  Origins(const Program& routine, BufferId whole)
      : whole_(whole), derived_(routine.register_count) {
    for (bool changed = true; changed;) {
      changed = false;
      for (const Instruction& instruction : routine.instructions) {
        const auto& operands = instruction.operands;
        if (info(instruction.opcode).operands.starts_with('d') &&
            instruction.opcode != Opcode::ld && !derived_[operands[0].value] && any(operands)) {
          changed = derived_[operands[0].value] = true;
        }
      }
    }
  }

  [[nodiscard]] bool any(std::span<const Operand> operands) const {
    return std::ranges::any_of(operands, [&](const Operand& operand) {
      return operand.kind == Operand::Kind::reg
                 ? derived_[operand.value]
                 : operand.kind == Operand::Kind::address && tag_of(operand.value) == whole_ + 1;
    });
  }

  /// Where the two parts of the address are, if it is a scalar access to local memory.
  [[nodiscard]] std::optional<size_t> scalar_access(const Instruction& instruction) const {
    const size_t first = instruction.opcode == Opcode::ld ? 1 : 0;
    const bool accesses = instruction.opcode == Opcode::ld || instruction.opcode == Opcode::st;
    return accesses && any(std::span(instruction.operands).subspan(first, 2)) ? std::optional(first)
                                                                              : std::nullopt;
  }

 private:
  uint64_t whole_;
  std::vector<bool> derived_;
};

/// Makes each computed address one in the given buffer that holds it. The whole memory's buffer
/// gets no bytes, so an address that stays there is out of bounds.
class Confinement {
 public:
  Confinement(Program& routine, BufferId whole, const Memory& memory)
      : routine_(routine), whole_(whole), origins_(routine, whole), memory_(memory) {
    routine.buffers[whole].name = memory.name + " that it was not given";
    routine.buffers[whole].size = 0;
  }

  /// Returns the routine's buffer that stands for it.
  BufferId give(const Extent& extent) {
    routine_.buffers.emplace_back();
    return given_.emplace_back(routine_.buffers.size() - 1, extent).first;
  }

  void apply() {
    expand(routine_.instructions, [&](const Instruction& instruction) -> std::optional<Code> {
      code_.clear();
      location_ = instruction.location;
      Instruction confined = instruction;
      std::vector<Operand>& operands = confined.operands;
      if (const auto first = origins_.scalar_access(instruction)) {
        operands[*first] = confine(compute(Opcode::add, {operands[*first], operands[*first + 1]}));
        operands[*first + 1] = Operand::immediate(0);
      }
      const std::string_view letters = info(instruction.opcode).operands;
      for (size_t at = 0; at < std::min(letters.size(), operands.size()); ++at) {
        if (is_memory_operand(letters[at]) && operands[at].kind == Operand::Kind::reg) {
          operands[at] = confine(operands[at]);
        }
      }
      if (code_.empty()) {
        return std::nullopt;
      }
      code_.push_back(std::move(confined));
      return code_;
    });
  }

 private:
  Operand compute(Opcode opcode, std::vector<Operand> operands, DType type = DType::i64) {
    operands.insert(operands.begin(), Operand::reg(routine_.register_count++));
    code_.push_back(
        {.opcode = opcode, .type = type, .operands = std::move(operands), .location = location_});
    return code_.back().operands[0];
  }

  Operand confine(const Operand& address) {
    const Operand lane = compute(
        Opcode::bit_and, {address, Operand::immediate((memory_.lanes - 1) * memory_.bytes)});
    const Operand in_first_lane = compute(Opcode::sub, {address, lane});
    Operand result = in_first_lane;
    for (const auto& [id, extent] : given_) {
      const Operand offset =
          compute(Opcode::sub, {in_first_lane, Operand::address(whole_, extent.address)});
      const Operand is_inside =
          compute(Opcode::setlt, {offset, Operand::immediate(extent.bytes)}, DType::u64);
      const Operand inside = compute(Opcode::add, {Operand::address(id), offset});
      result = compute(Opcode::select, {is_inside, inside, result});
    }
    return compute(Opcode::add, {result, lane});
  }

  Program& routine_;
  BufferId whole_;
  Origins origins_;
  const Memory& memory_;
  std::vector<std::pair<BufferId, Extent>> given_{};
  Code code_{};
  Location location_{};
};

}  // namespace

bool orders_pipes(const Program& routine) {
  const auto whole = whole_memory(routine);
  const Origins origins(routine, whole.value_or(routine.buffers.size()));
  return std::ranges::any_of(routine.instructions, [&](const Instruction& instruction) {
    return info(instruction.opcode).family == Family::sync || origins.scalar_access(instruction);
  });
}

void RoutineCalls::mark(const Layer& layer, const LocalCall& call) {
  Marked marked{&layer, {}};
  std::vector<Value> operands{call.kernel.text(std::string(kMark)), marked_.size()};
  for (const auto* slices : {&call.inputs, &call.outputs}) {
    for (const Slice& slice : *slices) {
      marked.buffers.push_back(*slice.data.address.buffer);
      operands.insert(operands.end(), {slice.channels, slice.height, slice.width});
    }
  }
  if (call.scratch) {
    marked.buffers.push_back(*call.scratch->address.buffer);
  }
  // The builder cannot see what the routine touches.
  const bool drains = orders_pipes(*layer.routine);
  if (drains) {
    call.kernel.emit(Opcode::barrier, {}, {call.kernel.text("all")});
  }
  call.kernel.emit(Opcode::print, {}, operands);
  marked_.push_back(std::move(marked));
}

void RoutineCalls::fill_in(Program& program, const Chip& chip) const {
  const Program finished = program;
  const Memory& memory = chip.memories[chip.vector_memory];
  Code code = std::move(program.instructions);
  expand(code, [&](const Instruction& mark) -> std::optional<Code> {
    if (mark.opcode != Opcode::print || program.strings[mark.operands[0].value] != kMark) {
      return std::nullopt;
    }
    const auto& [layer, buffers] = marked_.at(mark.operands[1].value);
    Program routine = *layer->routine;
    Addresses addresses;
    if (const auto whole = whole_memory(routine)) {
      Confinement confinement(routine, *whole, memory);
      for (const BufferId id : buffers) {
        addresses[confinement.give(extent_of(finished, id))] = Operand::address(id);
      }
      confinement.apply();
    }

    const size_t slices = layer->inputs.size() + layer->outputs.size();
    std::vector<Operand> values;
    for (size_t at = 0; at < slices; ++at) {
      values.push_back(Operand::immediate(extent_of(finished, buffers[at]).address));
      const auto shape = std::span(mark.operands).subspan(2 + 3 * at, 3);
      values.insert(values.end(), shape.begin(), shape.end());
    }
    const Extent scratch = buffers.size() > slices
                               ? extent_of(finished, buffers.back())
                               : Extent{.address = memory.bytes - memory.alignment};
    values.push_back(Operand::immediate(scratch.address));
    values.push_back(Operand::immediate(scratch.bytes));
    std::vector<Operand> arguments;
    arguments.reserve(routine.arguments.size());
    for (const Argument& argument : routine.arguments) {
      arguments.push_back(values.at(std::stoul(argument.name)));
    }
    return adopt(program, routine, layer->name, addresses, arguments);
  });
  program.instructions = std::move(code);
}

}  // namespace npusim::api::graph
