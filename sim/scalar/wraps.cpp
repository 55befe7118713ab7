#include "sim/scalar/wraps.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "isa/scalar_semantics.h"
#include "sim/scalar/dataflow.h"
#include "sim/scalar/wrapping.h"

namespace npusim {
namespace {

bool is_address(const Instruction& instruction, size_t position) {
  const InstructionInfo& row = info(instruction.opcode);
  return position < row.operands.size() &&
         (is_memory_operand(row.operands[position]) ||
          (row.is_scalar_access() && row.operands[position] == 'i'));
}

/// Whether the result is wrong if the operand has wrapped. A hash or a generator wraps on purpose,
/// and becomes an index through a mask, a remainder or its high bits.
bool passes_wrap(const Instruction& instruction, size_t position) {
  constexpr int64_t kHighBits = 16;
  if (is_float(instruction.type) || size_of(instruction.type) < 4) {
    return false;
  }
  const Operand& last = instruction.operands.back();
  switch (instruction.opcode) {
    case Opcode::mov:
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul:
    case Opcode::neg:
    case Opcode::min:
    case Opcode::max:
    case Opcode::bit_or: return true;
    case Opcode::shl:
    case Opcode::div: return position == 1;
    case Opcode::select: return position != 1;
    case Opcode::cvt:
      return !is_float(instruction.source_type) && size_of(instruction.source_type) >= 4;
    case Opcode::shr: return last.kind == Operand::Kind::immediate && last.value < kHighBits;
    // Rounding down to a multiple.
    case Opcode::bit_and:
      return last.kind == Operand::Kind::immediate && static_cast<int32_t>(last.value) < 0;
    default: return false;
  }
}

/// The buffer that the first address among these operands came from.
std::optional<BufferId> buffer_among(const AddressFlow& flow, std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::address) {
      return operand.buffer();
    }
    if (operand.kind == Operand::Kind::reg && flow.points_into[operand.value]) {
      return flow.points_into[operand.value];
    }
  }
  return std::nullopt;
}

/// The buffer in which an instruction loads or stores a wide integer.
std::optional<BufferId> integer_buffer(const AddressFlow& flow, const Instruction& instruction,
                                       Trait access) {
  if (!info(instruction.opcode).has(access) || is_float(instruction.type) ||
      size_of(instruction.type) < 4) {
    return std::nullopt;
  }
  return buffer_among(flow,
                      std::span(instruction.operands).subspan(access == Trait::loads ? 1 : 0, 2));
}

bool is_stored_for_address(const AddressFlow& flow, const Instruction& instruction,
                           size_t position) {
  const auto buffer = integer_buffer(flow, instruction, Trait::stores);
  return buffer && !is_address(instruction, position) && flow.buffers.contains(*buffer);
}

}  // namespace

AddressFlow find_address_flow(const Program& program) {
  AddressFlow flow;
  if (std::ranges::none_of(program.instructions, [](const Instruction& instruction) {
        return can_wrap(instruction.opcode, instruction.type);
      })) {
    return flow;
  }
  flow.points_into.resize(program.register_count);
  for (const Instruction& instruction : program.instructions) {
    if (info(instruction.opcode).has(Trait::computes) &&
        !flow.points_into[instruction.operands[0].value]) {
      flow.points_into[instruction.operands[0].value] = buffer_among(flow, instruction.operands);
    }
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    flow.registers = backward_slice(
        program,
        [&](const Instruction& instruction, size_t position) {
          return is_address(instruction, position) ||
                 is_stored_for_address(flow, instruction, position);
        },
        passes_wrap);
    for (const Instruction& instruction : program.instructions) {
      if (const auto buffer = integer_buffer(flow, instruction, Trait::loads);
          buffer && flow.registers[instruction.operands[0].value]) {
        has_grown = flow.buffers.insert(*buffer).second || has_grown;
      }
    }
  }
  return flow;
}

uint64_t WrapTracker::value_of(const Operand& operand) const {
  return operand.kind == Operand::Kind::reg ? scalar_.registers()[operand.value] : operand.value;
}

const WrapTracker::Wrap* WrapTracker::wrap_of(const Operand& operand) const {
  const auto found = operand.kind == Operand::Kind::reg ? wraps_.find(operand.value) : wraps_.end();
  return found == wraps_.end() ? nullptr : &found->second;
}

void WrapTracker::step() {
  if (scalar_.pc() >= core_.program.instructions.size()) {
    return;
  }
  const Instruction& instruction = core_.program.instructions[scalar_.pc()];
  const InstructionInfo& row = info(instruction.opcode);
  for (size_t position = 0; position < instruction.operands.size(); ++position) {
    const Operand& operand = instruction.operands[position];
    const Wrap* wrap = wrap_of(operand);
    if (wrap != nullptr && is_address(instruction, position) &&
        wrap->exact != static_cast<int64_t>(value_of(operand))) {
      report(*wrap);
    }
  }
  if (const auto result = result_of(instruction)) {
    if (const auto wrap = decoded_.address_flow.registers[*result]
                              ? (row.has(Trait::loads) ? load(instruction) : follow(instruction))
                              : std::nullopt) {
      wraps_[*result] = *wrap;
    } else {
      wraps_.erase(*result);
    }
  } else if (row.has(Trait::stores)) {
    store(instruction);
  } else if (row.has(Trait::branches)) {
    drop_dead();
  }
}

