#pragma once

#include "sim/check/shared_access.h"
#include "sim/reporter.h"

namespace npusim {

/// Reports the bytes of an output that were never written, or written with undefined data.
void check_output(const Program& program, BufferId output, const Region& region,
                  const WriteHistory& writes, Reporter& reporter);

}  // namespace npusim
