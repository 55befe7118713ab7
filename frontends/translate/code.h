#pragma once

// One function's ISA instructions, before their labels and registers are final.

#include <cstddef>
#include <vector>

#include "isa/program.h"

namespace npusim::frontends {

/// Unique in the program. A label operand holds one until link() makes it an index.
using Label = int64_t;

/// Only its last instruction may branch.
struct Block {
  Label label = 0;
  std::vector<Instruction> instructions{};
};

struct Code {
  std::vector<Block> blocks{};
  /// The function's own registers are those from here on. Lower ones are shared with other
  /// functions or set by the launch.
  Register first_register = 0;
};

[[nodiscard]] bool falls_through(const Block& block);
/// The operand that says where the block's closing branch or jump goes, or null.
Operand* branch_target(Block& block);
/// The register that the instruction writes, or null.
Operand* destination(Instruction& instruction);
/// For each block, the positions of the blocks that can run next.
std::vector<std::vector<size_t>> successors(Code& code);

/// Calls `visit(Operand&)` for each register that the instruction reads.
template <class Visit>
void for_each_read(Instruction& instruction, Visit visit) {
  const Operand* written = destination(instruction);
  for_each_operand(instruction, [&](Operand& operand) {
    if (operand.kind == Operand::Kind::reg && &operand != written) {
      visit(operand);
    }
  });
}

/// Gives both sides of a 64-bit `mov` one register wherever their lifetimes allow it.
void coalesce_copies(Code& code);
/// Moves the copies on a loop's way back to before its test, so that the test can be the only
/// branch.
void hoist_loop_copies(Code& code);
/// Keeps the live registers on the call stack during each call to one of `callees`.
void save_across_calls(Code& code, const std::vector<Label>& callees, Operand stack_pointer);
/// Removes jumps to jumps, jumps to the next instruction, and blocks that nothing reaches.
void straighten(Code& code);
/// Puts the functions into the program, the first as its start, and numbers registers densely.
void link(std::vector<Code> functions, Program& program);

}  // namespace npusim::frontends
