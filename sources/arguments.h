#pragma once

// The values of a program's arguments.

#include <functional>

#include "sources/kernel.h"

namespace npusim::sources {

constexpr bool takes_parameter(const Argument& argument) {
  return argument.source == Argument::Source::user || argument.source == Argument::Source::axes;
}

/// Whether its name says that a tensor holds a launch's tiling, or scratch bytes.
bool names_tiling(std::string_view tensor);
bool names_workspace(std::string_view tensor);
/// Either of them, so that its size has nothing to do with the data's shape.
bool is_auxiliary(std::string_view tensor);

/// Register bits of a parameter's text; `rank` is that of the tensor whose axes it may list.
uint64_t parse_argument(const Argument& argument, const std::string& text, size_t rank);

/// Register bits for Launch::arguments. The lowering's parameters go before the `given` ones.
/// Throws InputError.
std::vector<uint64_t> bind_arguments(const Program& program, const Parameters& lowered,
                                     const Parameters& given,
                                     const std::function<Shape(BufferId)>& shape_of);

}  // namespace npusim::sources
