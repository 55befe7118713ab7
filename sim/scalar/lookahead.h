#pragma once

// Runs ahead of a core through the instructions that decide its branches, and no others. That takes
// a nanosecond or two an instruction, however long the instruction itself would take.

#include <functional>

#include "sim/scalar/scalar_unit.h"

namespace npusim {

struct Lookahead {
  enum class End : uint8_t {
    of_block,
    of_limit,
    /// At `instruction`, which needs more than registers: mostly a load that decides a branch.
    undecided,
  };
  End end{};
  /// How many the core would have executed by then.
  int64_t executed = 0;
  uint32_t instruction = 0;
};

/// `limit` counts the instructions already executed too. `poll` is called often.
Lookahead look_ahead(const Program& program, const Chip& chip, const DecodedProgram& decoded,
                     const ScalarUnit& scalar, const std::function<uint64_t(Special)>& special,
                     int64_t limit, const std::function<void()>& poll);

}  // namespace npusim
