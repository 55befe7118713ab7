#include "sim/core/pipes.h"

#include <fmt/format.h>

#include <bit>

#include "isa/errors.h"

namespace npusim {

using Timed = TimedOp::Kind;

Pipes::Pipes(CoreContext& core, ScalarUnit& scalar, Timeline& timeline,
             std::function<void(uint32_t)> after_operation)
    : core_(core),
      scalar_(scalar),
      timeline_(timeline),
      after_operation_(std::move(after_operation)),
      operations_(core),
      flags_(core.chip.pipes.size() * core.chip.pipes.size() * core.chip.flags) {}

[[gnu::noinline]] bool Pipes::defer(const DecodedInstruction& instruction) {
  const uint64_t* registers = scalar_.registers();
  const PipeId pipe = operations_.pipe_of(instruction, registers);
  if (!is_blocked(pipe)) {
    return false;
  }
  std::vector<Cost>& costs = timeline_.batch().costs;
  Queued entry{Queued::Kind::operation, &instruction, costs.size(), core_.clocks.now(kScalarPipe)};
  for (const Register reg : instruction.registers) {
    entry.operands.push_back(registers[reg]);
    if (const LiveBuffer* buffer = core_.buffers.find(registers[reg])) {
      entry.buffers.push_back(*buffer);
    }
  }
  enqueue(pipe, std::move(entry));
  timeline_.add(instruction).pipe = pipe;
  costs.emplace_back();
  return true;
}

[[gnu::flatten]] void Pipes::issue_operation(const DecodedInstruction& instruction) {
  const uint64_t* registers = scalar_.registers();
  if (core_.is_helper && operations_.is_skipped(instruction, registers)) {
    return;
  }
  if (is_blocked() && defer(instruction)) {
    return;
  }
  if (core_.chip.ordering == Ordering::regions && !in_parallel()) {
    order_after_all(instruction.index);
  }
  const PreparedOperation& prepared = operations_.prepare(instruction, registers);
  operations_.execute(prepared, core_.clocks.now(kScalarPipe));
  timeline_.add(instruction).pipe = prepared.operation.pipe;
  timeline_.batch().costs.push_back(prepared.cost);
  if (after_operation_) {
    after_operation_(instruction.index);
  }
}

void Pipes::issue_sync(const DecodedInstruction& instruction) {
  if (!instruction.supported) {
    report_unsupported(instruction);
  }
  const PipeId pipe = instruction.pipes[0];
  switch (instruction.opcode) {
    case Opcode::set_flag:
    case Opcode::wait_flag: return issue_flag(instruction);
    case Opcode::parallel_begin:
    case Opcode::parallel_end: return issue_region(instruction);
    case Opcode::lock:
    case Opcode::unlock: return issue_lock(instruction);
    case Opcode::drain:
      drain(pipe);
      timeline_.add(Timed::drain, instruction, pipe);
      return;
    default: break;
  }
  if (instruction.choice == kAllPipes) {
    if (in_parallel()) {
      core_.reporter.stop(FindingKind::flag_misuse,
                          fmt::format("waits for all pipes inside the parallel region opened by {}",
                                      core_.reporter.describe(*region_)),
                          "end the region first");
    }
    drain_all();
    timeline_.add(Timed::drain_all, instruction);
    return;
  }
  if (pipe == kScalarPipe) {
    core_.resolver.unsupported(
        fmt::format("the chip {} has no barrier for the scalar pipe alone", core_.chip.name));
  }
  if (is_blocked(pipe)) {
    enqueue(pipe, {Queued::Kind::barrier, &instruction});
  } else {
    core_.clocks.complete(pipe, pipe);
  }
  timeline_.add(Timed::pipe_barrier, instruction, pipe);
}

void Pipes::report_unsupported(const DecodedInstruction& instruction) {
  core_.reporter.require_support(instruction.opcode, instruction.instruction->type);
  try {
    for (const Operand& operand : instruction.instruction->operands) {
      if (operand.kind == Operand::Kind::string) {
        std::ignore = core_.chip.pipe_id(core_.program.strings[operand.value]);
      }
    }
  } catch (const InputError& error) {
    core_.resolver.unsupported(
        fmt::format("the chip {} lacks this pipe: {}", core_.chip.name, error.what()));
  }
  throw std::logic_error("a supported instruction was decoded as unsupported");
}

size_t Pipes::flag_index(const DecodedInstruction& instruction) {
  const Chip& chip = core_.chip;
  const auto id = static_cast<int64_t>(scalar_.registers()[instruction.registers[2]]);
  const auto [from, to] = instruction.pipes;
  if (const int number = flag_number(chip, from, to, id); number >= 0) {
    return number;
  }
  if (from != to) {
    core_.reporter.stop(
        FindingKind::flag_misuse,
        fmt::format("flag id {} is past the {} that the chip {} has for each pair of pipes", id,
                    chip.flags, chip.name),
        fmt::format("use ids 0 to {}", chip.flags - 1));
  }
  core_.reporter.stop(
      FindingKind::flag_misuse, "a flag joins two different pipes",
      fmt::format("use `barrier {}` to order work on one pipe", chip.pipes[from].name));
}

void Pipes::issue_flag(const DecodedInstruction& instruction) {
  constexpr int kMostUnconsumedSets = 64;
  const size_t index = flag_index(instruction);
  const bool sets = instruction.opcode == Opcode::set_flag;
  const PipeId pipe = instruction.pipes[sets ? 0 : 1];
  Flag& flag = flags_[index];
  if (sets && flag.balance > 0) {
    if (Finding* finding = core_.reporter.report(FindingKind::flag_misuse)) {
      finding->message = fmt::format("sets a flag that {} has set and nothing has yet waited for",
                                     core_.reporter.describe(flag.last_set));
      finding->hint = "wait for the flag before setting it again, or use another id";
      finding->other = core_.reporter.site(flag.last_set);
    }
    if (flag.balance >= kMostUnconsumedSets) {
      core_.reporter.stop();
    }
  }
  flag.balance += sets ? 1 : -1;
  flag.last_set = sets ? instruction.index : flag.last_set;

  Queued entry{sets ? Queued::Kind::set : Queued::Kind::wait, &instruction, index};
  if (is_blocked(pipe) || !try_apply(pipe, entry)) {
    enqueue(pipe, std::move(entry));
  }
  timeline_.add(instruction).flag = scalar_.registers()[instruction.registers[2]];
  if (is_blocked(kScalarPipe)) {
    report_deadlock("nothing later can be issued");
  }
  if (sets && is_blocked()) {
    resume();
  }
}

void Pipes::issue_region(const DecodedInstruction& instruction) {
  const bool begins = instruction.opcode == Opcode::parallel_begin;
  if (begins == in_parallel()) {
    core_.reporter.stop(FindingKind::flag_misuse,
                        begins ? fmt::format("opens a parallel region inside the one opened by {}",
                                             core_.reporter.describe(*region_))
                               : "ends a parallel region, but none is open",
                        "pair each start of a region with one end");
  }
  region_ = begins ? std::optional(instruction.index) : std::nullopt;
  order_after_all(instruction.index);
}

void Pipes::issue_lock(const DecodedInstruction& instruction) {
  const bool locks = instruction.opcode == Opcode::lock;
  if (locks && holds_lock()) {
    core_.reporter.stop(
        FindingKind::deadlock,
        fmt::format("awaits the lock that this core took by {}", core_.reporter.describe(*lock_)),
        "release the lock first");
  }
  if (!locks && !holds_lock()) {
    core_.reporter.stop(FindingKind::flag_misuse, "releases a lock that this core does not hold",
                        "pair each lock with one unlock");
  }
  lock_ = locks ? std::optional(instruction.index) : std::nullopt;
  core_.races.set_locked(locks);
  timeline_.add(Timed::scalar, instruction).scalar_cycles += taken_branch_cost(core_.chip);
}

[[gnu::noinline]] void Pipes::order_after_all(uint32_t instruction) {
  const auto pipes = static_cast<PipeId>(core_.chip.pipes.size());
  for (PipeId earlier = 1; earlier < pipes; ++earlier) {
    for (PipeId later = 1; later < pipes; ++later) {
      core_.clocks.complete(earlier, later);
    }
  }
  timeline_.add(Timed::join, instruction);
}

void Pipes::drain(PipeId pipe) {
  if (is_blocked(pipe)) {
    report_deadlock("this line waits for it, so nothing later can be issued");
  }
  core_.clocks.complete(pipe, kScalarPipe);
  share_scalar_knowledge();
}

void Pipes::drain_all() {
  if (is_blocked()) {
    report_deadlock("this line waits for every pipe");
  }
  core_.clocks.complete_all();
  core_.races.forget_private();
}

void Pipes::before_core_barrier() {
  if (holds_lock()) {
    core_.reporter.stop(
        FindingKind::deadlock,
        fmt::format("waits for the other cores while it holds the lock, taken by {}",
                    core_.reporter.describe(*lock_)),
        "unlock before the barrier");
  }
  drain_all();
}

void Pipes::before_scalar_access() {
  for (PipeId pipe = 1; pipe < static_cast<PipeId>(core_.chip.pipes.size()); ++pipe) {
    if (core_.chip.pipes[pipe].holds_scalar_access &&
        core_.clocks.known(kScalarPipe)[pipe] < core_.clocks.now(pipe)) {
      drain(pipe);
      timeline_.add(Timed::drain, scalar_.pc(), pipe);
    }
  }
}

void Pipes::share_scalar_knowledge() {
  for (PipeId pipe = 1; pipe < static_cast<PipeId>(core_.chip.pipes.size()); ++pipe) {
    if (!is_blocked(pipe)) {
      core_.clocks.learn(pipe, core_.clocks.known(kScalarPipe));
      continue;
    }
    std::vector<Queued>& queue = queues_[pipe];
    if (queue.back().kind != Queued::Kind::inherit) {
      queue.push_back({.kind = Queued::Kind::inherit, .index = core_.clocks.take_slot()});
    }
    core_.clocks.keep(queue.back().index, kScalarPipe, false);
  }
}

void Pipes::enqueue(PipeId pipe, Queued entry) {
  std::vector<Queued>& queue = queues_[pipe];
  const auto waiting = std::ranges::count_if(
      queue, [](const Queued& queued) { return queued.instruction != nullptr; });
  if (!queue.empty() && waiting >= core_.chip.pipes[pipe].queue_depth) {
    report_deadlock(fmt::format("the queue of {} is full, so this line cannot be issued",
                                core_.chip.pipes[pipe].name));
  }
  queue.push_back(std::move(entry));
  blocked_ |= 1U << pipe;
  core_.races.set_deferring(true);
}

bool Pipes::try_apply(PipeId pipe, const Queued& entry) {
  Clocks& clocks = core_.clocks;
  switch (entry.kind) {
    case Queued::Kind::operation: run_deferred(entry); break;
    case Queued::Kind::barrier: clocks.complete(pipe, pipe); break;
    case Queued::Kind::inherit:
      clocks.learn(pipe, clocks.kept(entry.index));
      clocks.release(entry.index);
      break;
    case Queued::Kind::set: {
      Flag& flag = flags_[entry.index];
      if (flag.raised == flag.slots.size()) {
        flag.slots.push_back(clocks.take_slot());
      }
      clocks.keep(flag.slots[flag.raised++], pipe, true);
      break;
    }
    case Queued::Kind::wait: {
      Flag& flag = flags_[entry.index];
      if (flag.raised == 0) {
        return false;
      }
      clocks.learn(pipe, clocks.kept(flag.slots[0]));
      std::ranges::rotate(flag.slots, flag.slots.begin() + 1);
      --flag.raised;
      if (pipe == kScalarPipe) {
        share_scalar_knowledge();
      }
    }
  }
  return true;
}

void Pipes::resume() {
  for (uint32_t untried = blocked_; untried != 0;) {
    const auto pipe = static_cast<PipeId>(std::countr_zero(untried));
    untried &= untried - 1;
    std::vector<Queued>& queue = queues_[pipe];
    while (!queue.empty() && try_apply(pipe, queue.front())) {
      queue.erase(queue.begin());
      blocked_ &= queue.empty() ? ~(1U << pipe) : ~0U;
      untried = blocked_;
    }
  }
  core_.races.set_deferring(is_blocked());
}

void Pipes::run_deferred(const Queued& entry) {
  const DecodedInstruction& instruction = *entry.instruction;
  uint64_t* registers = scalar_.registers();
  std::vector<uint64_t> current;
  for (const Register reg : instruction.registers) {
    current.push_back(registers[reg]);
  }
  const auto load = [&](const std::vector<uint64_t>& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      registers[instruction.registers[i]] = values[i];
    }
  };
  load(entry.operands);
  std::vector<LiveBuffer> current_buffers;
  for (const LiveBuffer& buffer : entry.buffers) {
    const LiveBuffer& now = core_.buffers[buffer.id];
    if (!now.live || now.position != buffer.position || now.size != buffer.size) {
      current_buffers.push_back(core_.buffers.exchange(buffer));
    }
  }
  core_.reporter.at(instruction.index);
  const PreparedOperation& prepared = operations_.prepare(instruction, registers);
  timeline_.batch().costs[entry.index] = prepared.cost;
  operations_.execute(prepared, entry.issued);
  load(current);
  for (const LiveBuffer& buffer : current_buffers) {
    core_.buffers.exchange(buffer);
  }
  if (after_operation_) {
    after_operation_(instruction.index);
  }
}

