// Interleaving 16-byte vectors is all that this takes, and every host can: no dispatch is needed.

#include "sim/ops/values/transpose.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/ops/values/words.h"

namespace npusim {
namespace {

constexpr int kVectorBytes = 16;

/// A square of elements, one vector a row.
template <class T>
struct Square {
  static constexpr int kSide = kVectorBytes / sizeof(T);
  using Row [[gnu::vector_size(kVectorBytes)]] = T;
  Row rows[kSide];

  template <int kFirst, size_t... kLane>
  static Row interleave(Row a, Row b, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * kSide)...);
  }

  /// A perfect shuffle rotates the bits of an element's index by one.
  [[gnu::always_inline]] void shuffle() {
    const Square old = *this;
    constexpr std::make_index_sequence<kSide> kLanes;
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = interleave<0>(old.rows[i], old.rows[i + kSide / 2], kLanes);
      rows[2 * i + 1] = interleave<kSide / 2>(old.rows[i], old.rows[i + kSide / 2], kLanes);
    }
  }

  template <class RowAddress>
  [[gnu::always_inline]] void load_transposed(RowAddress address) {
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(&rows[i], address(i), kVectorBytes);
    }
#pragma GCC unroll 4
    for (int side = kSide; side > 1; side /= 2) {
      shuffle();
    }
  }

  template <class RowAddress>
  [[gnu::always_inline]] void store(RowAddress address) const {
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(address(i), &rows[i], kVectorBytes);
    }
  }
};

template <class T>
void transpose_as(Rows<const std::byte> source, int64_t rows, int64_t columns,
                  Rows<std::byte> destination) {
  constexpr int64_t kSide = Square<T>::kSide;
  constexpr int64_t kSize = sizeof(T);
  const auto from = [&](int64_t row, int64_t column) {
    return source.first + row * source.pitch + column * kSize;
  };
  const auto to = [&](int64_t row, int64_t column) {
    return destination.first + column * destination.pitch + row * kSize;
  };
  if (rows < kSide || columns < kSide) {
    const bool tall = rows > columns;
    const int64_t read_step = tall ? source.pitch : kSize;
    const int64_t write_step = tall ? kSize : destination.pitch;
    for (int64_t line = 0; line < std::min(rows, columns); ++line) {
      const std::byte* const read = tall ? from(0, line) : from(line, 0);
      std::byte* const written = tall ? to(0, line) : to(line, 0);
      for (int64_t i = 0; i < std::max(rows, columns); ++i) {
        std::memcpy(written + i * write_step, read + i * read_step, kSize);
      }
    }
    return;
  }
  // A band of rows fills whole cache lines. The last square each way steps back to fit.
  constexpr int64_t kBand = 64 / kSize;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t j = 0; j < columns; j += kSide) {
      for (int64_t i = band; i < std::min(band + kBand, rows); i += kSide) {
        const int64_t row = std::min(i, rows - kSide);
        const int64_t column = std::min(j, columns - kSide);
        Square<T> square;
        square.load_transposed([&](int k) { return from(row + k, column); });
        square.store([&](int k) { return to(row, column + k); });
      }
    }
  }
}

template <class T>
void transpose_tile_as(const Tile<const std::byte>& source, int64_t source_offset,
                       const Tile<std::byte>& destination, int64_t destination_offset) {
  constexpr int kSide = Square<T>::kSide;
  constexpr int kAcross = sizeof(T) == 1 ? 1 : 2;
  constexpr int kDown = kTileRows / kSide;
  Square<T> squares[kDown * kAcross];
#pragma GCC unroll 16
  for (int i = 0; i < kDown * kAcross; ++i) {
    squares[i].load_transposed([&](int k) {
      return source[i / kAcross * kSide + k] + source_offset + i % kAcross * kVectorBytes;
    });
  }
#pragma GCC unroll 16
  for (int i = 0; i < kDown * kAcross; ++i) {
    squares[i].store([&](int k) {
      const int vector = (i % kAcross * kSide + k) * kDown + i / kAcross;
      return destination[vector / kAcross] + destination_offset + vector % kAcross * kVectorBytes;
    });
  }
}

}  // namespace

void transpose(ByteCount element_bytes, Rows<const std::byte> source, ElementCount rows,
               ElementCount columns, Rows<std::byte> destination) {
  visit_word(element_bytes,
             [&](auto word) { transpose_as<decltype(word)>(source, rows, columns, destination); });
}

void transpose_tile(int element_bytes, const Tile<const std::byte>& source, int64_t source_offset,
                    const Tile<std::byte>& destination, int64_t destination_offset) {
  visit_word(element_bytes, [&](auto word) {
    transpose_tile_as<decltype(word)>(source, source_offset, destination, destination_offset);
  });
}

}  // namespace npusim
