#include "sim/core/pipes.h"

#include <fmt/format.h>

#include <bit>

#include "isa/lists.h"
#include "sim/core/sync_faults.h"
#include "sim/observer.h"

namespace npusim {

using Timed = TimedOp::Kind;

Pipes::Pipes(CoreContext& core, const DecodedProgram& decoded, ScalarUnit& scalar,
             Timeline& timeline)
    : core_(core),
      scalar_(scalar),
      timeline_(timeline),
      operations_(core, decoded.operations),
      is_serial_(core.chip.ordering == Ordering::regions) {}

[[gnu::noinline]] bool Pipes::defer(const DecodedInstruction& instruction, bool has_unit_flag) {
  const uint64_t* registers = scalar_.registers();
  const PipeId pipe = operations_.unit_of(instruction, registers).pipe;
  if (!is_blocked(pipe) && !has_unit_flag) {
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
  entry.scalar_origin = core_.definedness.scalar_origin();
  enqueue(pipe, std::move(entry));
  timeline_.add(instruction).pipe = pipe;
  costs.emplace_back();
  if (has_unit_flag) {
    resume();
  }
  return true;
}

[[gnu::noinline]] void Pipes::execute_observed(PreparedOperation& prepared, int64_t issued) {
  core_.observer->before_effect(prepared.operation);
  operations_.execute(prepared, issued);
  core_.observer->after_effect(prepared.operation);
}

void Pipes::execute(PreparedOperation& prepared, int64_t issued) {
  if (core_.observer != nullptr) [[unlikely]] {
    return execute_observed(prepared, issued);
  }
  operations_.execute(prepared, issued);
}

[[gnu::flatten]] void Pipes::issue_operation(const DecodedInstruction& instruction) {
  const uint64_t* registers = scalar_.registers();
  if (core_.is_helper && operations_.is_skipped(instruction, registers)) {
    return;
  }
  const bool has_unit_flag = Operands(instruction, registers).get(Field::unit_flag, 0) != 0;
  if ((is_blocked() || has_unit_flag) && defer(instruction, has_unit_flag)) {
    return;
  }
  if (is_serial_) {
    order_after_all(instruction.index);
  }
  PreparedOperation& prepared = operations_.prepare(instruction, registers);
  execute(prepared, core_.clocks.now(kScalarPipe));
  timeline_.add(instruction).pipe = prepared.operation.pipe;
  timeline_.batch().costs.push_back(prepared.cost);
}

void Pipes::issue_flag(const DecodedInstruction& instruction, Flag& flag, int64_t id) {
  const bool sets = instruction.opcode == Opcode::set_flag;
  const PipeId pipe = instruction.timed.pipe;
  Queued entry{.kind = sets ? Queued::Kind::set : Queued::Kind::wait,
               .instruction = &instruction,
               .index = static_cast<size_t>(id),
               .flag = &flag};
  if (is_blocked(pipe) || !try_apply(pipe, entry)) {
    enqueue(pipe, std::move(entry));
  }
  timeline_.add(instruction).flag = id;
  if (is_blocked(kScalarPipe)) {
    stop_deadlocked("nothing later can be issued");
  }
  if (sets && is_blocked()) {
    resume();
  }
}

void Pipes::issue_barrier(const DecodedInstruction& instruction, PipeId pipe) {
  if (is_blocked(pipe)) {
    enqueue(pipe, {Queued::Kind::barrier, &instruction});
  } else {
    core_.clocks.complete(pipe, pipe);
  }
  timeline_.add(Timed::pipe_barrier, instruction, pipe);
}

void Pipes::issue_effect(const DecodedInstruction& instruction, PipeId pipe,
                         std::function<void()> effect) {
  if (!is_blocked(pipe)) {
    return effect();
  }
  enqueue(pipe,
          {.kind = Queued::Kind::effect, .instruction = &instruction, .effect = std::move(effect)});
}

[[gnu::noinline]] void Pipes::order_after_all(uint32_t instruction) {
  const auto pipes = static_cast<PipeId>(core_.clocks.pipes());
  for (PipeId earlier = 1; earlier < pipes; ++earlier) {
    for (PipeId later = 1; later < pipes; ++later) {
      core_.clocks.complete(earlier, later);
    }
  }
  timeline_.add(Timed::join, instruction);
}

void Pipes::drain(PipeId pipe) {
  if (is_blocked(pipe)) {
    stop_deadlocked("this line waits for it, so nothing later can be issued");
  }
  core_.clocks.complete(pipe, kScalarPipe);
  share_scalar_knowledge();
}

void Pipes::drain_all() {
  if (is_blocked()) {
    stop_deadlocked("this line waits for every pipe");
  }
  core_.clocks.complete_all();
  core_.races.forget_private();
}

void Pipes::before_scalar_access(MemoryId memory) {
  for (PipeId pipe = 1; pipe < static_cast<PipeId>(core_.clocks.pipes()); ++pipe) {
    if (core_.clocks.known(kScalarPipe)[pipe] < core_.clocks.now(pipe) &&
        (core_.chip.pipes[pipe].holds_scalar_access >> memory & 1) != 0) {
      drain(pipe);
      timeline_.add(Timed::drain, scalar_.pc(), pipe);
    }
  }
}

void Pipes::share_scalar_knowledge() {
  for (PipeId pipe = 1; core_.kind.pipes >> pipe != 0; ++pipe) {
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

[[gnu::noinline]] void Pipes::enqueue(PipeId pipe, Queued entry) {
  std::vector<Queued>& queue = queues_[pipe];
  const auto takes_place = [](const Queued& queued) {
    return queued.instruction != nullptr && queued.instruction->family != Family::control;
  };
  if (takes_place(entry) &&
      std::ranges::count_if(queue, takes_place) >= core_.chip.pipes[pipe].queue_depth) {
    stop_deadlocked(fmt::format("the queue of {} is full, so this line cannot be issued",
                                core_.chip.pipes[pipe].name));
  }
  queue.push_back(std::move(entry));
  blocked_ |= 1U << pipe;
  core_.races.set_deferring(true);
}

bool Pipes::try_apply(PipeId pipe, const Queued& entry) {
  Clocks& clocks = core_.clocks;
  switch (entry.kind) {
    case Queued::Kind::operation: return run_deferred(entry);
    case Queued::Kind::barrier: clocks.complete(pipe, pipe); break;
    case Queued::Kind::effect: entry.effect(); break;
    case Queued::Kind::inherit:
      clocks.learn(pipe, clocks.kept(entry.index));
      clocks.release(entry.index);
      break;
    case Queued::Kind::set: entry.flag->raise(clocks, pipe); break;
    case Queued::Kind::wait: {
      if (!entry.flag->consume(clocks, pipe)) {
        return false;
      }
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

bool Pipes::run_deferred(const Queued& entry) {
  const DecodedInstruction& instruction = *entry.instruction;
  uint64_t* registers = scalar_.registers();
  const auto current = mapped(instruction.registers, [&](Register reg) { return registers[reg]; });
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
  PreparedOperation& prepared = operations_.prepare(instruction, registers);
  const Operation& operation = prepared.operation;
  Cost& cost = timeline_.batch().costs[entry.index] = prepared.cost;
  const bool has_unit_flag =
      operation.elements != 0 && operation.operands.get(Field::unit_flag, 0) != 0;
  const bool is_ready = !has_unit_flag || unit_flags_.acquire(operation, cost);
  if (is_ready) {
    core_.definedness.set_scalar_origin(entry.scalar_origin);
    execute(prepared, entry.issued);
    core_.definedness.set_scalar_origin({});
  }
  if (is_ready && has_unit_flag) {
    unit_flags_.release(operation, cost);
  }
  load(current);
  for (const LiveBuffer& buffer : current_buffers) {
    core_.buffers.exchange(buffer);
  }
  return is_ready;
}

std::vector<uint32_t> Pipes::waiting(PipeId pipe) const {
  std::vector<uint32_t> instructions;
  for (const Queued& entry : queues_[pipe]) {
    if (entry.instruction != nullptr) {
      instructions.push_back(entry.instruction->index);
    }
  }
  return instructions;
}

void Pipes::stop_deadlocked(std::string_view consequence) {
  std::vector<BlockedWait> waits;
  for (const std::vector<Queued>& queue : queues_) {
    if (!queue.empty()) {
      waits.push_back({queue.front().instruction, static_cast<int64_t>(queue.front().index)});
    }
  }
  report_deadlock(core_, waits, consequence);
}

}  // namespace npusim
