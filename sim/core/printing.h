#pragma once

// What `print`, `dump` and `trap` say.

#include <string>

#include "sim/check/core_context.h"
#include "sim/view/operands.h"

namespace npusim {

/// Formats operands `first` onward by the C format before them.
std::string format_values(CoreContext& core, const Operands& operands, size_t first);

/// The line that `dump` prints. An undefined element shows as a question mark.
std::string format_elements(CoreContext& core, const Operands& operands);

}  // namespace npusim
