#pragma once

// The fast path of the scalar unit: threaded code that runs until something needs more care.

#include <cstdint>
#include <span>

#include "isa/chip.h"
#include "isa/program.h"
#include "sim/scalar/compiled_loop.h"

namespace npusim {

class HostLoop;
struct ThreadedOp;

struct Machine {
  ScalarWindow* windows = nullptr;
  /// By register.
  const uint8_t* is_tainted = nullptr;
  /// The first of the ops that are running.
  const ThreadedOp* ops = nullptr;
  /// Taken branches spend the instructions that they repeat, and get back those that they skip. The
  /// interpreter stops at a branch target once this is negative.
  int64_t fuel = 0;
  /// Memory accesses add their cost, and taken branches the difference from straight-line code.
  int64_t cycles = 0;
  /// In builds without tail calls, whether a handler returned only to unwind the stack.
  bool resumes = false;
};

/// What runs an instruction when nothing about it is unusual.
enum class Runner : uint8_t {
  core,
  threaded,
  operation,
  set_flag,
  wait_flag,
  pipe_barrier,
  controls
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
  /// A third source, a ScalarWindow, a branch's counter register, or a DecodedInstruction.
  uint32_t extra = 0;
  /// To a branch's target.
  int32_t distance = 0;
  Runner runner = Runner::core;
  /// Whether it leaves the interpreter if its result wraps: see WrapTracker.
  bool checks_wrap = false;
  /// Whether it always leaves, for an Observer to see it.
  bool is_observed = false;
  /// Its place in steps::kKeys, unless it always leaves the interpreter.
  uint16_t step = kNoStep;
  int64_t cycles = 0;
  const HostLoop* compiled = nullptr;

  static constexpr uint16_t kNoStep = UINT16_MAX;

  [[nodiscard]] bool is_threaded() const { return runner == Runner::threaded; }
};

/// `ops` has one more than the program, which ends it.
void choose_handlers(const Program& program, const Chip& chip, std::span<ThreadedOp> ops);

/// Makes a loop's first op run compiled code.
void enter_compiled(ThreadedOp& op, const HostLoop& loop);
/// Makes each op leave the interpreter while a register that it reads or sets is tainted.
void guard_against_taint(std::span<ThreadedOp> ops);

/// Runs from `ops[index]` and returns the index of the first op not run: one that is not threaded,
/// one whose operands need care, or a branch target when the fuel is spent.
uint32_t interpret(const ThreadedOp* ops, uint32_t index, uint64_t* registers, Machine& machine);

}  // namespace npusim
