#pragma once

// Inputs and host targets that the tests of values share.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "isa/types.h"

namespace npusim::test {

/// Register bits, one for each element.
using Values = std::vector<uint64_t>;

/// Every type but float64.
std::vector<DType> vector_types();

/// Limits, ties, zeros, infinities and NaNs.
Values edge_values(DType type);
/// Any bits, and for half of them a magnitude that rounding and sums find interesting.
Values random_values(DType type, size_t count, unsigned seed);
/// Every value of a type of at most 16 bits.
Values all_values(DType type);

std::vector<std::byte> to_bytes(DType type, const Values& values);
Values from_bytes(DType type, const std::byte* bytes, size_t count);

/// Runs the body once for each instruction set that npusim is built for and this host has.
void on_each_target(const std::function<void()>& body);

}  // namespace npusim::test
