#pragma once

// The declarations of a chip's parameters, by topic.

#include "isa/chip/binder.h"
#include "isa/chip/timing.h"

namespace npusim {

/// Cores, memories, pipes, operand ranges and instructions.
void declare_structure(ChipBinder& binder, Chip& chip);
/// Part of that: pipes, units and kinds of core, for a chip whose memories are known.
void declare_units(ChipBinder& binder, Chip& chip);
/// Part of that too, once the other instructions are declared.
void declare_matrix(ChipBinder& binder, Chip& chip);
/// The timing model's parameters, for a chip whose structure is known.
void declare_timing(ChipBinder& binder, const Chip& chip, ChipTiming& timing);
/// The answers to a TIK kernel's queries.
void declare_tik(ChipBinder& binder);
/// Refuses values that are valid alone and not together.
void check_structure(ChipBinder& binder, const Chip& chip);

}  // namespace npusim
