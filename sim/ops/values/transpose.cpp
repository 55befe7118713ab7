// Interleaving within 16-byte blocks is all that this takes. It is written in the compiler's own
// vectors, as the portable target has none of Highway's.

// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/transpose.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/transpose.h"

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/ops/values/words.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

constexpr int kBlockBytes = 16;
constexpr int kMostBlocks = std::max(HWY_MAX_BYTES / kBlockBytes, 1);

/// Squares of elements, one above the other. Each takes one block of every vector.
template <class T, int kBlocks>
struct Squares {
  static constexpr int kSide = kBlockBytes / sizeof(T);
  static constexpr int kHeight = kBlocks * kSide;
  static constexpr std::make_index_sequence<kHeight> kLanes{};
  using Row [[gnu::vector_size(kBlocks * kBlockBytes)]] = T;
  Row rows[kSide];

  /// The same row of each square.
  template <class RowAddress, size_t... kLane>
  static HWY_INLINE Row load(RowAddress address, int row, std::index_sequence<kLane...> /*lanes*/) {
    if constexpr (kBlocks == 1) {
      Row block;
      std::memcpy(&block, address(row), sizeof block);
      return block;
    } else {
      using Half = Squares<T, kBlocks / 2>;
      return __builtin_shufflevector(Half::load(address, row, Half::kLanes),
                                     Half::load(address, row + Half::kHeight, Half::kLanes),
                                     kLane...);
    }
  }

  template <int kFirst, size_t... kLane>
  static HWY_INLINE Row interleave(Row a, Row b, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(
        a, b, (kLane / kSide * kSide + kFirst + kLane % kSide / 2 + kLane % 2 * kHeight)...);
  }

  /// A perfect shuffle rotates the bits of an element's index by one.
  HWY_INLINE void shuffle() {
    const Squares old = *this;
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = interleave<0>(old.rows[i], old.rows[i + kSide / 2], kLanes);
      rows[2 * i + 1] = interleave<kSide / 2>(old.rows[i], old.rows[i + kSide / 2], kLanes);
    }
  }

  template <class RowAddress>
  HWY_INLINE void load_transposed(RowAddress address) {
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      rows[i] = load(address, i, kLanes);
    }
#pragma GCC unroll 4
    for (int side = kSide; side > 1; side /= 2) {
      shuffle();
    }
  }

  template <class RowAddress>
  HWY_INLINE void store(RowAddress address) const {
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(address(i), &rows[i], sizeof(Row));
    }
  }
};

template <class T, int kBlocks = kMostBlocks>
void transpose_as(Rows<const std::byte> source, int64_t rows, int64_t columns,
                  Rows<std::byte> destination) {
  constexpr int64_t kSide = Squares<T, kBlocks>::kSide;
  constexpr int64_t kHeight = Squares<T, kBlocks>::kHeight;
  constexpr int64_t kSize = sizeof(T);
  if constexpr (kBlocks > 1) {
    if (rows < kHeight || columns < kSide) {
      return transpose_as<T, kBlocks / 2>(source, rows, columns, destination);
    }
  }
  const auto from = [&](int64_t row, int64_t column) {
    return source.first + row * source.pitch + column * kSize;
  };
  const auto to = [&](int64_t row, int64_t column) {
    return destination.first + column * destination.pitch + row * kSize;
  };
  if (kBlocks == 1 && (rows < kSide || columns < kSide)) {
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
      for (int64_t i = band; i < std::min(band + kBand, rows); i += kHeight) {
        const int64_t row = std::min(i, rows - kHeight);
        const int64_t column = std::min(j, columns - kSide);
        Squares<T, kBlocks> squares;
        squares.load_transposed([&](int k) { return from(row + k, column); });
        squares.store([&](int k) { return to(row, column + k); });
      }
    }
  }
}

template <class T>
void transpose_tiles_as(const TileRows<const std::byte>& source,
                        const TileRows<std::byte>& destination, int64_t count) {
  constexpr int kAcross = sizeof(T) == 1 ? 1 : 2;
  constexpr int kRowBytes = kAcross * kBlockBytes;
  using Part = Squares<T, std::min(kAcross, kMostBlocks)>;
  constexpr int kDown = kTileRows / Part::kHeight;
  for (int64_t tile = 0; tile < count; ++tile) {
    const int64_t from = tile * source.step;
    const int64_t to = tile * destination.step;
    Part parts[kDown * kAcross];
#pragma GCC unroll 16
    for (int i = 0; i < kDown * kAcross; ++i) {
      parts[i].load_transposed([&](int k) {
        return source.rows[i / kAcross * Part::kHeight + k] + from + i % kAcross * kBlockBytes;
      });
    }
#pragma GCC unroll 16
    for (int i = 0; i < kDown * kAcross; ++i) {
      parts[i].store([&](int k) {
        const int column = i % kAcross * Part::kSide + k;
        const int byte = (column * kTileRows + i / kAcross * Part::kHeight) * int{sizeof(T)};
        return destination.rows[byte / kRowBytes] + to + byte % kRowBytes;
      });
    }
  }
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

void transpose(ByteCount element_bytes, Rows<const std::byte> source, ElementCount rows,
               ElementCount columns, Rows<std::byte> destination) {
  visit_word(element_bytes, [&]<class T>(T) {
    NPUSIM_DISPATCH(transpose_as<T>)(source, rows, columns, destination);
  });
}

void transpose_tiles(int element_bytes, const TileRows<const std::byte>& source,
                     const TileRows<std::byte>& destination, int64_t count) {
  visit_word(element_bytes, [&]<class T>(T) {
    NPUSIM_DISPATCH(transpose_tiles_as<T>)(source, destination, count);
  });
}

}  // namespace npusim
#endif
