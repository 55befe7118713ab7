#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isa/errors.h"
#include "sources/kernel.h"

namespace npusim::sources {

/// A misspelt tensor or parameter. No value would make it right, so it ends a sweep at once.
class UnknownName : public InputError {
 public:
  using InputError::InputError;
};

/// Throws UnknownName, with the nearest valid name, unless `name` is valid.
void require_name(std::string_view what, std::string_view name,
                  const std::vector<std::string>& valid);
/// The same for each parameter; the message says so if it is the chip's.
void require_parameters(const Parameters& given, const std::vector<std::string>& valid,
                        const Chip& chip);

}  // namespace npusim::sources
