#pragma once

#include <string>
#include <vector>

namespace npusim::cli {

/// Replaces this process with `python -m npusim ARGUMENTS`. Throws InputError if it cannot.
[[noreturn]] void hand_over_to_python(const std::vector<std::string>& arguments);

}  // namespace npusim::cli
