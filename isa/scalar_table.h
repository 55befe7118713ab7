#pragma once

// Rows of the instruction table for the scalar unit; instructions.h explains the columns.

// clang-format off

/// Register to register. The semantics of `name` is `scalar::name` in scalar_semantics.h.
#define NPUSIM_ARITHMETIC_ROWS(ROW) \
  ROW(mov,      "mov",      "dv",  arithmetic, kAnyType,  alu,      computes | moves_bits,     "Copy a value.") \
  ROW(add,      "add",      "dvv", arithmetic, kAnyType,  alu,      computes | commutes | rounds_as_chip, "a + b; integers wrap.") \
  ROW(sub,      "sub",      "dvv", arithmetic, kAnyType,  alu,      computes | rounds_as_chip, "a - b.") \
  ROW(mul,      "mul",      "dvv", arithmetic, kAnyType,  multiply, computes | commutes | rounds_as_chip, "a * b.") \
  ROW(div,      "div",      "dvv", arithmetic, kAnyType,  divide,   computes | rounds_as_chip | divides, "a / b; integers truncate toward zero.") \
  ROW(rem,      "rem",      "dvv", arithmetic, kAnyType,  divide,   computes | divides,        "The remainder, with the sign of a.") \
  ROW(min,      "min",      "dvv", arithmetic, kAnyType,  alu,      computes,                  "The smaller value; a number rather than a NaN.") \
  ROW(max,      "max",      "dvv", arithmetic, kAnyType,  alu,      computes,                  "The larger value; a number rather than a NaN.") \
  ROW(neg,      "neg",      "dv",  arithmetic, kAnyType,  alu,      computes,                  "-a.") \
  ROW(abs,      "abs",      "dv",  arithmetic, kAnyType,  alu,      computes,                  "The magnitude of a.") \
  ROW(bit_and,  "and",      "dvv", arithmetic, kIntegers, alu,      computes | commutes,       "Bitwise and.") \
  ROW(bit_or,   "or",       "dvv", arithmetic, kIntegers, alu,      computes | commutes,       "Bitwise or.") \
  ROW(bit_xor,  "xor",      "dvv", arithmetic, kIntegers, alu,      computes | commutes,       "Bitwise exclusive or.") \
  ROW(bit_not,  "not",      "dv",  arithmetic, kIntegers, alu,      computes,                  "Bitwise complement.") \
  ROW(shl,      "shl",      "dvv", arithmetic, kIntegers, alu,      computes,                  "Shift left by b modulo the width.") \
  ROW(shr,      "shr",      "dvv", arithmetic, kIntegers, alu,      computes,                  "Shift right by b modulo the width; signed types keep their sign.") \
  ROW(popcount, "popcount", "dv",  arithmetic, kIntegers, alu,      computes,                  "The number of one bits.") \
  ROW(clz,      "clz",      "dv",  arithmetic, kIntegers, alu,      computes,                  "The number of leading zero bits.") \
  ROW(ctz,      "ctz",      "dv",  arithmetic, kIntegers, alu,      computes,                  "The number of trailing zero bits.") \
  ROW(seteq,    "seteq",    "dvv", arithmetic, kAnyType,  alu,      computes | compares,       "The integer 1 if a == b, else 0.") \
  ROW(setne,    "setne",    "dvv", arithmetic, kAnyType,  alu,      computes | compares,       "The integer 1 if a != b, else 0.") \
  ROW(setlt,    "setlt",    "dvv", arithmetic, kAnyType,  alu,      computes | compares,       "The integer 1 if a < b, else 0.") \
  ROW(setle,    "setle",    "dvv", arithmetic, kAnyType,  alu,      computes | compares,       "The integer 1 if a <= b, else 0.") \
  ROW(sqrt,     "sqrt",     "dv",  arithmetic, kFloats,   divide,   computes,                  "Square root.") \
  ROW(exp,      "exp",      "dv",  arithmetic, kFloats,   library,  computes,                  "e to the power of a.") \
  ROW(ln,       "ln",       "dv",  arithmetic, kFloats,   library,  computes,                  "Natural logarithm.") \
  ROW(pow,      "pow",      "dvv", arithmetic, kFloats,   library,  computes,                  "a to the power of b.") \
  ROW(sin,      "sin",      "dv",  arithmetic, kFloats,   library,  computes,                  "Sine.") \
  ROW(cos,      "cos",      "dv",  arithmetic, kFloats,   library,  computes,                  "Cosine.") \
  ROW(tanh,     "tanh",     "dv",  arithmetic, kFloats,   library,  computes,                  "Hyperbolic tangent.") \
  ROW(atan2,    "atan2",    "dvv", arithmetic, kFloats,   library,  computes,                  "The angle of the point (b, a).") \
  ROW(erf,      "erf",      "dv",  arithmetic, kFloats,   library,  computes,                  "The error function.")

