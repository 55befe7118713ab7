#include "api/advice/queues.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "isa/edit/addresses.h"
#include "isa/edit/code.h"
#include "traces/source_text.h"

namespace npusim::api::advice {
namespace {

/// A TPipe's limit.
constexpr size_t kMostBuffers = 64;

/// A TBufPool's limit is known only to the compiler, and its buffers look like the TPipe's.
bool may_have_pools(const Program& program) {
  traces::SourceText text(program);
  std::set<StringId> files;
  for (const Instruction& instruction : program.instructions) {
    files.insert(instruction.location.file);
  }
  return std::ranges::any_of(files, [&](StringId file) {
    return std::ranges::any_of(text.lines(file), [](const std::string& line) {
      return line.find("BufPool") != std::string::npos;
    });
  });
}

/// Moves the buffers that the TPipe placed after this one, and the views of them.
void move_later(const Trials& trials, const Placement& fixed, int64_t bytes, Program& program) {
  const std::vector<Placement>& all = trials.base.simulation.placements;
  for (const Placement& other : std::span(all).subspan(&fixed - all.data() + 1)) {
    Buffer& buffer = program.buffers[other.buffer];
    if (other.memory == fixed.memory && other.address > fixed.address) {
      buffer.address += bytes;
    } else if (other.memory == fixed.memory && !buffer.is_view) {
      return;  // The TPipe has started again.
    }
  }
}

std::vector<Queue> queues_of(const Trials& trials) {
  const Program& program = trials.program;
  const std::vector<Instruction>& code = program.instructions;
  std::vector<Queue> queues;
  for (const Placement& placement : trials.base.simulation.placements) {
    const Location& location = program.buffers[placement.buffer].location;
    if (!queues.empty() && program.buffers[queues.back().first->buffer].location == location) {
      ++queues.back().buffers;
      continue;
    }
    // A library may have queues of its own.
    if (program.strings[location.call] != "InitBuffer") {
      continue;
    }
    Queue& queue = queues.emplace_back(Queue{&placement, 1});
    const edit::DerivedAddresses own(program, Operand::address(placement.buffer));
    uint32_t last_set = 0;
    for (uint32_t at = 0; at < code.size(); ++at) {
      const Instruction& each = code[at];
      if (info(each.opcode).has(Trait::sets_flag)) {
        last_set = at;
      } else if (info(each.opcode).has(Trait::opens_buffer) && own.includes(each.operands[0])) {
        const bool takes = traces::call_of(program, at) == "AllocTensor";
        queue.reuses += takes ? trials.executions[at] : -trials.executions[at];
        if (takes) {
          queue.takes.push_back(at);
        }
      } else if (info(each.opcode).has(Trait::closes_buffer) && own.includes(each.operands[0]) &&
                 code[last_set].location == each.location) {
        queue.returns.push_back(last_set);
      }
    }
  }
  return queues;
}

/// The two pipes of a set or a wait.
std::pair<int64_t, int64_t> pipes_of(const Instruction& flag) {
  return {flag.operands[0].value, flag.operands[1].value};
}

/// Has a queue's one buffer take turns between two addresses. The queue's own code stays, but the
/// flag that it sets in FreeTensor is replaced by one for each address, with ids past the chip's.
class Doubling {
 public:
  Doubling(const Queue& queue, int first_id, Program& program)
      : queue_(queue), first_id_(first_id), program_(program) {}

  /// `code` stands for the instruction at `at`, and ends with it unless a queue has replaced it.
  void apply(uint32_t at, edit::Code& code) {
    const Instruction& old = program_.instructions[at];
    location_ = old.location;
    if (std::ranges::count(queue_.takes, at) != 0) {
      Instruction alloc = old;
      alloc.operands[1] = scratch_;
      code = {make(Opcode::mul, {scratch_, half_, Operand::immediate(queue_.first->bytes)}),
              make(Opcode::add, {scratch_, scratch_, old.operands[1]}), alloc};
    } else if (std::ranges::count(queue_.returns, at) != 0) {
      code = {make(Opcode::add, {replaced_, old.operands[2], one_}),
              make(Opcode::add, {newer_, half_, Operand::immediate(first_id_)}),
              make(Opcode::set_flag, {old.operands[0], old.operands[1], newer_}),
              make(Opcode::bit_xor, {half_, half_, one_})};
    } else if (info(old.opcode).has(Trait::waits_for_flag) &&
               pipes_of(old) == pipes_of(program_.instructions[queue_.returns[0]])) {
      code = waits_for(old, code.empty() ? edit::Code{old} : std::move(code));
    }
  }

