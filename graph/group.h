#pragma once

// A layer group: neighbouring local layers that run slice by slice in local memory.

#include "graph/network.h"
#include "kernels/layer.h"

namespace npusim::graph {

/// The graph's parameters that shape a group.
struct GroupOptions {
  /// The most elements in a slice; 0 leaves it to the planner.
  int64_t slice = 0;
  int buffers = 2;
};

/// A tensor as (n, c, h, w). Dimensions past its rank are 1.
struct Planes {
  explicit Planes(Shape shape);
  int64_t batch;
  int64_t channels;
  int64_t height;
  int64_t width;
};

/// The rows of a tensor that `count` rows of the group's outputs need, from their row `first`,
/// are `(count - 1) * stride + window` from row `first * stride`.
struct Reach {
  int64_t window = 1;
  int64_t stride = 1;

  bool operator==(const Reach&) const = default;
};

/// Local memory that holds slices of these tensors, one after another in time.
struct Store {
  std::vector<TensorId> tensors{};
  /// DMA touches it, so each slot has its own.
  bool is_loaded = false;
  bool is_stored = false;

  [[nodiscard]] bool has_slots() const { return is_loaded || is_stored; }
};

struct Group {
  /// Layers of the network.
  size_t first = 0;
  size_t count = 0;
  std::vector<TensorId> loaded{};
  std::vector<TensorId> stored{};
  std::vector<Store> stores{};
  /// Of each tensor.
  std::map<TensorId, size_t> store_of{};
  std::map<TensorId, Reach> reach{};
  int slots = 2;
  int64_t scratch_slices = 0;
  int64_t scratch_bytes = 0;

  /// Whether slices are any consecutive elements. If not, the rest says how planes are cut.
  bool is_flat = false;
  /// The rows of the outputs, in all and in a slice.
  int64_t height = 0;
  int64_t rows = 0;
  /// The columns in a slice; 0 for whole rows.
  int64_t columns = 0;

  [[nodiscard]] std::span<const Layer> layers(const Network& network) const {
    return std::span(network.layers).subspan(first, count);
  }
  /// In each lane, for a full slice of planes.
  [[nodiscard]] int64_t slice_bytes(const Network& network, TensorId tensor) const;
  [[nodiscard]] int64_t scratch_size(const Network& network) const;
  /// What all buffers take of each lane, if each starts at a multiple of `alignment`.
  [[nodiscard]] int64_t local_bytes(const Network& network, int64_t alignment) const;
};

/// Nothing if these layers cannot form a group. In group_plan.cpp.
std::optional<Group> plan_group(const Network& network, size_t first, size_t count,
                                const GroupOptions& options);
/// `note` receives a line on how it is sliced. In group_program.cpp.
Step group_step(const Network& network, const Group& group, const GroupOptions& options,
                std::string& note);

// Local layers that are compiled programs: see LoadedKernel::local_layer(). In routine.cpp.

/// Whether it waits for a pipe or opens a parallel region, so that it cannot run inside one.
bool orders_pipes(const Program& routine, const Memory& memory);

/// Emits a call of the layer's routine, which can touch only the buffers that the call names, and
/// cannot write the inputs that `is_needed_again` marks.
void call_routine(const Layer& layer, const LocalCall& call,
                  const std::vector<bool>& is_needed_again);

/// One program that runs the layers in order; with `fusion`, as layer groups where they can be.
Lowered lower_network(const std::string& name, const Network& network, bool fusion,
                      const GroupOptions& options);

}  // namespace npusim::graph
