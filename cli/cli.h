#pragma once

// The whole command line as one call, for build/npusim and for `python -m npusim`.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sources/kernel.h"

namespace npusim::cli {

using KernelLoader =
    std::function<std::shared_ptr<const sources::LoadedKernel>(const sources::KernelSource&)>;

/// `arguments` leave out the program's name. Returns the exit status and throws nothing. It
/// handles Ctrl-C itself while it runs. Without `open_python`, a .py kernel replaces the process
/// with `python -m npusim`.
int run_command_line(const std::vector<std::string>& arguments,
                     const KernelLoader& open_python = {});

}  // namespace npusim::cli
