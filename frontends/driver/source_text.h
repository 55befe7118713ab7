#pragma once

// What clang cannot do with a dialect's source is done to its text. Every line and column stays
// where it is.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace npusim::frontends {

/// Puts spaces in place of all but line ends and backslashes.
void blank(std::string& text, size_t begin, size_t end);
/// Where the comment, literal or directive that starts here ends; `at` itself if none does.
size_t skip_inert(std::string_view text, size_t at);

/// Makes host code's `kernel<<<grid, type, queue>>>(...)` a plain call. It is never run, but must
/// parse.
void blank_launches(std::string& text);
/// The same for host code that runs: it becomes `(kernel(...), __npusim_launch(grid, type,
/// queue))`.
void start_launches(std::string& text);
/// BANG C's vector registers are arrays here, which inline assembly can write only as memory.
void keep_registers_in_memory(std::string& text);
/// A part of the headers may list its names, as `#ifndef __NPUSIM_UNNAMED /* Sin Cos* */`. It is
/// left out unless the user's text or a -D option has one of them, so that it takes no time. A
/// part with an empty list serves those after it, and stays if any of them does.
void leave_out_unnamed_parts(std::string& gathered, std::string_view text);
/// Removes Ascend C's `[aicore]` and `[host, aicore]`.
void blank_core_qualifiers(std::string& text);
/// The lines of a gathered text at which clang's messages report an error.
std::set<size_t> lines_with_errors(std::string_view text, std::string_view messages);

/// Makes the cast that starts at this line and column pass through float, since clang has none
/// between half and bfloat16_t. It moves the rest of the line.
void cast_through_float(std::string& text, size_t line, size_t column);

/// The first group of each match of a regular expression.
std::vector<std::string> find_all(std::string_view pattern, std::string_view text);

}  // namespace npusim::frontends
