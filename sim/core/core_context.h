#pragma once

#include "sim/check/definedness.h"
#include "sim/check/races.h"
#include "sim/view/resolver.h"

namespace npusim {

/// What the units of one core share: its memories and its checks.
struct CoreContext {
  /// An `independent` core runs beside others on host threads.
  CoreContext(const Program& running, const Chip& target, SharedMemory& shared, int core,
              int cluster, bool helper, bool independent)
      : program(running),
        chip(target),
        is_helper(helper),
        is_independent(independent),
        reporter(program, chip, core),
        buffers(program, chip, shared, reporter, cluster, helper),
        clocks(chip.pipes.size()),
        races(program, chip, clocks, buffers, reporter, independent),
        definedness(reporter, independent),
        resolver(chip, buffers, reporter, independent) {}

  const Program& program;
  const Chip& chip;
  const bool is_helper;
  const bool is_independent;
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