#define NPUSIM_CONTROL_ROWS(ROW) \
  ROW(select,  "select",  "divv", control, kAnyType, alu,     computes | moves_bits | chooses, "b if a is not 0, else c.") \
  ROW(cvt,     "cvt",     "dw",   control, kAnyType, convert, computes | rounds | converts, "Convert from the second type to the first. Integers wrap; a float saturates an integer.") \
  ROW(round,   "round",   "dv",   control, kFloats,  convert, computes | rounds | converts, "Round to a whole number of the same type.") \
  ROW(beq,     "beq",     "vvl",  control, kAnyType, branch,  commutes | branches,   "Branch if a == b.") \
  ROW(bne,     "bne",     "vvl",  control, kAnyType, branch,  commutes | branches,   "Branch if a != b.") \
  ROW(blt,     "blt",     "vvl",  control, kAnyType, branch,  branches,              "Branch if a < b.") \
  ROW(ble,     "ble",     "vvl",  control, kAnyType, branch,  branches,              "Branch if a <= b.") \
  ROW(jump,    "jump",    "l",    control, kUntyped, branch,  branches | never_falls_through, "Branch always.") \
  ROW(call,    "call",    "l",    control, kUntyped, branch,  calls,                 "Branch and remember where to return; registers are shared with the caller.") \
  ROW(ret,     "ret",     "",     control, kUntyped, branch,  never_falls_through | returns, "Return to the last call.") \
  ROW(exit,    "exit",    "",     control, kUntyped, none,    never_falls_through | exits, "End the block, as running past the last instruction does.") \
  ROW(entry,   "entry",   "n",    control, kUntyped, none,    never_falls_through | starts_kind, "Cores of the named kind start after it. A core that reaches it ends its block.") \
  ROW(ld,      "ld",      "dii",  control, kAnyType, load,    loads,                 "Load from the address a + b, in any memory.") \
  ROW(st,      "st",      "iiv",  control, kAnyType, store,   stores,                "Store c at the address a + b, in any memory.") \
  ROW(dcache_flush, "dcache_flush", "i", control, kUntyped, flush_line, uses_buffers, "Write back and drop the line of the scalar unit's data cache that holds this global address.") \
  ROW(dcache_flush_all, "dcache_flush_all", "", control, kUntyped, flush_cache, uses_buffers, "Write back and drop every line of the data cache.") \
  ROW(special, "special", "dn",   control, kUntyped, alu,     reads_state,           "Read block_id, block_count, core_id, core_count, group_size, is_helper, in_parallel, sub_block_id, sub_block_count, core_kind, or overflows: how many vector and matrix instructions of this block have overflowed.") \
  ROW(in_memory, "in_memory", "dni", control, kUntyped, alu,  reads_state,           "The integer 1 if the address is in the named memory, else 0.") \
  ROW(undef,   "undef",   "d",    control, kUntyped, none,    undefines,             "Make a register undefined.") \
  ROW(forget,  "forget",  "ii",   control, kUntyped, none,    uses_buffers,          "Make b bytes from the address a undefined, in a memory of the core's own.") \
  ROW(set_mask,    "set_mask",    "ii", control, kUntyped, alu,  controls,           "Set the control registers mask_low and mask_high.") \
  ROW(pass_mask,   "pass_mask",   "ii", control, kUntyped, alu,  controls,           "As set_mask, for a library call that takes a mask: this one may stay at exit.") \
  ROW(set_control, "set_control", "ni", control, kUntyped, alu,  controls,           "Set the control register mask_low, mask_high, counter, atomic, atomic_type, deq_scale or pad_value.") \
  ROW(get_control, "get_control", "dn", control, kUntyped, none, controls | reads_state, "Read one for an instruction's setting. It takes no time, as hardware reads them at issue.") \
  ROW(alloc,   "alloc",   "bii",  control, kUntyped, none,    uses_buffers | opens_buffer, "Open a scoped buffer's lifetime at address a with b bytes, all undefined.") \
  ROW(free,    "free",    "b",    control, kUntyped, none,    uses_buffers | closes_buffer, "Close a scoped buffer's lifetime.") \
  ROW(print,   "print",   "ti*",  control, kUntyped, none,    prints | uses_buffers, "Print values by a C format: %f, %e and %g read a float64, and %s an address.") \
  ROW(dump,    "dump",    "tii",  control, kAnyType, none,    prints | uses_buffers, "Print the label and b elements from the address a.") \
  ROW(variable, "variable", "tii*", control, kAnyType, none,  names_variable,        "For the debugger: the named variable now has the bits a. With more operands it is an array at the address a, of that shape; -1 reaches to its buffer's end.") \
  ROW(warn,    "warn",    "ntti*", control, kUntyped, none,   uses_buffers,          "Go on after a warning of the named kind, with a hint and a message formatted as by print.") \
  ROW(error,   "error",   "ntti*", control, kUntyped, none,   uses_buffers,          "The same after an error.") \
  ROW(trap,    "trap",    "nti*", control, kUntyped, none,    never_falls_through | uses_buffers, "Stop with a finding of the named kind, and a message formatted as by print.")

