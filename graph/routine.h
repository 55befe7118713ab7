#pragma once

// Local layers that are compiled programs with integer addresses: see LoadedKernel::local_layer().

#include "graph/network.h"
#include "kernels/layer.h"

namespace npusim::graph {

/// Whether it waits for a pipe or opens a parallel region, so that it cannot run inside one.
bool orders_pipes(const Program& routine);

/// Emits a call of the layer's routine, which can touch only the buffers that the call names.
void call_routine(const Layer& layer, const LocalCall& call);

}  // namespace npusim::graph
