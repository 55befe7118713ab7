#pragma once

#include "graph/group.h"

namespace npusim::graph {

/// One program that runs the layers in order; with `fusion`, as layer groups where they can be.
Lowered lower_network(const std::string& name, const Network& network, bool fusion,
                      const GroupOptions& options);

}  // namespace npusim::graph
