#include "sim/scalar/strides.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace npusim {
namespace {

/// A Linear, plus an unknown multiple of `unit` from 0 to `spread`.
struct Sum {
  Linear known{};
  uint64_t spread = 0;
  uint64_t unit = 0;
};
using MaybeSum = std::optional<Sum>;

constexpr uint64_t kWidestSpread = 1 << 30;

MaybeSum plus(MaybeSum sum, const MaybeSum& addend, uint64_t times = 1) {
  if (!sum || !addend || (addend->spread != 0 && times > kWidestSpread / addend->spread)) {
    return std::nullopt;
  }
  for (const auto& [reg, factor] : addend->known) {
    if ((sum->known[reg] += factor * times) == 0) {
      sum->known.erase(reg);
    }
  }
  sum->spread += addend->spread * times;
  sum->unit = std::gcd(sum->unit, addend->unit * times);
  return sum;
}

Sum just(Register reg) { return {{{reg, 1}}}; }

/// Follows the registers through one trip.
class Trip {
 public:
  [[nodiscard]] MaybeSum value_of(Register reg) const {
    const auto found = values_.find(reg);
    return found == values_.end() ? just(reg) : found->second;
  }
  void set(Register reg, MaybeSum value) { values_[reg] = std::move(value); }

  [[nodiscard]] MaybeSum result_of(const Instruction& instruction, const ThreadedOp& op,
                                   const LoopStep& step) const {
    const DType type = instruction.type;
    const auto [b, is_register] = step.sources[1];
    if (instruction.opcode == Opcode::ld && type == DType::u8) {
      return Sum{{}, UINT8_MAX, 1};
    }
    if (instruction.opcode == Opcode::bit_and && size_of(type) >= 4 && !is_register &&
        b < kWidestSpread) {
      return Sum{{}, b, b & -b};
    }
    if (is_float(type) || size_of(type) != sizeof(uint64_t)) {
      return std::nullopt;
    }
    const MaybeSum zero = is_register ? std::nullopt : MaybeSum(Sum{});
    switch (instruction.opcode) {
      case Opcode::mov: return value_of(op.a);
      case Opcode::add: return plus(value_of(op.a), value_of(op.b));
      case Opcode::sub: return plus(value_of(op.a), value_of(op.b), -1);
      case Opcode::mul: return plus(zero, value_of(op.a), b);
      case Opcode::shl: return plus(zero, value_of(op.a), uint64_t{1} << b % 64);
      default: return std::nullopt;
    }
  }

  /// At the trip's end: how far each trip moves a value, if always equally far.
  [[nodiscard]] std::optional<Linear> stride_of(const Linear& value) const {
    MaybeSum stride = Sum{};
    for (const auto& [reg, factor] : value) {
      stride = plus(plus(stride, value_of(reg), factor), just(reg), -factor);
    }
    const auto changes = [&](const auto& term) { return values_.contains(term.first); };
    return stride && stride->spread == 0 && std::ranges::none_of(stride->known, changes)
               ? std::optional(stride->known)
               : std::nullopt;
  }

 private:
  /// Of the registers that it has set.
  std::map<Register, MaybeSum> values_;
};

}  // namespace

Strides find_strides(const Program& program, const DecodedProgram& decoded,
                     std::span<const LoopStep> steps) {
  Strides strides;
  Trip trip;
  std::map<uint32_t, Sum> addresses;
  // A trip may skip the instructions before this one.
  uint32_t joined_at = 0;
  for (const LoopStep& step : steps.first(steps.size() - 1)) {
    const Instruction& instruction = program.instructions[step.instruction];
    const ThreadedOp& op = decoded.ops[step.instruction];
    const bool always_runs = step.instruction >= joined_at;
    strides.shortest_trip += always_runs ? 1 : 0;
    if (const MaybeSum address = plus(trip.value_of(op.a), trip.value_of(op.b));
        step.window && address && always_runs) {
      addresses[step.instruction] = *address;
    }
    if (step.result) {
      trip.set(op.d, always_runs ? trip.result_of(instruction, op, step) : std::nullopt);
    } else if (step.branch && step.branch->target <= steps.back().instruction) {
      joined_at = std::max(joined_at, step.branch->target);
    }
  }
  for (const auto& [instruction, address] : addresses) {
    const int element_bytes = size_of(program.instructions[instruction].type);
    if (const auto stride = trip.stride_of(address.known);
        stride && address.unit % element_bytes == 0) {
      strides.addresses[instruction] = {address.known, *stride, address.spread / element_bytes};
    }
  }
  return strides;
}

}  // namespace npusim
