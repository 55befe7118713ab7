#include "sim/core/unit_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/timing/arithmetic.h"

namespace npusim {
namespace {

constexpr int64_t kTileBytes = matrix::kSide * matrix::kSide * 4;
constexpr int64_t kTurnsTiles = 3;

bool fills(const Operation& operation) {
  return operation.views[operation.flagged_view].access != Access::read;
}

}  // namespace

template <class Visit>
void UnitFlags::for_each_tile(const Operation& operation, Visit visit) {
  const View& view = operation.views[operation.flagged_view];
  tiles_.resize(divide_up(view.buffer->region->host_bytes(), kTileBytes));
  for (const Span& span : view.spans) {
    for (int64_t i = 0; i < span.count; ++i) {
      const Range run = span.run(i).shifted(view.position);
      std::for_each(tiles_.begin() + run.begin / kTileBytes,
                    tiles_.begin() + divide_up(run.end, kTileBytes), visit);
    }
  }
}

bool UnitFlags::acquire(const Operation& operation, Cost& cost) {
  bool is_ready = true;
  uint32_t latest = 0;
  for_each_tile(operation, [&](const Tile& tile) {
    is_ready = is_ready && tile.is_full != fills(operation);
    latest = std::max(latest, tile.turn);
  });
  Turns& others = turns_[fills(operation) ? 0 : 1];
  for (; is_ready && others.count - others.clocks.size() < latest; others.clocks.pop_front()) {
    core_.clocks.learn(operation.pipe, core_.clocks.kept(others.clocks.front()));
    core_.clocks.release(others.clocks.front());
    cost.awaited_turn = latest;
  }
  return is_ready;
}

void UnitFlags::release(const Operation& operation, Cost& cost) {
  cost.fills_tiles = fills(operation);
  cost.turns_tiles = operation.operands.get(Field::unit_flag, 0) == kTurnsTiles;
  if (!cost.turns_tiles) {
    return;
  }
  Turns& own = turns_[fills(operation) ? 1 : 0];
  const Tile turned{fills(operation), ++own.count, operation.operands.index()};
  for_each_tile(operation, [&](Tile& tile) { tile = turned; });
  core_.clocks.keep(own.clocks.emplace_back(core_.clocks.take_slot()), operation.pipe, true);
}

void UnitFlags::end_block() {
  if (const auto full = std::ranges::find(tiles_, true, &Tile::is_full); full != tiles_.end()) {
    core_.reporter.at(full->instruction);
    if (Finding* finding = core_.reporter.report(FindingKind::flag_misuse)) {
      finding->message = fmt::format(
          "{} of the tiles that {} filled are still full at exit, from address {} on, and would "
          "hang "
          "the next kernel",
          std::ranges::count_if(
              tiles_, [&](const Tile& tile) { return tile.is_full && tile.turn == full->turn; }),
          finding->site.name(), (full - tiles_.begin()) * kTileBytes);
      finding->hint = "store all that it computed, with `unit_flag` 3";
    }
  }
  tiles_.clear();
}

}  // namespace npusim