#define NPUSIM_SYNC_ROWS(ROW) \
  ROW(set_flag,       "set_flag",       "nni", sync, kUntyped, sync, sets_flag,      "Raise a flag from the first pipe to the second once the first has finished its earlier work.") \
  ROW(wait_flag,      "wait_flag",      "nni", sync, kUntyped, sync, waits_for_flag, "Stall the second pipe until the flag is raised, then clear it.") \
  ROW(barrier,        "barrier",        "n",   sync, kUntyped, sync, awaits_pipes,   "Start nothing on a pipe until its earlier work is done; `all` drains every pipe.") \
  ROW(drain,          "drain",          "n",   sync, kUntyped, sync, awaits_pipes,   "Stall the scalar unit, and so all later issue, until a pipe is idle.") \
  ROW(core_barrier,   "core_barrier",   "n",   sync, kUntyped, sync, joins_cores,    "Drain every pipe and wait for the other blocks: `all`, `compute` (no helper cores), `helpers` (only those), `cluster` or `cluster_compute`.") \
  ROW(set_core_flag,  "set_core_flag",  "nii", sync, kUntyped, sync, signals_cores | raises_signal, "Signal other cores, in mode a with flag id b, once the pipe has finished its earlier work.") \
  ROW(wait_core_flag, "wait_core_flag", "i",   sync, kUntyped, sync, signals_cores,  "Stop all issue until this core's counter of that id is above 0, then count it down.") \
  ROW(post_signal,    "post_signal",    "nii", sync, kUntyped, sync, signals_cores | raises_signal | by_address, "Once the pipe has finished its earlier work, leave a signal at the address b, for a core of the launch (a is 0) or of the team (1).") \
  ROW(take_signal,    "take_signal",    "dii", sync, kUntyped, sync, signals_cores | by_address, "Stop all issue until one of the b addresses from a on has a signal; take it, and give that address less a.") \
  ROW(parallel_begin, "parallel_begin", "",    sync, kUntyped, sync, bounds_region,  "Open a region in which pipes do not wait for each other.") \
  ROW(parallel_end,   "parallel_end",   "",    sync, kUntyped, sync, bounds_region,  "Close the region; later work waits for all of it.") \
  ROW(lock,           "lock",           "",    sync, kUntyped, sync, exclusive,      "Take the chip-wide lock.") \
  ROW(unlock,         "unlock",         "",    sync, kUntyped, sync, {},             "Release the chip-wide lock.")

// clang-format on
