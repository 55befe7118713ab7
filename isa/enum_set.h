#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npusim {

/// A constant set of up to 128 enumerators.
template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a table names a set of one by its member.
  constexpr EnumSet(Enum member) { words_.at(word(member)) = bit(member); }

  [[nodiscard]] constexpr bool contains(Enum member) const {
    return (words_[word(member)] & bit(member)) != 0;
  }
  constexpr EnumSet operator|(EnumSet other) const {
    other.words_ = {words_[0] | other.words_[0], words_[1] | other.words_[1]};
    return other;
  }

 private:
  static constexpr size_t word(Enum member) { return static_cast<size_t>(member) / 64; }
  static constexpr uint64_t bit(Enum member) {
    return uint64_t{1} << static_cast<size_t>(member) % 64;
  }

  std::array<uint64_t, 2> words_{};
};

}  // namespace npusim
