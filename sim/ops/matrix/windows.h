#pragma once

// The windows that a convolution slides over an image.

#include <array>

#include "sim/ops/matrix/setup.h"

namespace npusim::matrix {

/// (h, w).
using Pixel = std::array<int64_t, 2>;

struct Windows {
  Pixel image{};
  Pixel window{};
  Pixel step{};
  Pixel dilation{};
  /// The border at the top and at the left.
  Pixel before{};
  /// How many windows there are down and across.
  Pixel count{};

  [[nodiscard]] int64_t taps() const { return window[0] * window[1]; }
  /// The first pixel of a window; they are numbered row by row.
  [[nodiscard]] Pixel corner_of(int64_t index) const {
    return {index / count[1] * step[0] - before[0], index % count[1] * step[1] - before[1]};
  }
  [[nodiscard]] Pixel offset_of(int64_t tap) const {
    return {tap / window[1] * dilation[0], tap % window[1] * dilation[1]};
  }
  /// The number of a pixel in the image, or -1 in the border.
  [[nodiscard]] int64_t pixel_at(const Pixel& corner, const Pixel& offset) const {
    const int64_t h = corner[0] + offset[0];
    const int64_t w = corner[1] + offset[1];
    return h >= 0 && h < image[0] && w >= 0 && w < image[1] ? h * image[1] + w : -1;
  }
};

/// The largest values that a row's fields hold.
struct WindowLimits {
  int64_t window = k16Bits;
  int64_t step = k16Bits;
  int64_t dilation = k16Bits;
  int64_t border = k16Bits;
};

/// Stops the run if no window fits the image and its border.
Windows read_windows(Setup& setup, const Pixel& image, const WindowLimits& most = {});

}  // namespace npusim::matrix
