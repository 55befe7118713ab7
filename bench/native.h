#pragma once

// The built-in kernels' jobs as native code. Each stages its data as a kernel does: it copies a
// tile in, computes, and copies the tile out.

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "files/tensor.h"

namespace npusim::bench {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;

/// Whole periods of three channels and whole vectors, and small enough for the host's L2 cache.
constexpr size_t kTileElements = size_t{384} * 16;

template <class T>
auto load(const T* from) {
  if constexpr (sizeof(T) == 4) {
    return hn::LoadU(Floats{}, from);
  } else {
    return hn::PromoteTo(Floats{}, hn::LoadU(hn::Rebind<T, Floats>{}, from));
  }
}

template <class T>
void store(hn::Vec<Floats> value, T* to) {
  if constexpr (sizeof(T) == 4) {
    hn::StoreU(value, Floats{}, to);
  } else {
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, Floats>{}, value), hn::Rebind<T, Floats>{}, to);
  }
}

/// `compute(tiles, i)` gives the vector of results at element i of the inputs' tiles.
template <class T, size_t kInputs, class Compute>
void staged(std::array<const T*, kInputs> inputs, T* output, size_t count, Compute compute) {
  alignas(64) std::array<std::array<T, kTileElements>, kInputs + 1> tiles;
  for (size_t first = 0; first < count; first += kTileElements) {
    const size_t size = std::min(kTileElements, count - first);
    for (size_t input = 0; input < kInputs; ++input) {
      std::memcpy(tiles[input].data(), inputs[input] + first, size * sizeof(T));
    }
    for (size_t i = 0; i < size; i += hn::Lanes(Floats{})) {
      store(compute(tiles, i), &tiles[kInputs][i]);
    }
    std::memcpy(output + first, tiles[kInputs].data(), size * sizeof(T));
  }
}

template <class T>
void add(const T* x, const T* y, T* z, size_t count) {
  staged<T, 2>({x, y}, z, count, [](const auto& tiles, size_t i) {
    return hn::Add(load(&tiles[0][i]), load(&tiles[1][i]));
  });
}

template <class T>
void absadd(const T* x, T* y, size_t count) {
  staged<T, 1>({x}, y, count, [](const auto& tiles, size_t i) {
    return hn::Add(hn::Abs(load(&tiles[0][i])), hn::Set(Floats{}, 1.23F));
  });
}

template <class T>
void subtract_means(const T* x, T* y, size_t count) {
  std::array<float, 384> means{};
  for (size_t i = 0; i < means.size(); ++i) {
    means[i] = std::array{123.68F, 116.78F, 103.94F}[i % 3];
  }
  staged<T, 1>({x}, y, count, [&](const auto& tiles, size_t i) {
    return hn::Sub(load(&tiles[0][i]), load(&means[i % means.size()]));
  });
}

/// Reverses the order of the rows, or of each row's elements.
template <class T>
void reverse(const T* x, T* y, size_t rows, size_t width, bool last_axis) {
  alignas(64) std::array<std::array<T, kTileElements>, 2> tiles;
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(tiles[0].data(), x + row * width, width * sizeof(T));
    if (last_axis) {
      std::reverse_copy(tiles[0].begin(), tiles[0].begin() + width, tiles[1].begin());
    }
    std::memcpy(y + (last_axis ? row : rows - 1 - row) * width, tiles[last_axis ? 1 : 0].data(),
                width * sizeof(T));
  }
}

/// Numbers between 1 and 2.
inline Tensor sample(DType type, const Shape& shape) {
  Tensor tensor(type, shape);
  for (int64_t i = 0; i < tensor.elements(); ++i) {
    if (type == DType::f16) {
      tensor.as<uint16_t>()[i] = 0x3c00 + i % 1021;
    } else {
      tensor.as<float>()[i] = 1 + static_cast<float>(i % 1021) / 1024;
    }
  }
  return tensor;
}

}  // namespace npusim::bench
