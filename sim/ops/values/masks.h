#pragma once

// Between dense elements and masks with one bit for each, lowest bit first.

#include <cstddef>
#include <cstdint>
#include <span>

#include "isa/amounts.h"
#include "isa/types.h"

namespace npusim {

/// The numbers are those of the `relation` setting.
enum class Relation : uint8_t { eq, ne, lt, le, gt, ge };

/// Dense elements, or if there are none, one value for every position.
struct Stream {
  const std::byte* elements = nullptr;
  uint64_t value = 0;
};

/// Bits past `count` in the last byte are 0.
void compare_to_bits(DType type, Relation relation, Stream a, Stream b, size_t count,
                     std::byte* bits);

void select_by_bits(ByteCount element_bytes, const std::byte* bits, Stream ones, Stream zeros,
                    ElementCount count, std::byte* destination);

/// Writes the elements whose bit is 1, and returns their end. It may write all of `kept`.
std::byte* pack_by_bits(ByteCount element_bytes, const std::byte* bits, const std::byte* elements,
                        ElementCount count, std::span<std::byte> kept);

inline bool bit_at(const std::byte* bits, int64_t index) {
  return (bits[index / 8] >> index % 8 & std::byte{1}) != std::byte{};
}

/// The one bits among the first `count`.
size_t count_bits(const std::byte* bits, size_t count);

}  // namespace npusim
