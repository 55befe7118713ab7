#include "sim/ops/matrix/squares.h"

#include "sim/ops/values/transpose.h"

namespace npusim::matrix {
namespace {

void transpose_nibbles(const std::byte* source, std::byte* destination, int64_t jump) {
  constexpr int64_t kNibbleSide = 2 * kBlockBytes;
  for (int64_t row = 0; row < kNibbleSide; ++row) {
    const auto nibble = [&](int64_t column) {
      return source[column * kBlockBytes + row / 2] >> row % 2 * 4 & std::byte{15};
    };
    std::byte* const written = destination + row / kSide * jump + row % kSide * kBlockBytes;
    for (int64_t pair = 0; pair < kBlockBytes; ++pair) {
      written[pair] = nibble(2 * pair) | nibble(2 * pair + 1) << 4;
    }
  }
}

}  // namespace

void transpose_square(int bits, const std::byte* source, std::byte* destination, int64_t jump) {
  if (bits == 4) {
    return transpose_nibbles(source, destination, jump);
  }
  constexpr int64_t kHalf = kSide / 2;
  for (int64_t part = 0; part < square_fractals(bits); ++part, destination += jump) {
    if (bits != 32) {
      transpose(ByteCount(bits / 8), {source + part * kSide, kBlockBytes},
                ElementCount(8 * kBlockBytes / bits), ElementCount(kSide),
                {destination, kBlockBytes});
      continue;
    }
    for (int64_t side = 0; side < 2; ++side) {
      transpose(ByteCount(4),
                {source + side * kFractalBytes + part * kHalf * kBlockBytes, kBlockBytes},
                ElementCount(kHalf), ElementCount(kHalf),
                {destination + side * kHalf * kBlockBytes, kBlockBytes});
    }
  }
}

}  // namespace npusim::matrix
