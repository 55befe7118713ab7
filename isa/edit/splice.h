#pragma once

// Puts programs that are already lowered into another.

#include <map>
#include <span>

#include "isa/chip.h"
#include "isa/edit/code.h"

namespace npusim::edit {

/// A guest's buffers that stand for addresses of the host.
using Addresses = std::map<BufferId, Operand>;

/// Gives the guest's other buffers, registers and strings room in the host, and returns code that
/// runs it once. Its local buffers live only meanwhile. `scope` labels instructions that have none.
Code adopt(Program& host, const Program& guest, const std::string& scope,
           const Addresses& addresses, std::span<const Operand> arguments);

/// How a program's blocks spread over the cores.
struct Spread {
  int64_t blocks = 1;
  int cores = 1;
};
/// `cores` is what the caller asked for, or 0.
Spread spread_of(const Grid& grid, const Chip& chip, int cores);

/// Wraps adopted code so that the host, which has one block on each core, runs all of its blocks.
Code run_blocks(Program& host, Code block, const Spread& spread, int group);

}  // namespace npusim::edit