void Pipes::report_deadlock(std::string_view consequence) {
  const Program& program = core_.program;
  Reporter& reporter = core_.reporter;
  std::vector<std::string> blocked;
  std::optional<uint32_t> first_wait;
  for (size_t pipe = 0; pipe < queues_.size(); ++pipe) {
    if (queues_[pipe].empty()) {
      continue;
    }
    const DecodedInstruction& wait = *queues_[pipe].front().instruction;
    const auto id = static_cast<int64_t>(queues_[pipe].front().index % core_.chip.flags);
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
        "{} awaits flag {} from {} at {} ({})", core_.chip.pipes[pipe].name, id,
        core_.chip.pipes[wait.pipes[0]].name, program.describe(wait.instruction->location),
        setters.empty() ? "nothing sets it"
                        : fmt::format("only {} could set it", fmt::join(setters, ", "))));
    first_wait = std::min(first_wait.value_or(wait.index), wait.index);
  }
  const uint32_t stuck = reporter.instruction();
  reporter.at(*first_wait);
  Finding* finding = reporter.report(FindingKind::deadlock);
  finding->message = fmt::format("{}", fmt::join(blocked, "; "));
  finding->hint =
      "give each wait one set that runs first; before a loop that waits at its head, set the flag "
      "once";
  if (stuck != *first_wait && !consequence.empty()) {
    finding->other = reporter.site(stuck);
    finding->message +=
        fmt::format("; at {}:{}, {}", finding->other->file, finding->other->line, consequence);
  }
  reporter.stop();
}

void Pipes::end_block() {
  if (is_blocked()) {
    report_deadlock("");
  }
  if (holds_lock()) {
    core_.reporter.at(*lock_);
    core_.reporter.stop(FindingKind::deadlock,
                        "this lock is never released, so no other block can take it",
                        "unlock before the kernel ends");
  }
  const auto warn = [&](uint32_t instruction, std::string_view message, std::string_view hint) {
    core_.reporter.at(instruction);
    if (Finding* finding = core_.reporter.report(FindingKind::flag_misuse, Severity::warning)) {
      finding->message = message;
      finding->hint = hint;
    }
  };
  for (Flag& flag : flags_) {
    if (flag.balance > 0) {
      warn(flag.last_set, "this flag is still set at exit, and would survive into the next kernel",
           "wait for it before the kernel ends; a barrier does not clear it");
    }
    flag.raised = flag.balance = 0;
  }
  if (in_parallel()) {
    warn(*std::exchange(region_, {}), "this parallel region is still open at exit",
         "end it before the kernel ends");
  }
  drain_all();
}

}  // namespace npusim
