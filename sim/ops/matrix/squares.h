#pragma once

// The transposes that loads make on their way.

#include <cstddef>
#include <cstdint>

#include "isa/matrix.h"

namespace npusim::matrix {

/// A square of elements this wide takes so many fractals: side by side for 32 bits, else stacked.
constexpr int64_t square_fractals(int bits) { return bits == 16 ? 1 : bits == 4 ? 4 : 2; }

/// The source's fractals are consecutive; the destination's start `jump` bytes apart.
void transpose_square(int bits, const std::byte* source, std::byte* destination, int64_t jump);

}  // namespace npusim::matrix
