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
struct TileRows {
  /// Of the first tile.
  std::array<Byte*, kTileRows> rows{};
  /// The bytes to the next.
  int64_t step = 0;
};

/// For each tile in turn, writes the source's columns one after another, whatever the overlap.
void transpose_tiles(int element_bytes, const TileRows<const std::byte>& source,
                     const TileRows<std::byte>& destination, int64_t count);

}  // namespace npusim
