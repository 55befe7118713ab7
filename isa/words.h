#pragma once

// Identifiers in source text.

#include <string_view>

namespace npusim {

/// As a whole identifier. A word that ends in `*` is the start of one.
bool has_word(std::string_view text, std::string_view word);

}  // namespace npusim
