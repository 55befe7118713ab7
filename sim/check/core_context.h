#pragma once

#include "sim/check/definedness.h"
#include "sim/check/races.h"
#include "sim/view/resolver.h"

namespace npusim {

/// What the units of one core share: its memories and its checks.
struct CoreContext {
  CoreContext(const Program& running, const Chip& target, SharedMemory& shared,
              WriteHistories& writes, int core, int cluster, bool helper)
      : program(running),
        chip(target),
        kind(helper ? *chip.helper_kind() : chip.kinds.front()),
        is_helper(helper),
        reporter(program, chip, core),
        buffers(program, chip, shared, reporter, cluster, helper),
        clocks(chip.pipes.size()),
        races(program, chip, clocks, buffers, reporter, writes),
        definedness(reporter),
        resolver(chip, buffers, reporter) {}

  const Program& program;
  const Chip& chip;
  const CoreKind& kind;
  const bool is_helper;
  /// Whether undefined data may decide a branch or an address, by its poison value.
  bool goes_on_undefined = false;
  Reporter reporter;
  BufferTable buffers;
  Clocks clocks;
  RaceChecker races;
  DefinednessTracker definedness;
  Resolver resolver;
};

}  // namespace npusim
