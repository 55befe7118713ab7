#pragma once

// Which cores of a chip a launch takes. A team is the cores that run one block together: one
// vector core, say, or a cube core and its two vector cores.

#include <span>
#include <string>
#include <vector>

#include "isa/chip.h"
#include "isa/program.h"

namespace npusim {

struct Team {
  /// Throws InputError if the chip cannot form the team that the program asks for.
  Team(const Program& program, const Chip& chip);

  /// By kind.
  std::vector<int> cores;
  int size = 0;
  /// How many such teams the chip has.
  int most = 0;
  /// Whether its cores may use cross-core flags.
  bool is_mixed = false;
};

/// One core of a run.
struct CorePlace {
  /// An index into Chip::kinds.
  int kind = 0;
  int team = 0;
  /// Among the team's cores of its kind.
  int sub_block = 0;
  int sub_blocks = 1;
  /// Those of its kind, less the matrix unit's and others that the program has no use for.
  PipeSet pipes = ~0U;
  /// No core uses or names a later pipe, so those need no state.
  int pipe_count = 0;

  [[nodiscard]] bool uses(size_t pipe) const { return (pipes >> pipe & 1) != 0; }
};

/// Numbers the cores by kind, then team, then sub-block. Helpers come last.
std::vector<CorePlace> place_cores(const Program& program, const Chip& chip, int teams,
                                   int helpers = 0);

/// Whether the cores are anything but the chip's usual ones and their helpers.
bool has_other_kinds(const Chip& chip, std::span<const CorePlace> places);
/// "core 3", or "cube core 3" where kinds matter.
std::string name_of_core(const Chip& chip, std::span<const CorePlace> places, int core);

/// The kind that an `entry` instruction names. Throws InputError.
int kind_of_entry(const Program& program, const Chip& chip, const Instruction& entry);

}  // namespace npusim
