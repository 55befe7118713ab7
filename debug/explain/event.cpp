#include "debug/explain/event.h"

#include <algorithm>
#include <numeric>

#include "isa/validate.h"
#include "sim/ops/structured/family.h"
#include "sim/scalar/dataflow.h"

namespace npusim::debug {
namespace {

Contents register_contents(uint64_t bits, bool is_defined) {
  const auto bytes = std::as_bytes(std::span(&bits, 1));
  return {{bytes.begin(), bytes.end()}, ranges_of({0, is_defined ? 0 : kRegisterBytes})};
}

Accessed scalar_operand(const Tracker& tracker, const CoreState& state, const Operand& own,
                        const Operand& whole, DType type, Access access) {
  return {.space = tracker.registers_of(state),
          .view = {.position = own.value * (own.kind == Operand::Kind::reg ? kRegisterBytes : 0),
                   .access = access,
                   .element_bytes = kRegisterBytes,
                   .pieces = {{0, 1, {1}, {kRegisterBytes}}},
                   .elements = 1,
                   .high = kRegisterBytes},
          .type = type,
          .before = register_contents(state.value_of(own), state.is_defined(own, type)),
          .scalar = whole};
}

DType type_of_view(const Operation& operation, const View& view) {
  const InstructionInfo& row = info(operation.opcode);
  const bool is_source = row.operands[view.operand] == 'S';
  DType type = is_source ? operation.source_type : operation.type;
  if (row.unit == UnitRole::matrix && view.operand >= 2) {
    const bool is_wide_bias = !is_source && is_float(type) && view.element_bytes == 4;
    type = static_cast<DType>(
        operation.operands.get(is_source ? Field::right_type : Field::bias_type,
                               static_cast<int>(is_wide_bias ? DType::f32 : type)));
  }
  const bool is_pair = view.access == Access::write && view.operand == 0 &&
                       view.element_bytes > size_of(type) && !row.has(Trait::compares);
  return size_of(type) == view.element_bytes || is_pair
             ? type
             : structured::marks_type(view.element_bytes);
}

std::unique_ptr<const Event::Resolved> keep(const Operation& operation,
                                            const DecodedOperands& decoded) {
  auto kept = std::make_unique<Event::Resolved>(Event::Resolved{decoded, {}, operation});
  for (size_t position = 0; position < decoded.registers.size(); ++position) {
    kept->values.push_back(operation.operands[position]);
  }
  std::iota(kept->decoded.registers.begin(), kept->decoded.registers.end(), 0);
  kept->operation.operands = {kept->decoded, kept->values.data()};
  kept->operation.made_not_finite = nullptr;
  kept->operation.views.clear();
  return kept;
}

Accessed memory_operand(const Tracker& tracker, const Touch& touch, DType type) {
  const LiveBuffer& buffer = *touch.view->buffer;
  Accessed operand{.space = touch.space,
                   .view = *touch.view,
                   .type = type,
                   .buffer = tracker.whole_buffer(buffer.id),
                   .own_buffer = buffer.id,
                   .buffer_start = buffer.position};
  operand.view.position += touch.shift;
  operand.view.buffer = nullptr;
  return operand;
}

}  // namespace

bool is_data(const Instruction& instruction, size_t position) {
  const char letter = operand_letter(info(instruction.opcode), position);
  return letter == 'v' || letter == 'w' ||
         (info(instruction.opcode).has(Trait::chooses) && position == 1);
}

bool Event::accumulates(const Space& space, const Ranges& positions) const {
  return std::ranges::any_of(operands, [&](const Accessed& operand) {
    return operand.reads() && !operand.is_constant() && operand.space == space &&
           meets(positions, operand.bounds()) && !places_at(operand.view, positions).empty();
  });
}

int64_t Event::host_bytes() const {
  size_t bytes = sizeof(Event) + (resolved ? sizeof(Resolved) : 0);
  for (const Accessed& operand : operands) {
    bytes += sizeof operand + operand.before.bytes.size() + operand.after.bytes.size();
  }
  return static_cast<int64_t>(bytes);
}

Event begin_event(const Tracker& tracker, const CoreState& state, const Effect& effect) {
  const uint32_t index = tracker.own_instruction(effect.issue.instruction);
  const Instruction& own = tracker.own_program().instructions[index];
  const Instruction& whole = tracker.program.instructions[effect.issue.instruction];
  const InstructionInfo& row = info(own.opcode);
  const Operation* operation = effect.operation;
  Event event{.time = tracker.time(state), .issue = effect.issue, .block = state.core->block()};
  for_each_operand(own, [&](const Operand& operand) {
    event.values.push_back(tracker.whole_address(static_cast<int64_t>(state.value_of(operand))));
  });
  for (const Touch& touch : effect.touches) {
    Accessed& operand = event.operands.emplace_back(memory_operand(
        tracker, touch, operation != nullptr ? type_of_view(*operation, *touch.view) : own.type));
    if (operand.reads()) {
      operand.before = contents_of(touch.region(), *touch.view);
    }
  }
  if (operation != nullptr) {
    event.resolved = keep(*operation, state.core->run().decoded.handed_over(index));
  }

  const DType type = operation != nullptr ? operation->type : own.type;
  const DType source_type = operation != nullptr ? operation->source_type : own.source_type;
  const auto add = [&](size_t position, DType as, Access access) {
    event.operands.push_back(scalar_operand(tracker, state, own.operands[position],
                                            whole.operands[position], as, access));
  };
  if (result_of(own)) {
    add(0, row.has(Trait::compares) ? DType::i64 : type, Access::write);
  }
  for (size_t position = 0; position < own.operands.size(); ++position) {
    const char letter = operand_letter(row, position);
    const auto is_its_view = [&](const Touch& touch) { return touch.view->operand == position; };
    const bool stands_for_view = is_memory_operand(letter) && own.find(Field::kinds) != nullptr &&
                                 std::ranges::none_of(effect.touches, is_its_view) &&
                                 !(row.has(Trait::optional_source) && letter == 'R');
    const bool is_not_chosen = info(own.opcode).has(Trait::chooses) &&
                               position == (state.value_of(own.operands[1]) != 0 ? 3 : 2);
    if ((is_data(own, position) && !is_not_chosen) || stands_for_view) {
      add(position,
          letter == 'i'                    ? DType::i64
          : letter == 'w' || letter == 'S' ? source_type
                                           : type,
          Access::read);
    }
  }
  if (const Setting* filler = own.find(Field::pad_value)) {
    event.operands
        .emplace_back(scalar_operand(tracker, state, filler->values[0],
                                     whole.find(Field::pad_value)->values[0], type, Access::read))
        .is_filler = true;
  }
  return event;
}

void finish_event(Event& event, const CoreState& state, const Effect& effect) {
  for (size_t slot = 0; slot < event.operands.size(); ++slot) {
    Accessed& operand = event.operands[slot];
    if (operand.writes() && operand.is_scalar()) {
      const Operand own = Operand::reg(operand.view.position / kRegisterBytes);
      operand.after = register_contents(state.value_of(own), state.is_defined(own, operand.type));
    } else if (operand.writes()) {
      operand.after = contents_of(effect.touches[slot].region(), *effect.touches[slot].view);
    }
  }
}

Event alloc_event(const Tracker& tracker, const CoreState& state, const Issue& issue,
                  const LiveBuffer& buffer, Range positions) {
  const int64_t lanes =
      info(tracker.program.instructions[issue.instruction].opcode).has(Trait::opens_buffer)
          ? tracker.replay.chip.memories[buffer.memory].lanes
          : 1;
  const View view{.buffer = &state.core->context().buffers[buffer.id],
                  .memory = buffer.memory,
                  .position = positions.begin,
                  .access = Access::write,
                  .pieces = {{0, 2, {lanes, positions.size()}, {buffer.lane_bytes, 1}}},
                  .high = (lanes - 1) * buffer.lane_bytes + positions.size()};
  Event event{.kind = Event::Kind::alloc,
              .time = {tracker.launch(), state.number, issue.moment},
              .issue = issue,
              .block = state.core->block()};
  event.operands.push_back(
      memory_operand(tracker, {tracker.space_of(state, buffer).first, &view}, DType::u8));
  return event;
}

}  // namespace npusim::debug
