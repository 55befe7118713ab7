#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "isa/amounts.h"

namespace npusim {

/// Rows that start `pitch` bytes apart.
template <class Byte>
struct Rows {
  Byte* first = nullptr;
  int64_t pitch = 0;
};

/// The source has `rows` rows of `columns` elements, and does not overlap the destination.
void transpose(ByteCount element_bytes, Rows<const std::byte> source, ElementCount rows,
               ElementCount columns, Rows<std::byte> destination);

constexpr int kTileRows = 16;
/// A row is 32 bytes; of 8-bit elements, 16.
template <class Byte>
using Tile = std::array<Byte*, kTileRows>;

/// Writes the source's columns one after another, whatever the overlap of the two. Each offset is
/// added to all rows of its tile.
void transpose_tile(int element_bytes, const Tile<const std::byte>& source, int64_t source_offset,
                    const Tile<std::byte>& destination, int64_t destination_offset);

}  // namespace npusim
