#pragma once

#include <algorithm>
#include <span>

#include "sim/check/buffer_overlap.h"
#include "sim/check/data_cache.h"
#include "sim/check/definedness.h"
#include "sim/check/races.h"
#include "sim/view/resolver.h"

namespace npusim {

class Observer;

/// What the units of one core share: its memories and its checks.
struct CoreContext {
  CoreContext(const Program& running, const Chip& target, SharedMemory& shared,
              WriteHistories& writes, int core, const CorePlace& place)
      : program(running),
        chip(target),
        kind(chip.kinds[place.kind]),
        is_helper(kind.is_helper),
        reporter(program, chip, core),
        buffers(program, chip, shared, reporter, place),
        clocks(place.pipe_count),
        races(program, chip, clocks, buffers, reporter, writes),
        overlaps(program, buffers, reporter, writes, core),
        cache(chip, races, reporter, core),
        definedness(reporter),
        resolver(chip, buffers, reporter) {}

  [[nodiscard]] bool allows(FindingKind kind, std::string_view buffer) const {
    return std::ranges::any_of(
        allowances, [&](const Allowance& allowance) { return allowance.covers(kind, buffer); });
  }

  void begin_block() {
    buffers.begin_block();
    races.begin_block();
    overlaps.begin_block();
  }
  void open_buffer(BufferId id, int64_t address, int64_t bytes) {
    close_buffer(id);
    buffers.open(id, address, bytes);
    races.reopen(buffers[id]);
    overlaps.open(buffers[id]);
  }
  void close_buffer(BufferId id) {
    if (buffers[id].live) {
      buffers.close(id, reporter.instruction());
      overlaps.close(buffers[id]);
    }
  }

  const Program& program;
  const Chip& chip;
  const CoreKind& kind;
  const bool is_helper;
  std::span<const Allowance> allowances{};
  /// Beyond what its instructions' counts give: see sim/core/effort.h.
  int64_t effort = 0;
  /// Whether any instruction gave a NaN or an infinity that no operand was.
  bool made_not_finite = false;
  /// The operations of this block that have overflowed.
  uint64_t overflows = 0;
  /// As in Launch.
  std::optional<int64_t> most_computed_bytes{};
  Observer* observer = nullptr;
  Reporter reporter;
  BufferTable buffers;
  Clocks clocks;
  RaceChecker races;
  BufferOverlapChecker overlaps;
  DataCacheChecker cache;
  DefinednessTracker definedness;
  Resolver resolver;
};

}  // namespace npusim
