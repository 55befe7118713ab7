#pragma once

#include "sim/memory/region.h"
#include "sim/reporter.h"

namespace npusim {

/// Reports the bytes of an output that were never written, or written with undefined data.
void check_output(const Program& program, BufferId output, const Region& region,
                  Reporter& reporter);

}  // namespace npusim
