#include "debug/tracker.h"

#include <algorithm>

#include "isa/literals.h"
#include "sim/scalar/register_taint.h"

namespace npusim::debug {

const std::string& name_of(const Program& program, const Variable& variable) {
  return program.strings[program.instructions[variable.instruction].operands[0].value];
}

uint64_t CoreState::value_of(const Operand& operand) const {
  return operand.kind == Operand::Kind::reg ? core->scalar().registers()[operand.value]
                                            : operand.value;
}

bool CoreState::is_defined(const Operand& operand, DType type) const {
  return operand.kind != Operand::Kind::reg || !narrowed(core->scalar().taint(operand.value), type);
}

int64_t Tracker::whole_address(int64_t own) const {
  const uint64_t buffer = tag_of(own) - 1;
  return launch_ != nullptr && buffer < launch_->addresses.size()
             ? launch_->addresses[buffer] + offset_of(own)
             : own;
}

std::pair<Space, int64_t> Tracker::space_of(const CoreState& state,
                                            const LiveBuffer& buffer) const {
  if (buffer.memory == kGlobalMemory) {
    // Tensors that share memory have one region.
    const int64_t address = whole_address(address_of(buffer.region->index));
    return {{Space::Kind::tensor, static_cast<uint32_t>(tag_of(address) - 1)}, offset_of(address)};
  }
  if (buffer.region->is_shared()) {
    const int cluster = state.core->place().team / replay.chip.cluster_cores;
    return {{Space::Kind::cluster, buffer.memory, cluster, launch()}, 0};
  }
  return {{Space::Kind::core, buffer.memory, state.number, launch()}, 0};
}

void Tracker::on_launch(const KernelLaunch& launch, std::span<const int> cores,
                        LaunchTensors& tensors) {
  ++launch_number_;
  launch_ = &launch;
  first_instruction_ = launch.first_instruction;
  core_numbers_ = cores;
  launch_tensors_ = &tensors;
  own_cores_.clear();
  for (CoreState& state : cores_) {
    state.core = nullptr;
  }
}

void Tracker::on_core(Core& core) {
  const int number = launch_ != nullptr ? core_numbers_[core.index()] : core.index();
  while (std::ssize(cores_) <= number) {
    cores_.push_back({.number = static_cast<int>(cores_.size()), .visits = Visits(statements)});
  }
  CoreState& state = *own_cores_.emplace_back(&cores_[number]);
  state.core = &core;
  state.effects = 0;
  state.variables.clear();
}

void Tracker::on_block(Core& core) {
  CoreState& state = *(current_ = &state_of(core));
  state.visits.begin_block();
  state.variables.clear();
  state.used_at.assign(core.run().program.buffers.size(), -1);
  begins_block(state);
  ++state.effects;
}

void Tracker::note_operands(CoreState& state, uint32_t own) {
  const ScalarUnit& scalar = state.core->scalar();
  const Instruction& instruction = own_program().instructions[own];
  for (const Operand& operand : instruction.operands) {
    if (const uint64_t buffer = tag_of(state.value_of(operand)) - 1;
        buffer < state.used_at.size()) {
      state.used_at[buffer] = scalar.executed();
    }
  }
  if (info(instruction.opcode).has(Trait::returns)) {
    std::erase_if(state.variables, [&](const auto& entry) {
      return entry.second.depth >= std::max<size_t>(scalar.returns().size(), 1);
    });
  }
  if (!info(instruction.opcode).has(Trait::names_variable)) {
    return;
  }
  const Instruction& whole = program.instructions[whole_instruction(own)];
  const auto name = static_cast<StringId>(whole.operands[0].value);
  // A member outlives the call that sets it.
  const bool is_member = program.strings[name].starts_with(kMemberPrefix);
  const size_t depth = is_member ? 0 : scalar.returns().size();
  const DType type = instruction.operands.size() > 2 ? DType::u64 : instruction.type;
  Variable& variable = state.variables[{name, is_member ? 0 : whole.location.caller, depth}];
  variable = {.instruction = whole_instruction(own),
              .depth = depth,
              .bits = canonical_bits(type, state.value_of(instruction.operands[1])),
              .is_defined = state.is_defined(instruction.operands[1], type),
              .set_at = state.now(),
              .source = instruction.operands[1]};
  for (const Operand& length : std::span(instruction.operands).subspan(2)) {
    variable.shape.push_back(static_cast<int64_t>(state.value_of(length)));
  }
}

void Tracker::add_touch(const View& view) {
  const auto [space, shift] = space_of(*current_, *view.buffer);
  effect_.touches.push_back({space, &view, shift});
}

void Tracker::begin_scalar_access(CoreState& state, const Issue& issue) {
  Core& core = *state.core;
  const ThreadedOp& op = core.run().decoded.ops[core.scalar().pc()];
  const uint64_t address = core.scalar().registers()[op.a] + core.scalar().registers()[op.b];
  LiveBuffer* const buffer = core.context().buffers.find(address);
  if (buffer == nullptr) {
    return;
  }
  const Instruction& instruction = program.instructions[issue.instruction];
  View& view = scalar_view_;
  view.buffer = buffer;
  view.memory = buffer->memory;
  view.position = buffer->position + offset_of(address);
  view.access = info(instruction.opcode).has(Trait::stores) ? Access::write : Access::read;
  view.high = view.element_bytes = size_of(instruction.type);
  view.elements = 1;
  view.pieces.assign({{0, 1, {1}, {view.high}}});
  state.used_at[buffer->id] = issue.moment.instructions;
  effect_.issue = issue;
  effect_.operation = nullptr;
  effect_.touches.clear();
  add_touch(view);
  begins_effect(state, effect_);
}

void Tracker::before_instruction(Core& core) {
  CoreState& state = *(current_ = &state_of(core));
  const uint32_t own = core.scalar().pc();
  if (own == core.run().program.instructions.size()) {
    return;
  }
  const uint32_t instruction = whole_instruction(own);
  begins(state, instruction, state.visits.enter(instruction, [&](uint32_t branch) {
    return core.scalar().times_taken(own_instruction(branch));
  }));
  const InstructionInfo& row = info(program.instructions[instruction].opcode);
  const Issue issue{instruction, state.now(), state.visits.hits(statements.line(instruction))};
  if (row.is_scalar_access()) {
    begin_scalar_access(state, issue);
  } else if (row.is_operation()) {
    state.issued.push_back(issue);
  }
  if (!is_threaded(row.opcode) && row.family != Family::sync) {
    note_operands(state, own);
  }
}

void Tracker::after_instruction(Core& core, uint32_t own) {
  CoreState& state = state_of(core);
  if (scalar_view_.buffer != nullptr) {
    ends_effect(state, effect_);
    scalar_view_.buffer = nullptr;
  }
  // A helper core passes some operations by.
  if (!state.issued.empty() && !core.pipes().is_blocked()) {
    state.issued.clear();
  }
  if (own < core.run().program.instructions.size()) {
    ends(state, whole_instruction(own));
  }
}

void Tracker::before_effect(const Operation& operation) {
  std::deque<Issue>& issued = current_->issued;
  const auto issue =
      std::ranges::find(issued, whole_instruction(operation.operands.index()), &Issue::instruction);
  effect_.issue = *issue;
  issued.erase(issue);
  effect_.operation = &operation;
  effect_.touches.clear();
  if (operation.elements != 0) {
    std::ranges::for_each(operation.views, [&](const View& view) { add_touch(view); });
  }
  begins_effect(*current_, effect_);
}

void Tracker::after_effect(const Operation& /*operation*/) {
  ends_effect(*current_, effect_);
  ++current_->effects;
}

void Tracker::on_forget(uint32_t own, const LiveBuffer& buffer, Range positions) {
  CoreState& state = *current_;
  const uint32_t instruction = whole_instruction(own);
  forgets(state, {instruction, state.now(), state.visits.hits(statements.line(instruction))},
          buffer, positions);
  ++state.effects;
}

}  // namespace npusim::debug
