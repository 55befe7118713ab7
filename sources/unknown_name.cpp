#include "sources/unknown_name.h"

#include <fmt/format.h>

#include <algorithm>

#include "isa/chip/parameters.h"

namespace npusim::sources {

void require_name(std::string_view what, std::string_view name,
                  const std::vector<std::string>& valid) {
  if (std::ranges::find(valid, name) == valid.end()) {
    throw UnknownName(unknown_name(what, name, valid));
  }
}

void require_parameters(const Parameters& given, const std::vector<std::string>& valid,
                        const Chip& chip) {
  for (const auto& [name, value] : given) {
    if (std::ranges::count(valid, name) == 0 &&
        std::ranges::count(chip_parameters(chip), name, &ChipParameter::name) > 0) {
      throw UnknownName(
          fmt::format("'{0}' is a parameter of the chip; write {1}{0}", name, kChipPrefix));
    }
    require_name("parameter", name, valid);
  }
}

}  // namespace npusim::sources
