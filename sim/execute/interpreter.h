#pragma once

// The fast path of the scalar unit: threaded code that runs until something needs more care.

#include <cstddef>
#include <cstdint>
#include <span>

#include "isa/chip.h"
#include "isa/program.h"

namespace npusim {

/// Addresses that one load or store may touch with no further check: those from `low` to `next`,
/// and those that continue from `next` up to `limit`. Each is whole elements from `low`.
struct ScalarSite {
  uint64_t low = 0;
  uint64_t next = 0;
  uint64_t limit = 0;
  /// The host byte at `low`.
  std::byte* host = nullptr;
  int64_t cost = 0;
  /// What the accesses within it have cost so far.
  int64_t cycles = 0;
};

struct ThreadedOp;

struct Machine {
  ScalarSite* sites = nullptr;
  /// Taken branches spend the instructions that they repeat, and get back those that they skip. The
  /// interpreter stops at a branch target once this is negative.
  int64_t fuel = 0;
  /// Taken branches add the difference between their path and straight-line code.
  int64_t cycles = 0;
  /// In builds without tail calls, whether a handler returned only to unwind the stack.
  bool resumes = false;
};

struct ThreadedOp {
  /// `previous` is the result of the op before, which spares reading it back from memory. Returns
  /// the first op that it did not run.
  using Handler = const ThreadedOp* (*)(const ThreadedOp* op, uint64_t* registers,
                                        uint64_t previous, Machine* machine, int64_t fuel,
                                        int64_t cycles);
  Handler handler = nullptr;
  /// The result (a store's value), and the two sources.
  Register d = 0;
  Register a = 0;
  Register b = 0;
  /// A third source, a ScalarSite, a branch's counter register, or a DecodedInstruction.
  uint32_t extra = 0;
  /// To a branch's target.
  int32_t distance = 0;
  /// If not, the core runs the instruction.
  bool is_threaded = false;
  int64_t cycles = 0;
};

/// `ops` has one more than the program, which ends it.
void choose_handlers(const Program& program, const Chip& chip, std::span<ThreadedOp> ops);

/// Runs from `ops[index]` and returns the index of the first op not run: one that is not threaded,
/// one whose operands need care, or a branch target when the fuel is spent.
uint32_t interpret(const ThreadedOp* ops, uint32_t index, uint64_t* registers, Machine& machine);

}  // namespace npusim
