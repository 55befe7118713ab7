#include "calibration/knob.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "isa/chip/parameters.h"

namespace npusim::calibration {

Knob::Knob(const Chip& chip, std::string parameter) : name(std::move(parameter)) {
  const std::vector<ChipParameter> parameters = chip_parameters(chip);
  value = std::stod(std::ranges::find(parameters, name, &ChipParameter::name)->value);
}

bool Knob::is_whole() const {
  const bool counts = name.find("cycles") != std::string::npos || name.ends_with("bytes") ||
                      name.ends_with("requests");
  return counts && name != "dma.least_cycles" && name != "vector.read_write_conflict_cycles";
}

double Knob::rounded(double exact) const {
  return is_whole() ? std::round(exact) : std::stod(fmt::format("{:.3g}", exact));
}

double Knob::moved(double share) const {
  const double next = rounded(share > 0 ? value * (1 + share) : value / (1 - share));
  return next == value && is_whole() ? value + std::copysign(1, share) : next;
}

Chip with_knob(const Chip& chip, const Knob& knob, std::string_view source) {
  return with_parameter(chip, knob.name, fmt::format("{}", knob.value), Origin::fitted, source);
}

}  // namespace npusim::calibration
