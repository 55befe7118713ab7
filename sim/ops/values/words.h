#pragma once

// Elements as plain unsigned integers, for code that only moves them.

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace npusim {

/// Calls the visitor with a zero of the unsigned type that has this many bytes.
template <class Visitor>
decltype(auto) visit_word(int bytes, Visitor&& visitor) {
  switch (bytes) {
    case 1: return visitor(uint8_t{});
    case 2: return visitor(uint16_t{});
    case 4: return visitor(uint32_t{});
    default: return visitor(uint64_t{});
  }
}

template <class T>
T word_at(const std::byte* elements, int64_t index) {
  T word;
  std::memcpy(&word, elements + index * int64_t{sizeof(T)}, sizeof word);
  return word;
}

template <class T>
void set_word(std::byte* elements, int64_t index, T word) {
  std::memcpy(elements + index * int64_t{sizeof(T)}, &word, sizeof word);
}

}  // namespace npusim
