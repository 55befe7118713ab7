#pragma once

// Puts programs that are already lowered into another.

#include <map>
#include <span>

#include "isa/edit/code.h"

namespace npusim::edit {

/// A guest's buffers that stand for addresses of the host.
using Addresses = std::map<BufferId, Operand>;

/// Gives the guest's other buffers, registers and strings room in the host, and returns code that
/// runs it up to its `exit`. Its local buffers live only meanwhile. `scope` labels instructions
/// that have none.
Code adopt(Program& host, const Program& guest, const std::string& scope,
           const Addresses& addresses, std::span<const Operand> arguments);

/// Has the host run `guest` after its earlier launches. `tensors` are addresses in the host's own
/// tensors, one for each input, output and inout tensor of the guest. Throws InputError.
void add_launch(Program& host, const std::string& name, Program guest,
                std::span<const Operand> tensors);

}  // namespace npusim::edit
