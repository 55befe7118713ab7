#pragma once

// Writes a loop as an LLVM function that calls its steps, and leaves where the interpreter would.

#include <llvm-c/Core.h>

#include <span>

#include "sim/scalar/compiled_loop.h"

namespace npusim::jit {

constexpr const char* kLoopName = "loop";

/// Adds a LoopCode. `library` is the value of `npusim_steps` in steps.cpp; the module gets
/// declarations of the functions that it calls from there.
void emit_loop(LLVMModuleRef module, std::span<const LoopStep> steps, LLVMValueRef library);

}  // namespace npusim::jit
