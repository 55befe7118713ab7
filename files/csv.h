#pragma once

#include <string_view>
#include <vector>

namespace npusim::inline files {

/// The cells of a line, without the blanks and quotes around each. A separator inside quotes
/// belongs to its cell, and a space stands for any blank.
std::vector<std::string_view> split_cells(std::string_view line, char separator);

}  // namespace npusim::inline files
