#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace npusim {

/// The elements that one load or store instruction may touch with no further check.
struct ScalarWindow {
  /// The first one's address, and its host byte.
  uint64_t low = 0;
  uint64_t elements = 0;
  std::byte* host = nullptr;
  int64_t cost = 0;
  /// If not null, gets a 1 for each element that is touched. With bits, each trip of a loop would
  /// wait for the one before.
  uint8_t* marks = nullptr;
  /// If so, those are a store's marks, and only the elements that have one may be read.
  bool is_guarded = false;

  /// A huge number if the address is misaligned.
  [[nodiscard]] uint64_t element_at(uint64_t address, unsigned element_bytes) const {
    return std::rotr(address - low, std::countr_zero(element_bytes));
  }
};

/// What an instruction's windows have had so far. Compiled code is made for no more.
struct WindowHistory {
  bool has_marks = false;
  bool is_guarded = false;

  bool operator==(const WindowHistory&) const = default;
};

}  // namespace npusim
