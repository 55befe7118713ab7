#pragma once

#include "sim/ops/family.h"

namespace npusim {

/// Gives an element-wise operation the precision and the range of its `activation` setting.
void estimate_activation(Resolver& resolver, Operation& operation);

}  // namespace npusim
