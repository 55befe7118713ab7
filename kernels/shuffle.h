#pragma once

// Rearranging elements within one lane of local memory, with the transposes that each chip has.

#include "kernels/kernel.h"

namespace npusim {

/// Reverses the order of rows that are `width` elements long: whole DMA blocks.
void flip_rows(Kernel& kernel, const Array& to, const Array& from, const Value& rows,
               const Value& width);

/// The elements that mirror() takes a multiple of.
int64_t mirror_granule(const Kernel& kernel);
/// to[i] = from[count - 1 - i]. The three buffers are distinct, and `from` may be overwritten.
void mirror(Kernel& kernel, const Array& to, const Array& from, const Array& scratch,
            const Value& count);

/// Buffers of this many elements let flip_pixels() take pixels of up to `channels`.
int64_t flip_room(const Kernel& kernel, int64_t channels);
/// The elements that flip_pixels() can take in buffers of this size.
Value flip_capacity(const Kernel& kernel, int64_t buffer_elements, const Value& channels);
/// Reverses the channels within each pixel. The three buffers are distinct.
void flip_pixels(Kernel& kernel, const Array& to, const Array& from, const Array& scratch,
                 const Value& pixels, const Value& channels);

/// Pixels of `channels` elements each, and the same as one plane for each channel.
struct Planes {
  Array interleaved{};
  Array planar{};
  Array scratch{};
  int64_t channels = 1;
  /// Elements from one plane to the next: a multiple of planes_granule().
  int64_t pitch = 0;
};

/// The pixels that move_planes() may round its count up to.
int64_t planes_granule(const Kernel& kernel, int64_t channels);
/// Splits the pixels into planes, or else joins them.
void move_planes(Kernel& kernel, const Planes& planes, const Value& pixels, bool splits);

}  // namespace npusim
