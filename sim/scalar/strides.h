#pragma once

// Finds the accesses that each trip of a loop makes, and moves equally far, give or take a
// bounded index.

#include <boost/container/flat_map.hpp>
#include <map>
#include <span>

#include "sim/scalar/decode.h"

namespace npusim {

/// A sum of multiples of the registers, as they are at the start of a trip.
using Linear = boost::container::flat_map<Register, uint64_t>;

inline uint64_t value_of(const Linear& linear, const uint64_t* registers) {
  uint64_t sum = 0;
  for (const auto& [reg, factor] : linear) {
    sum += factor * registers[reg];
  }
  return sum;
}

struct StridedAddress {
  Linear first;
  Linear stride;
  /// Each may lie up to this many elements further on, as in a table.
  uint64_t spread = 0;
};

struct Strides {
  /// By instruction.
  std::map<uint32_t, StridedAddress> addresses{};
  /// In instructions.
  int64_t shortest_trip = 1;
};

/// Only the last step may branch back.
Strides find_strides(const Program& program, const DecodedProgram& decoded,
                     std::span<const LoopStep> steps);

}  // namespace npusim
