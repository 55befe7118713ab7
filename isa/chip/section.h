#pragma once

// Lets a struct's members be a section of a chip file. Each states its key, default, range and
// meaning in its initialiser, and nowhere else.

#include <cstdint>
#include <string_view>

namespace npusim {

class ChipBinder;

/// What a number measures, and the values that the simulator can work with.
struct Quantity {
  std::string_view unit{};
  double least = 0;
  double most = 0;
  bool power_of_two = false;
};

/// `Part{{binder, "name"}}` reads a part from the section; `Part{}` has the defaults.
class Section {
 public:
  static constexpr Quantity kCycles{"cycles", 0, 1e5};
  static constexpr Quantity kSomeCycles{"cycles", 1, 1e5};
  static constexpr Quantity kLongCycles{"cycles", 0, 1e9};
  static constexpr Quantity kRate{"bytes/cycle", 0.01, 1e6};
  static constexpr Quantity kBandwidth{"GB/s", 0.1, 1e7};
  static constexpr Quantity kGranule{"bytes", 1, 1 << 16, true};
  static constexpr Quantity kSmallSize{"bytes", 1, 1 << 12, true};
  static constexpr Quantity kFieldRange{"", 1, 1LL << 32};

  Section() = default;
  Section(ChipBinder& binder, std::string_view name);

 protected:
  // For initialisers only: the binder is gone once the chip is built.
  [[nodiscard]] int64_t whole(std::string_view key, int64_t fallback, const Quantity& quantity,
                              std::string_view summary) const;
  [[nodiscard]] double real(std::string_view key, double fallback, const Quantity& quantity,
                            std::string_view summary) const;

 private:
  ChipBinder* binder_ = nullptr;
};

}  // namespace npusim
