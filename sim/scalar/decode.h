#pragma once

// A program readied for one chip. All cores share it.

#include <boost/container/small_vector.hpp>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "isa/chip.h"
#include "sim/scalar/interpreter.h"
#include "sim/timing/timed_op.h"
#include "sim/view/operands.h"

namespace npusim {

/// Below the square of any count of pipes that has both; -1 if they are the same.
constexpr int pipe_pair_of(int from, int to) {
  return from == to ? -1 : from > to ? from * from + to : to * to + to + from;
}

class Observer;

/// An instruction that the interpreter hands to a pipe or to the core.
struct DecodedInstruction : DecodedOperands {
  /// Counts the vector and DMA instructions.
  uint32_t ordinal = 0;
  Opcode opcode{};
  Family family{};
  Form form{};
  /// Whether it sets or reads a control register.
  bool controls = false;
  /// The registers, other than constants, that its settings come from.
  boost::container::small_vector<Register, 4> variable_settings{};
  /// The pipes that it names, unless the chip lacks one of them or the instruction itself.
  bool supported = true;
  std::array<PipeId, 2> pipes{};
  /// The word that `barrier`, `core_barrier`, `special` or `trap` takes: see the enums below.
  int choice = 0;
  /// The pair of pipes of a `set_flag` or `wait_flag`, by number; -1 if they have no flags.
  int pipe_pair = -1;
  /// What it hands the scheduler, as far as that is known before it runs.
  TimedOp timed{};
};

enum class BarrierScope : uint8_t { all, compute, cluster, cluster_compute, helpers };
enum class Special : uint8_t {
  block_id,
  block_count,
  core_id,
  core_count,
  group_size,
  is_helper,
  in_parallel,
  sub_block_id,
  sub_block_count,
  core_kind,
  overflows
};
enum class Control : uint8_t {
  mask_low,
  mask_high,
  counter,
  atomic,
  atomic_type,
  deq_scale,
  pad_value
};
inline constexpr std::array kControlNames{"mask_low",    "mask_high", "counter",  "atomic",
                                          "atomic_type", "deq_scale", "pad_value"};
/// The `choice` of `barrier all`.
constexpr int kAllPipes = 1;

/// Where a 32-bit value that has wrapped may go on to decide an address. Empty if none can wrap.
struct AddressFlow {
  std::vector<bool> registers{};
  std::set<BufferId> buffers{};
  /// By register, the buffer of the first address that it is given.
  std::vector<std::optional<BufferId>> points_into{};
};

struct DecodedProgram {
  /// Throws InputError for an unknown word.
  DecodedProgram(const Program& program, const Chip& chip, const Observer* observer = nullptr);

  [[nodiscard]] const DecodedInstruction& handed_over(uint32_t index) const {
    return others[ops[index].extra];
  }

  /// One for each instruction, and an `exit` after them.
  std::vector<ThreadedOp> ops;
  std::vector<DecodedInstruction> others;
  /// The static scalar cycles of the instructions before each.
  std::vector<int64_t> cycles_before;
  /// What a core's registers start as: the program's, the constants, and branch counters.
  std::vector<uint64_t> registers;
  /// The instructions that branch or jump, and that of each ScalarWindow.
  std::vector<uint32_t> branches;
  std::vector<uint32_t> memory_sites;
  AddressFlow address_flow;
  /// What HotLoops has had compiled. A run that starts again, or a replay, finds it here.
  mutable std::vector<std::pair<std::vector<LoopStep>, CompiledLoop>> compiled;
  /// How many vector and DMA instructions it has.
  uint32_t operations = 0;
  /// No flag of the chip's that it can name has a later id.
  int flag_ids = 0;

  /// By kind of core, the instruction that it starts at.
  std::vector<uint32_t> starts;

  /// Whether it has cross-core flags, and whether one may go beyond its team.
  bool signals_cores = false;
  bool signals_launch = false;
  /// Whether some are signals at an address, which need no mixed launch.
  bool posts_signals = false;
  /// Whether cores may affect each other beyond their teams, or print.
  bool cores_interact = false;
  /// Whether they do so in ways that need one fixed order from the start.
  bool needs_fixed_order = false;
  /// Whether values may depend on how the cores interleave, as with atomic adds.
  bool order_matters = false;
};

/// Whether a ThreadedOp holds all of the instruction.
constexpr bool is_threaded(Opcode opcode) {
  const InstructionInfo& row = info(opcode);
  return row.has(Trait::computes) || row.has(Trait::branches) || row.is_scalar_access();
}

}  // namespace npusim
