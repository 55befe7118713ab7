#pragma once

// A chip's parameters by dotted name, each with where its value comes from.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/chip.h"

namespace npusim {

enum class Origin : uint8_t { measured, vendor_stated, fitted, assumed };

/// As chip files write it, such as "vendor-stated".
std::string_view name_of(Origin origin);

struct ChipParameter {
  /// Such as "memory.ub.bytes".
  std::string name{};
  std::string value{};
  /// Empty for a count, a name or a switch.
  std::string unit{};
  std::string summary{};
  Origin origin = Origin::assumed;
  std::string source{};
};

/// Every parameter, with those that its files leave at their defaults.
std::vector<ChipParameter> chip_parameters(const Chip& chip);

/// The chip with one parameter changed, rebuilt from its definition. Throws InputError for an
/// unknown name, with the nearest, and for a value of the wrong kind or out of range.
Chip with_parameter(const Chip& chip, std::string_view name, std::string_view value,
                    Origin origin = Origin::assumed, std::string_view source = "set by the user");

/// A chip file that loads as this chip: what differs from the built-in chip that it extends.
std::string chip_file_text(const Chip& chip);

}  // namespace npusim
