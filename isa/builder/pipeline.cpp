// Double buffering, in the way that each kind of chip orders its pipes.

#include "isa/builder/trace.h"

namespace npusim {

void Builder::pipeline(const Value& count, int slots, const Stages& stages, Where where) {
  trace_->locate(where);
  if (slots < 1 || slots > 2) {
    trace_->fail("a pipeline has 1 or 2 slots, not " + std::to_string(slots));
  }
  const Value tiles = cast(count, DType::i64);
  const auto run = [&](const Stages::Stage& stage, const Value& index, int slot) {
    if (stage) {
      stage(index, slot);
    }
    trace_->locate(where);
  };

  if (slots == 1 || tiles.known() == 1 || chip().ordering == Ordering::flags) {
    // Program order will do: flags let each pipe run ahead until it needs a slot that is in use.
    const auto trip = [&](const Value& first) {
      for (int slot = 0; slot < slots && !(slot == 1 && tiles.known() == 1); ++slot) {
        const Value index = first + slot;
        if (slot == 1 && tiles.known().value_or(1) % 2 != 0) {
          if_then(index >= tiles, [&] { break_loop(where); }, {}, where);
        }
        run(stages.load, index, slot);
        run(stages.compute, index, slot);
        run(stages.store, index, slot);
      }
    };
    for_range(0, tiles, trip, {.step = slots}, where);
    return;
  }

  // Each step computes one tile while the DMA engine empties the other slot and then refills it.
  const bool has_regions = chip().ordering == Ordering::regions;
  const auto run_if_any = [&](const Stages::Stage& stage, const Value& index, int slot) {
    const Value exists = cast(index, DType::u64) < cast(tiles, DType::u64);
    if_then(exists, [&] { run(stage, index, slot); }, {}, where);
  };
  const auto two_steps = [&](const Value& first) {
    for (int slot = 0; slot < slots; ++slot) {
      if (has_regions) {
        emit(Opcode::parallel_begin, {}, {}, {}, where);
      } else {
        emit(Opcode::barrier, {}, {text("all")}, {}, where);
      }
      run_if_any(stages.store, first + (slot - 2), slot);
      run_if_any(stages.load, first + slot, slot);
      run_if_any(stages.compute, first + (slot - 1), 1 - slot);
      if (has_regions) {
        emit(Opcode::parallel_end, {}, {}, {}, where);
      }
    }
  };
  for_range(0, tiles + 2, two_steps, {.step = slots}, where);
}

}  // namespace npusim
