#include "sim/scalar/scalar_unit.h"

#include <fmt/format.h>

#include "isa/scalar_semantics.h"
#include "sim/check/undefined_findings.h"
#include "sim/scalar/hot_loops.h"
#include "sim/scalar/register_taint.h"
#include "sim/timing/cost.h"

namespace npusim {

ScalarUnit::ScalarUnit(CoreContext& core, const DecodedProgram& decoded, HotLoops& hot_loops)
    : core_(core),
      decoded_(decoded),
      hot_loops_(hot_loops),
      memory_(core, decoded, machine_),
      registers_(decoded.registers),
      is_tainted_(registers_.size()),
      next_look_(hot_loops.next_look(0)) {
  machine_.is_tainted = is_tainted_.data();
}

void ScalarUnit::look_for_hot_loops() {
  hot_loops_.look_at(*this);
  next_look_ = hot_loops_.next_look(executed_);
}

void ScalarUnit::begin_block(std::span<const uint64_t> arguments) {
  std::fill_n(registers_.begin(), core_.program.register_count, 0);
  taints_.clear();
  std::ranges::fill(is_tainted_, 0);
  tainted_ = 0;
  ops_ = &hot_loops_.ops(false);
  ++blocks_begun_;
  for (size_t i = 0; i < arguments.size(); ++i) {
    registers_[core_.program.arguments[i].reg] = arguments[i];
  }
  returns_.clear();
  pc_ = decoded_.starts[&core_.kind - core_.chip.kinds.data()];
  ++arrivals_[pc_];
}

void ScalarUnit::end_block(bool instruction_ran) {
  --arrivals_[instruction_ran ? pc_ + 1 : pc_];
  executed_ += instruction_ran ? 1 : 0;
}

void ScalarUnit::jump_uncounted(uint32_t target) {
  --arrivals_[pc_ + 1];
  ++arrivals_[target];
  machine_.cycles += taken_branch_cost(core_.chip);
  go_to(target);
}

void ScalarUnit::call(uint32_t target) {
  if (returns_.size() == kDeepestCall) {
    core_.reporter.stop(FindingKind::limit,
                        fmt::format("calls nest more than {} deep", kDeepestCall),
                        "check that the recursion ends");
  }
  returns_.push_back(pc_ + 1);
  jump_uncounted(target);
}

bool ScalarUnit::return_from_call() {
  if (returns_.empty()) {
    return false;
  }
  jump_uncounted(returns_.back());
  returns_.pop_back();
  return true;
}

void ScalarUnit::set(Register reg, uint64_t value, const Taint& taint) {
  registers_[reg] = value;
  if (taint || tainted_ != 0) {
    taints_.resize(registers_.size());
    suspects_.resize(registers_.size());
    taints_[reg] = taint;
    tainted_ += (taint ? 1 : 0) - is_tainted_[reg];
    suspects_[reg] |= is_tainted_[reg] = taint ? 1 : 0;
    ops_ = &hot_loops_.ops(has_taint());
  }
}

Taint ScalarUnit::as_used(Taint taint) const {
  const std::vector<Instruction>& instructions = core_.program.instructions;
  if (taint.origin.instruction == kNotYetUsed && pc_ < instructions.size() &&
      instructions[pc_].opcode != Opcode::mov) {
    taint.origin.instruction = pc_;
  }
  return taint;
}

Taint ScalarUnit::taint_of(const Instruction& instruction, Opcode opcode) const {
  const ThreadedOp& op = decoded_.ops[pc_];
  return has_taint()
             ? result_taint(opcode, instruction.type, instruction.source_type,
                            {registers_[op.a], taint(op.a)}, {registers_[op.b], taint(op.b)})
             : Taint{};
}

void ScalarUnit::set_result(const Instruction& instruction, uint64_t computed) {
  const ThreadedOp& op = decoded_.ops[pc_];
  const uint64_t result = settle_float(instruction, op, computed);
  const InstructionInfo& row = info(instruction.opcode);
  const DType source = row.has_source_type() ? instruction.source_type : instruction.type;
  Taint taint = taint_of(instruction, instruction.opcode);
  if (is_float(source) || is_float(instruction.type)) {
    const bool gives_float = is_float(instruction.type) && !row.has(Trait::compares);
    const bool gives_integer = !gives_float && row.has(Trait::converts);
    const std::array both{to_double(source, registers_[op.a]), to_double(source, registers_[op.b])};
    const double value = gives_float     ? to_double(instruction.type, computed)
                         : gives_integer ? both[0]
                                         : 0;
    const auto operands = std::span(both).first(row.operands.size() - 1);
    core_.made_not_finite = core_.made_not_finite || makes_not_finite(value, operands);
    if (const auto& tracer = core_.definedness.not_finite();
        tracer && !row.has(Trait::moves_bits)) {
      taint =
          tracer->scalar_result(pc_, value, gives_integer || result != computed, operands, taint);
    }
  }
  set(op.d, result, taint);
}

void ScalarUnit::require_defined(const Taint& taint, std::string_view role) {
  if (taint && taint.origin.kind == TaintOrigin::Kind::out_of_range) {
    report_out_of_range(core_.reporter, taint.origin, role, core_.reporter.site(pc_));
  }
  if (!taint || !taint.origin.is_undefined()) {
    return;
  }
  report_undefined(core_.reporter, taint.origin, role);
  const bool is_register = taint.origin.kind == TaintOrigin::Kind::unset_register;
  if (!core_.allows(FindingKind::uninitialized,
                    is_register ? "" : core_.reporter.name(taint.origin.buffer))) {
    core_.reporter.stop();
  }
}

uint64_t ScalarUnit::compute(const Instruction& instruction, uint64_t a, uint64_t b) {
  const DType type = instruction.type;
  if (instruction.opcode == Opcode::cvt) {
    return convert(type, instruction.source_type, a, instruction.rounding);
  }
  if (instruction.opcode == Opcode::round) {
    return from_double(
        type, static_cast<double>(round_to_integral(to_double(type, a), instruction.rounding)));
  }
  if (type == DType::f16 && info(instruction.opcode).has(Trait::rounds_as_chip)) {
    const uint64_t exact = *fold(instruction.opcode, DType::f64, convert(DType::f64, type, a),
                                 convert(DType::f64, type, b));
    return convert(type, DType::f64, exact, core_.chip.scalar_float16_rounding);
  }
  const std::optional<uint64_t> result = fold(instruction.opcode, type, a, b);
  if (!result && !taint(decoded_.ops[pc_].b)) {
    core_.reporter.stop(FindingKind::operand_range, "integer division by zero",
                        "check the divisor first");
  }
  return result.value_or(0);
}

uint64_t ScalarUnit::settle_float(const Instruction& instruction, const ThreadedOp& op,
                                  uint64_t result) {
  const Opcode opcode = instruction.opcode;
  const bool rounds = info(opcode).has(Trait::rounds_as_chip) || opcode == Opcode::cvt ||
                      info(opcode).cost == CostClass::library;
  if (!is_float(instruction.type) || !rounds ||
      std::isfinite(to_double(instruction.type, result))) {
    return result;
  }
  const DType source = opcode == Opcode::cvt ? instruction.source_type : instruction.type;
  const double a = to_double(source, registers_[op.a]);
  const double b = to_double(source, registers_[op.b]);
  const bool is_pole = a == 0 || b == 0;
  if (std::isinf(to_double(instruction.type, result)) && std::isfinite(a) && std::isfinite(b) &&
      !is_pole && !taint(op.a) && !taint(op.b)) {
    if (Finding* finding =
            core_.reporter.report(FindingKind::numeric_overflow, Severity::warning)) {
      core_.reporter.word_overflow(*finding, instruction.type,
                                   fmt::format(", first with the operand {}", a));
    }
  }
  const bool saturates = instruction.type == DType::f16 && core_.chip.saturates_float16;
  return saturates ? to_register(saturate(from_register<Float16>(result))) : result;
}

void ScalarUnit::step() {
  const Instruction& instruction = core_.program.instructions[pc_];
  const Opcode opcode = instruction.opcode;
  const ThreadedOp& op = decoded_.ops[pc_];
  const uint64_t a = registers_[op.a];
  const uint64_t b = registers_[op.b];
  if (core_.chip.support(opcode, instruction.type) == Support::missing) {
    core_.reporter.require_support(opcode, instruction.type);
  }
  if (info(opcode).is_scalar_access()) {
    require_defined(op.a, "an address");
    require_defined(op.b, "an address");
  } else if (info(opcode).is_conditional_branch()) {
    require_defined(taint_of(instruction, condition_of(opcode).comparison), "a branch");
  }
  if (info(opcode).has(Trait::branches)) {
    if (!info(opcode).is_conditional_branch() ||
        fold(condition_of(opcode).comparison, instruction.type, a, b) == 1) {
      ++registers_[op.extra];
      machine_.cycles += taken_branch_cost(core_.chip);
      go_to(pc_ + op.distance);
      return;
    }
  } else if (info(opcode).has(Trait::stores)) {
    memory_.store(op.extra, a + b, instruction.type, registers_[op.d],
                  narrowed(taint(op.d), instruction.type));
  } else if (info(opcode).has(Trait::loads)) {
    Taint loaded;
    const uint64_t value = memory_.load(op.extra, a + b, instruction.type, loaded);
    set(op.d, value, narrowed(loaded, instruction.type));
  } else if (opcode == Opcode::select) {
    const Register chosen = a != 0 ? op.b : op.extra;
    const Taint condition = taint(op.a);
    const bool is_decided = !condition || (a & ~condition.bits) != 0;
    set(op.d, *fold(Opcode::mov, instruction.type, registers_[chosen]),
        narrowed(is_decided ? taint(chosen) : Taint{~uint64_t{0}, condition.origin},
                 instruction.type));
  } else {
    set_result(instruction, compute(instruction, a, b));
  }
  advance();
}

void ScalarUnit::add_profile(std::vector<int64_t>& executions, std::vector<int64_t>& cycles) const {
  const std::vector<Instruction>& instructions = core_.program.instructions;
  std::vector<std::pair<uint32_t, int64_t>> arrivals(arrivals_.begin(), arrivals_.end());
  const int64_t taken_cycles = taken_branch_cost(core_.chip);
  for (const uint32_t index : decoded_.branches) {
    if (const int64_t taken = times_taken(index); taken != 0) {
      arrivals.insert(arrivals.end(),
                      {{index + 1, -taken}, {index + decoded_.ops[index].distance, taken}});
      cycles[index] += taken * taken_cycles;
    }
  }
  arrivals.emplace_back(instructions.size(), 0);
  std::ranges::sort(arrivals, {}, &std::pair<uint32_t, int64_t>::first);
  // Each instruction runs as often as the one before it, but for its arrivals.
  int64_t count = 0;
  size_t index = 0;
  for (const auto& [end, arrived] : arrivals) {
    for (index = count == 0 ? end : index; index < std::min<size_t>(end, instructions.size());
         ++index) {
      const Opcode opcode = instructions[index].opcode;
      executions[index] += count;
      if (info(opcode).is_scalar_access()) {
        cycles[index] += memory_.cycles(decoded_.ops[index].extra, count);
      }
      cycles[index] +=
          count * (decoded_.cycles_before[index + 1] - decoded_.cycles_before[index] +
                   (opcode == Opcode::call || opcode == Opcode::ret ? taken_cycles : 0));
    }
    count += arrived;
  }
}

}  // namespace npusim
