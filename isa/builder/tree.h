#pragma once

// Structured code, and the passes that lower it to a Program's flat instructions.

#include <vector>

#include "isa/builder/builder.h"

namespace npusim::lowering {

struct Node;
using Sequence = std::vector<Node>;

/// Names a block or loop that a `leave` ends.
using Label = int;
constexpr Label kNoLabel = -1;
constexpr Label kProgramLabel = 0;

/// A memory operand of an instruction.
struct Touch {
  /// Its position among the operands.
  size_t operand = 0;
  /// Nothing if the address is a register of unknown origin.
  std::optional<BufferId> buffer{};
  bool writes = false;
};

struct Node {
  enum class Kind : uint8_t {
    instruction,
    block,      ///< `body` once.
    branch,     ///< `body` if the condition holds, else `other`.
    loop,       ///< `body` and then `other`, again and again while the condition holds.
    leave,      ///< Ends the block or loop `label`.
    next_copy,  ///< Later buffers of this body share no address with earlier ones.
  };
  Kind kind = Kind::instruction;
  /// For a branch or loop, the condition: a branch instruction without its label.
  Instruction instruction{};
  std::vector<Touch> touches{};
  Sequence body{};
  Sequence other{};
  Label label = kNoLabel;

  /// Whether the instructions in a block are ordered against each other.
  bool synchronised = true;
  /// How often a loop is unrolled, and whether that is known to divide its trips.
  int copies = 1;
  bool whole_copies = false;
  /// The flags that a loop carries from one trip to the next, as `set_flag` instructions.
  std::vector<Instruction> carried{};
  /// Whether synchronise() made this instruction.
  bool automatic = false;
};

/// What the passes know of a buffer beyond its declaration.
struct Storage {
  Layout layout{};
  bool disjoint = false;
  /// Set by place(). Buffers can share bytes only if these ranges overlap; a run-time size counts
  /// as kUnbounded.
  MemoryId memory = kGlobalMemory;
  int64_t begin = 0;
  int64_t bytes = kUnbounded;

  static constexpr int64_t kUnbounded = int64_t{1} << kOffsetBits;
};

struct Tree {
  /// Without instructions until flatten().
  Program program{};
  /// By buffer.
  std::vector<Storage> storage{};
  Sequence root{};

  /// Makes the name unique.
  BufferId add_buffer(Buffer buffer, const Storage& details);
  Operand text(std::string_view text);
  Node barrier_all(const Location& location);

 private:
  /// The suffixes given out for each name.
  std::unordered_map<std::string, int> names_{};
};

Node instruction_node(Opcode opcode, std::vector<Operand> operands, const Location& location);
Node leave_node(Label label, const Location& location);
void append(Sequence& to, Sequence from);

/// Whether the first operand is a register that the instruction writes.
constexpr bool has_result(Opcode opcode) { return info(opcode).operands.starts_with('d'); }
/// Whether the result depends on the operands alone, and there is no other effect.
constexpr bool is_pure(Opcode opcode) {
  return info(opcode).has(Trait::computes) || info(opcode).has(Trait::reads_state);
}

/// Calls `visit` on each node, parents first.
template <class Visit>
void for_each_node(Sequence& sequence, const Visit& visit) {
  for (Node& node : sequence) {
    visit(node);
    for_each_node(node.body, visit);
    for_each_node(node.other, visit);
  }
}

// The passes, in order.

/// Drops needless moves, and results that nothing reads.
void prune(Tree& tree);
/// Moves each loop's `other` into its body, and repeats that body with fresh buffers.
void unroll(Tree& tree);
/// Gives buffers addresses and lifetimes, and dissolves the blocks that only scoped them.
void place(Tree& tree, const Chip& chip);
/// Writes back and drops the line of each scalar access to a tensor that DMA or other cores share.
void bypass_data_cache(Tree& tree, const Chip& chip);
/// Adds flags, barriers and drains.
void synchronise(Tree& tree, const Chip& chip);
/// Turns the structure into branches.
Program flatten(Tree tree);

}  // namespace npusim::lowering
