#include "isa/edit/splice.h"

#include <algorithm>
#include <utility>

namespace npusim::edit {
namespace {

Instruction make(Opcode opcode, std::vector<Operand> operands, const Location& location) {
  return {.opcode = opcode, .operands = std::move(operands), .location = location};
}

class Adoption {
 public:
  Adoption(Program& host, const Program& guest, const std::string& scope, Addresses addresses)
      : host_(host),
        guest_(guest),
        scope_(host.intern(scope)),
        first_register_(host.register_count),
        addresses_(std::move(addresses)) {
    host.register_count += guest.register_count;
    for (BufferId id = 0; id < guest.buffers.size(); ++id) {
      if (!addresses_.contains(id)) {
        add_buffer(id, scope);
      }
    }
  }

  Code code(std::span<const Operand> arguments) {
    Code body = guest_.instructions;
    // With no call, `ret` ends the block.
    const bool calls = std::ranges::count(body, Opcode::call, &Instruction::opcode) != 0;
    for (Instruction& instruction : body) {
      translate(instruction);
      if (instruction.opcode == Opcode::exit || (instruction.opcode == Opcode::ret && !calls)) {
        instruction = make(Opcode::jump, {Operand::label(std::ssize(body))}, instruction.location);
      }
    }
    Code all = std::move(allocations_);
    for (size_t at = 0; at < guest_.arguments.size(); ++at) {
      all.push_back(make(Opcode::mov,
                         {Operand::reg(first_register_ + guest_.arguments[at].reg), arguments[at]},
                         body.empty() ? Location{.scope = scope_} : body.front().location));
    }
    append(all, std::move(body));
    append(all, std::move(releases_));
    return all;
  }

 private:
  void add_buffer(BufferId id, const std::string& scope) {
    Buffer buffer = guest_.buffers[id];
    const Operand address = addresses_[id] = Operand::address(host_.buffers.size());
    buffer.name = scope.empty() ? buffer.name : scope + '.' + buffer.name;
    buffer.location = translated(buffer.location);
    buffer.like.reset();
    if (buffer.role == Buffer::Role::local) {
      buffer.role = Buffer::Role::scoped;
      allocations_.push_back(make(Opcode::alloc,
                                  {address, Operand::immediate(std::exchange(buffer.address, 0)),
                                   Operand::immediate(std::exchange(buffer.size, 0))},
                                  buffer.location));
    }
    if (buffer.role == Buffer::Role::scoped) {
      releases_.push_back(make(Opcode::free, {address}, buffer.location));
    }
    host_.buffers.push_back(std::move(buffer));
  }

  StringId translated(StringId text) { return host_.intern(guest_.strings[text]); }

  Location translated(const Location& location) {
    Location made = host_.locate(guest_.stack(location),
                                 location.scope != 0 ? translated(location.scope) : scope_);
    made.call = translated(location.call);
    return made;
  }

  void translate(Operand& operand) {
    if (operand.kind == Operand::Kind::reg) {
      operand.value += first_register_;
    } else if (operand.kind == Operand::Kind::string) {
      operand.value = translated(static_cast<StringId>(operand.value));
    } else if (operand.kind == Operand::Kind::address) {
      operand.value = addresses_.at(tag_of(operand.value) - 1).value + offset_of(operand.value);
    }
  }

  void translate(Instruction& instruction) {
    instruction.location = translated(instruction.location);
    for_each_operand(instruction, [&](Operand& operand) { translate(operand); });
  }

  Program& host_;
  const Program& guest_;
  StringId scope_;
  Register first_register_;
  Addresses addresses_;
  Code allocations_{};
  Code releases_{};
};

}  // namespace

Code adopt(Program& host, const Program& guest, const std::string& scope,
           const Addresses& addresses, std::span<const Operand> arguments) {
  return Adoption(host, guest, scope, addresses).code(arguments);
}

Spread spread_of(const Grid& grid, const Chip& chip, int cores) {
  const int most = std::min(cores != 0        ? cores
                            : grid.cores != 0 ? grid.cores
                                              : chip.cores,
                            chip.cores);
  const int64_t blocks = grid.blocks != 0 ? grid.blocks : most;
  return {blocks, static_cast<int>(std::min<int64_t>(most, blocks))};
}

Code run_blocks(Program& host, Code block, const Spread& spread, int group) {
  if (block.empty()) {
    return block;
  }
  const Location location = block.back().location;
  const Operand id = Operand::reg(host.register_count++);
  const Operand blocks = Operand::immediate(spread.blocks);
  const Operand cores = Operand::immediate(spread.cores);
  const std::map<std::string, Operand> specials{{"block_id", id},
                                                {"block_count", blocks},
                                                {"core_count", cores},
                                                {"group_size", Operand::immediate(group)}};
  for (Instruction& instruction : block) {
    if (instruction.opcode != Opcode::special) {
      continue;
    }
    if (const auto known = specials.find(host.strings[instruction.operands[1].value]);
        known != specials.end()) {
      instruction =
          make(Opcode::mov, {instruction.operands[0], known->second}, instruction.location);
    }
  }
  if (spread.blocks > spread.cores) {
    block.push_back(make(Opcode::barrier, {Operand::string(host.intern("all"))}, location));
    block.push_back(make(Opcode::add, {id, id, cores}, location));
    block.push_back(make(Opcode::blt, {id, blocks, Operand::label(0)}, location));
  }
  Code code{make(Opcode::special, {id, Operand::string(host.intern("block_id"))}, location)};
  if (spread.cores < host.grid.blocks) {
    code.push_back(make(Opcode::ble, {cores, id, Operand::label(std::ssize(block) + 2)}, location));
  }
  append(code, std::move(block));
  return code;
}

}  // namespace npusim::edit
