#pragma once

#include <string_view>

namespace npusim::inline files {

/// Returns the text. Throws InputError, with no place, if it nests so deeply that copying or
/// printing what it parses to might overflow the stack.
std::string_view shallow_json(std::string_view text);

}  // namespace npusim::inline files
