#pragma once

// Rearranging elements within one lane of local memory, with the transposes that each chip has.

#include "kernels/kernel.h"

namespace npusim {

/// The elements that mirror() takes a multiple of.
int64_t mirror_granule(const Kernel& kernel);
/// to[i] = from[count - 1 - i]. The three buffers are distinct.
void mirror(Kernel& kernel, const Array& to, const Array& from, const Array& scratch,
            const Value& count);

/// Pixels of `channels` elements each, and the same as one plane for each channel.
struct Planes {
  Array interleaved{};
  Array planar{};
  Array scratch{};
  int64_t channels = 1;
  /// Elements from one plane to the next: a multiple of planes_granule().
  int64_t pitch = 0;
};

/// The pixels that both functions may round their count up to.
int64_t planes_granule(const Kernel& kernel, int64_t channels);
void split_planes(Kernel& kernel, const Planes& planes, const Value& pixels);
void join_planes(Kernel& kernel, const Planes& planes, const Value& pixels);

}  // namespace npusim
