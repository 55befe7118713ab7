#include "isa/edit/splice.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/errors.h"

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
        add_buffer(id);
      }
    }
  }

  [[nodiscard]] const Addresses& addresses() const { return addresses_; }
  [[nodiscard]] Operand reg(Register own) const { return Operand::reg(first_register_ + own); }

  /// The guest's, with the host's buffers, registers and strings.
  Code instructions() {
    Code code = guest_.instructions;
    for (Instruction& instruction : code) {
      translate(instruction);
    }
    return code;
  }

 private:
  void add_buffer(BufferId id) {
    Buffer buffer = guest_.buffers[id];
    addresses_[id] = Operand::address(host_.buffers.size());
    buffer.location = translated(buffer.location);
    buffer.like.reset();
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
      operand.value = addresses_.at(operand.buffer()).value + offset_of(operand.value);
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
};

}  // namespace

Code adopt(Program& host, const Program& guest, const std::string& scope,
           const Addresses& addresses, std::span<const Operand> arguments) {
  const auto first_added = static_cast<BufferId>(host.buffers.size());
  Adoption adoption(host, guest, scope, addresses);
  Code body = adoption.instructions();
  for (Instruction& instruction : body) {
    if (info(instruction.opcode).has(Trait::exits)) {
      instruction = make(Opcode::jump, {Operand::label(std::ssize(body))}, instruction.location);
    }
  }
  Code code;
  for (BufferId id = first_added; id < host.buffers.size(); ++id) {
    Buffer& buffer = host.buffers[id];
    buffer.name = scope.empty() ? buffer.name : scope + '.' + buffer.name;
    if (buffer.role == Buffer::Role::local) {
      buffer.role = Buffer::Role::scoped;
      code.push_back(
          make(Opcode::alloc,
               {Operand::address(id), Operand::immediate(std::exchange(buffer.address, 0)),
                Operand::immediate(std::exchange(buffer.size, 0))},
               buffer.location));
    }
    if (buffer.role == Buffer::Role::scoped) {
      body.push_back(make(Opcode::free, {Operand::address(id)}, buffer.location));
    }
  }
  for (size_t at = 0; at < guest.arguments.size(); ++at) {
    code.push_back(make(Opcode::mov, {adoption.reg(guest.arguments[at].reg), arguments[at]},
                        body.empty() ? Location{} : body.front().location));
  }
  append(code, std::move(body));
  return code;
}

void add_launch(Program& host, const std::string& name, Program guest,
                std::span<const Operand> tensors) {
  if (host.launches.empty()) {
    host.own_buffers = host.buffers.size();
    if (!host.instructions.empty() || !host.arguments.empty() ||
        !std::ranges::all_of(host.buffers, &Buffer::is_tensor)) {
      throw InputError("a program with launches has only tensors of its own");
    }
  }
  Addresses addresses;
  for (BufferId id = 0; id < guest.buffers.size(); ++id) {
    if (const Buffer& buffer = guest.buffers[id]; is_bound(buffer.role)) {
      if (!buffer.shape) {
        throw InputError(fmt::format("'{}' needs a shape in a launch", buffer.name));
      }
      addresses.emplace(id,
                        addresses.size() < tensors.size() ? tensors[addresses.size()] : Operand{});
    }
  }
  if (addresses.size() != tensors.size()) {
    throw InputError(fmt::format("the launch has {} tensors, but is given {} addresses",
                                 addresses.size(), tensors.size()));
  }
  for (const Argument& argument : guest.arguments) {
    if (!argument.fallback) {
      throw InputError(fmt::format("argument '{}' needs a value in a launch", argument.name));
    }
  }

  Code& listing = host.instructions;
  if (!host.launches.empty()) {
    listing.push_back(make(Opcode::core_barrier, {Operand::string(host.intern("all"))},
                           listing.empty() ? Location{} : listing.back().location));
  }
  Adoption adoption(host, guest, name, std::move(addresses));
  KernelLaunch launch{.name = name, .first_instruction = static_cast<uint32_t>(listing.size())};
  append(listing, adoption.instructions());
  for (const auto& [id, address] : adoption.addresses()) {
    launch.addresses.push_back(address.value);
  }
  launch.program = std::make_shared<const Program>(std::move(guest));
  host.launches.push_back(std::move(launch));
}

}  // namespace npusim::edit