void WrapTracker::store(const Instruction& instruction) {
  const uint64_t address = value_of(instruction.operands[0]) + value_of(instruction.operands[1]);
  const Operand& value = instruction.operands[2];
  if (const Wrap* wrap = wrap_of(value);
      wrap != nullptr && is_stored_for_address(decoded_.address_flow, instruction, 2)) {
    stored_[address] = {*wrap, static_cast<uint32_t>(value_of(value))};
    scalar_.memory().keep_checked(address);
  } else {
    stored_.erase(address);
  }
}

std::optional<WrapTracker::Wrap> WrapTracker::load(const Instruction& instruction) const {
  const uint64_t address = value_of(instruction.operands[1]) + value_of(instruction.operands[2]);
  const auto stored = stored_.find(address);
  const LiveBuffer* buffer = core_.buffers.find(address);
  if (stored == stored_.end() || buffer == nullptr || is_float(instruction.type) ||
      size_of(instruction.type) < 4) {
    return std::nullopt;
  }
  // Another unit may have overwritten it.
  uint32_t bits = 0;
  buffer->region->read(Range{0, sizeof bits}.shifted(buffer->position + offset_of(address)),
                       reinterpret_cast<std::byte*>(&bits));
  return bits == stored->second.low_bits ? std::optional(stored->second.wrap) : std::nullopt;
}

std::optional<WrapTracker::Wrap> WrapTracker::follow(const Instruction& instruction) const {
  const std::vector<Operand>& operands = instruction.operands;
  const bool selects = instruction.opcode == Opcode::select;
  const bool converts = instruction.opcode == Opcode::cvt;
  const size_t first = !selects ? 1 : value_of(operands[1]) != 0 ? 2 : 3;
  const size_t second = selects ? first : operands.size() - 1;
  if (first >= operands.size() || !passes_wrap(instruction, first)) {
    return std::nullopt;
  }
  const Wrap* source = nullptr;
  std::array<uint64_t, 2> given{};
  std::array<uint64_t, 2> exact{};
  for (const size_t side : {1, 0}) {
    const size_t position = side == 0 ? first : second;
    const Operand& operand = operands[position];
    if (operand.kind == Operand::Kind::reg && scalar_.taint(operand.value)) {
      return std::nullopt;
    }
    given[side] = value_of(operand);
    exact[side] = size_of(instruction.type) == 4 ? meant_value(given[side]) : given[side];
    if (const Wrap* wrap = wrap_of(operand);
        wrap != nullptr && passes_wrap(instruction, position)) {
      source = wrap;
      exact[side] = wrap->exact;
    }
  }
  const Opcode opcode = selects || converts ? Opcode::mov : instruction.opcode;
  const uint64_t result = converts ? convert(instruction.type, instruction.source_type, given[0])
                                   : fold(opcode, instruction.type, given[0], given[1]).value_or(0);
  if (source == nullptr &&
      !(can_wrap(opcode, instruction.type) && has_wrapped(opcode, given[0], given[1], result))) {
    return std::nullopt;
  }
  // Compilers subtract a constant by adding its complement, and a mask of 32 bits clears no more.
  const bool is_complement =
      opcode == Opcode::bit_and ||
      (opcode == Opcode::add && instruction.type == DType::u32 && result < given[0]);
  if (operands[second].kind == Operand::Kind::immediate && is_complement &&
      size_of(instruction.type) == 4) {
    exact[1] = static_cast<int64_t>(static_cast<int32_t>(given[1]));
  }
  const auto value =
      static_cast<int64_t>(can_wrap(opcode, instruction.type)
                               ? unwrapped(opcode, exact[0], exact[1])
                               : fold(opcode, DType::i64, exact[0], exact[1]).value_or(0));
  if (value == static_cast<int64_t>(result) &&
      (size_of(instruction.type) == 8 || value == meant_value(result))) {
    return std::nullopt;
  }
  // A value that was only liable to be misread is no cause.
  if (source != nullptr &&
      (source->first_exact != source->first_result || !can_wrap(opcode, instruction.type))) {
    return Wrap{value, source->instruction, source->first_exact, source->first_result};
  }
  return Wrap{value, scalar_.pc(), value, static_cast<int64_t>(result)};
}

bool WrapTracker::is_use(const Instruction& instruction, size_t position) const {
  const auto result = result_of(instruction);
  return is_address(instruction, position) ||
         is_stored_for_address(decoded_.address_flow, instruction, position) ||
         (result && decoded_.address_flow.registers[*result] && passes_wrap(instruction, position));
}

void WrapTracker::drop_dead() {
  std::erase_if(wraps_, [&](const auto& entry) {
    const auto [known, is_new] = is_live_.try_emplace({entry.first, scalar_.pc()});
    if (is_new) {
      known->second = is_live(core_.program, entry.first, scalar_.pc(),
                              [&](const Instruction& instruction, size_t position) {
                                return is_use(instruction, position);
                              });
    }
    return !known->second;
  });
}

void WrapTracker::report(const Wrap& wrap) {
  Reporter& reporter = core_.reporter;
  if (Finding* finding =
          reporter.report_at(wrap.instruction, FindingKind::integer_overflow, Severity::warning)) {
    finding->other = reporter.site(scalar_.pc());
    finding->message = fmt::format(
        "{} wraps in 32 bits, giving {} where the true value is {}; that decides an address of {}",
        finding->site.name(),
        wrap.first_exact == wrap.first_result ? meant_value(wrap.first_result) : wrap.first_result,
        wrap.first_exact, reporter.describe(scalar_.pc()));
    finding->hint = "convert an operand to 64 bits before this operation";
  }
}

}  // namespace npusim
