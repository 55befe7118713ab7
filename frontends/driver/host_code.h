#pragma once

// Host code beside a kernel may use libraries that are not here. The kernel does without it.

#include <set>
#include <string>

namespace npusim::frontends {

/// Removes the declarations that hold these lines, outside any function or class. Returns false if
/// one of them may be device code, or device code may rest on it.
bool blank_host_code(std::string& text, const std::set<size_t>& lines);

}  // namespace npusim::frontends
