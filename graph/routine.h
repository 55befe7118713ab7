#pragma once

// Local layers that are compiled programs with integer addresses: see Kernel::local_layer().

#include "graph/network.h"
#include "kernels/layer.h"

namespace npusim::api::graph {

/// Whether it waits for a pipe or opens a parallel region, so that it cannot run inside one.
bool orders_pipes(const Program& routine);

/// The builder takes no lowered code, so each call is a mark until the group's program is finished.
class RoutineCalls {
 public:
  void mark(const Layer& layer, const LocalCall& call);
  /// Replaces the marks. Each routine can touch only the buffers of its call.
  void fill_in(Program& program, const Chip& chip) const;

 private:
  struct Marked {
    const Layer* layer;
    /// The slices', and then the scratch buffer if there is one.
    std::vector<BufferId> buffers;
  };
  std::vector<Marked> marked_{};
};

}  // namespace npusim::api::graph
