#pragma once

// Starts npusim-cc, which lies next to the library so that npusim itself needs no LLVM.

#include <string>
#include <vector>

#include "frontends/compiled.h"
#include "sources/kernel.h"

namespace npusim::sources::c {

struct Function {
  /// It has an argument for each parameter that it reads, and no tensors yet.
  Program program{};
  std::vector<frontends::Parameter> parameters{};
};

struct Compilation {
  const frontends::Dialect& dialect;
  frontends::CompiledKernel kernel{};
  /// By role, as in the kernel.
  std::map<std::string, Function> functions{};
  /// clang's.
  std::vector<std::string> warnings{};
};

/// `with_local` also compiles a layer's NAME_local. Throws InputError with clang's own messages.
Compilation compile(const KernelSource& source, bool with_local = false);

}  // namespace npusim::sources::c
