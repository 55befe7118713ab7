#include <cstring>

#include "files/tensor.h"

namespace npusim::inline files {
namespace {

/// SplitMix64's increment and output function.
constexpr uint64_t kStep = 0x9e3779b97f4a7c15;
constexpr uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// For eight bytes of elements: the bits that are random, and the value of the others.
struct Pattern {
  uint64_t random = ~uint64_t{0};
  uint64_t fixed = 0;
};

/// A float keeps its sign, its fraction and the two low bits of its exponent.
constexpr Pattern pattern_of(DType type) {
  switch (type) {
    case DType::f16: return {0x8fff8fff8fff8fff, 0x3000300030003000};
    case DType::bf16: return {0x81ff81ff81ff81ff, 0x3e003e003e003e00};
    case DType::f32: return {0x81ffffff81ffffff, 0x3e0000003e000000};
    case DType::f64: return {0x803fffffffffffff, 0x3fc0000000000000};
    default: return {};
  }
}

}  // namespace

Tensor random_tensor(DType type, const Shape& shape, uint64_t seed, std::string_view name) {
  uint64_t state = scramble(seed + kStep);
  for (const unsigned char letter : name) {
    state = scramble(state + letter);
  }
  const Pattern pattern = pattern_of(type);
  const auto fill = [&](std::byte* place, size_t count) {
    const uint64_t word = (scramble(state += kStep) & pattern.random) | pattern.fixed;
    std::memcpy(place, &word, count);
  };

  Tensor tensor(type, shape);
  std::span<std::byte> rest = tensor.bytes();
  for (; rest.size() >= sizeof(uint64_t); rest = rest.subspan(sizeof(uint64_t))) {
    fill(rest.data(), sizeof(uint64_t));
  }
  if (!rest.empty()) {
    fill(rest.data(), rest.size());
  }
  return tensor;
}

}  // namespace npusim::inline files
