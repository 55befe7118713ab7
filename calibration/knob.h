#pragma once

// A chip parameter that a fit may turn.

#include <string>
#include <string_view>

#include "isa/chip.h"

namespace npusim::calibration {

struct Knob {
  std::string name{};
  double value = 0;

  Knob(const Chip& chip, std::string parameter);

  [[nodiscard]] bool is_whole() const;
  /// To a whole number, or else to three digits.
  [[nodiscard]] double rounded(double exact) const;
  /// By a share of its value, and by at least 1 if it is whole.
  [[nodiscard]] double moved(double share) const;
};

/// Marks the parameter as fitted. Throws InputError if the value is out of range.
Chip with_knob(const Chip& chip, const Knob& knob, std::string_view source = {});

}  // namespace npusim::calibration