 private:
  /// AllocTensor waits for the older of the two flags; whatever else awaits the queue, for both.
  [[nodiscard]] edit::Code waits_for(const Instruction& wait, edit::Code otherwise) const {
    const auto await = [&](Operand id) {
      return make(Opcode::wait_flag, {wait.operands[0], wait.operands[1], id});
    };
    const bool takes = program_.strings[wait.location.call] == "AllocTensor";
    edit::Code code{make(Opcode::add, {scratch_, wait.operands[2], one_}),
                    make(Opcode::bne, {scratch_, replaced_, Operand::label(0)}),
                    make(Opcode::mov, {replaced_, zero_}),
                    make(Opcode::beq, {older_, zero_, Operand::label(5)}),
                    await(older_),
                    make(Opcode::mov, {older_, takes ? newer_ : zero_})};
    if (!takes) {
      code.push_back(await(newer_));
    }
    code.push_back(make(Opcode::jump, {Operand::label(std::ssize(code) + 1 + otherwise.size())}));
    code[1].operands[2].value = std::ssize(code);
    edit::append(code, std::move(otherwise));
    return code;
  }

  [[nodiscard]] Instruction make(Opcode opcode, std::vector<Operand> operands) const {
    return {.opcode = opcode, .operands = std::move(operands), .location = location_};
  }
  Operand fresh() { return Operand::reg(program_.register_count++); }

  const Queue& queue_;
  int first_id_;
  Program& program_;
  Location location_{};
  const Operand zero_ = Operand::immediate(0);
  const Operand one_ = Operand::immediate(1);
  const Operand scratch_ = fresh();
  /// 0 or 1: the address of the next AllocTensor.
  const Operand half_ = fresh();
  /// One more than the id that the queue believes it has set, or 0.
  const Operand replaced_ = fresh();
  /// The ids that are set in its place; the older one is 0 at first.
  const Operand older_ = fresh();
  const Operand newer_ = fresh();
};

}  // namespace

bool is_placed_by_pipe(const Trials& trials, const Placement& placement) {
  const Program& program = trials.program;
  const Location& location = program.buffers[placement.buffer].location;
  // Given its addresses, InitBuffer opens nothing.
  return program.strings[location.call] == "InitBuffer" && !may_have_pools(program) &&
         std::ranges::any_of(program.instructions, [&](const Instruction& each) {
           return info(each.opcode).has(Trait::opens_buffer) && each.location == location;
         });
}

Trial with_gap(const Trials& trials, const Placement& moved, int64_t bytes) {
  Program program = trials.program;
  program.buffers[moved.buffer].address += bytes;
  move_later(trials, moved, bytes, program);
  return trials.base.simulation.placements.size() < kMostBuffers
             ? trials.with_program(std::move(program))
             : Trial{};
}

std::vector<Queue> single_queues(const Trials& trials) {
  std::vector<Queue> queues = queues_of(trials);
  std::erase_if(queues, [&](const Queue& queue) {
    return queue.buffers > 1 || queue.returns.empty() || queue.reuses <= 0 ||
           !is_placed_by_pipe(trials, *queue.first);
  });
  return queues;
}

Trial with_second_buffers(const Trials& trials, std::span<const Queue> queues) {
  Program program = trials.program;
  const auto pipes = [&](const Queue& queue) {
    return pipes_of(program.instructions[queue.returns[0]]);
  };
  // Each free buffer holds an id.
  std::map<std::pair<int64_t, int64_t>, int> held;
  for (const Queue& queue : queues_of(trials)) {
    if (!queue.returns.empty()) {
      held[pipes(queue)] += queue.buffers;
    }
  }
  std::map<std::pair<int64_t, int64_t>, int> doubled;
  std::vector<Doubling> doublings;
  for (const Queue& queue : queues) {
    if (++held[pipes(queue)] > trials.chip.flags ||
        trials.base.simulation.placements.size() + queues.size() > kMostBuffers) {
      return {};
    }
    doublings.emplace_back(queue, trials.chip.flags + 2 * doubled[pipes(queue)]++, program);
    move_later(trials, *queue.first, queue.first->bytes, program);
  }
  edit::Code changed = program.instructions;
  uint32_t at = 0;
  edit::expand(changed, [&](const Instruction&) {
    edit::Code code;
    for (Doubling& doubling : doublings) {
      doubling.apply(at, code);
    }
    ++at;
    return code.empty() ? std::nullopt : std::optional(code);
  });
  program.instructions = std::move(changed);
  return trials.with_all_flags(std::move(program));
}

}  // namespace npusim::api::advice
