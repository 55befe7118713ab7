#pragma once

// Findings quote assembly in backticks. This spells those pieces as a program's source would.

#include <string>
#include <string_view>

namespace npusim {

/// `dialect` is a Program's. A piece that the dialect has no spelling for stays as it is.
std::string reword(std::string_view text, std::string_view dialect);

}  // namespace npusim
