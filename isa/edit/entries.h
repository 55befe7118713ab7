#pragma once

#include <vector>

#include "isa/program.h"

namespace npusim {

/// What one kind of core runs, and how many of them a block has.
struct KindProgram {
  std::string kind;
  int cores;
  Program program;
};

/// One program with an entry for each kind. The parts share tensors and arguments by name, and the
/// first part that declares one decides its role and shape. Name and grid are the first part's.
Program join_entries(const std::vector<KindProgram>& parts);

}  // namespace npusim
