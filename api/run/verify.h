#pragma once

#include <vector>

#include "api/result.h"
#include "api/run/binding.h"

namespace npusim::api {

/// Compares each output with the kernel's reference and with its expected tensor.
std::vector<Check> verify(const Request& request, const Lowered& lowered, const Bound& bound,
                          SharedWork& shared);

}  // namespace npusim::api
