#pragma once

// A graph for one chip and one set of input shapes: every tensor's type is known.

#include <map>

#include "graph/graph.h"
#include "isa/edit/splice.h"
#include "kernels/operator.h"

namespace npusim::graph {

/// An index into Network::tensors.
using TensorId = size_t;

struct NetTensor {
  std::string name{};
  TensorType type{};
  Buffer::Role role = Buffer::Role::workspace;
  /// The last layer that reads it.
  std::optional<size_t> last_reader{};
  /// The tensor that says at run time how many of its rows count.
  std::optional<TensorId> count{};

  [[nodiscard]] int64_t elements() const { return element_count(type.shape); }
};

struct Layer {
  std::string name{};
  std::string file{};
  uint32_t line = 0;
  std::vector<TensorId> inputs{};
  std::vector<TensorId> outputs{};
  LayerTraits traits{};
  /// Every parameter, with the value in effect.
  Parameters parameters{};

  /// For an operator.
  const Operator* registered = nullptr;
  Problem problem{};

  /// For a kernel: the global layer, what it calls the inputs and then the outputs, and
  /// LoadedKernel::local_layer().
  Lowered lowered{};
  std::vector<std::string> names{};
  std::optional<Program> routine{};

  /// The error's message, after the layer's place and name.
  [[nodiscard]] std::string located(const std::exception& error) const {
    return file + ':' + std::to_string(line) + ": layer '" + name + "': " + error.what();
  }
  [[nodiscard]] bool can_be_local() const {
    return !traits.force_global && (routine || (registered != nullptr && registered->local));
  }
};

struct Network {
  const Chip& chip;
  int cores = 0;
  /// The inputs first.
  std::vector<NetTensor> tensors{};
  std::vector<Layer> layers{};
};

/// A program whose tensors stand for a network's.
struct Step {
  std::string name{};
  Program program{};
  std::map<BufferId, TensorId> tensors{};
};

/// Splits a node's "x=t" or "t" into the kernel's name, which may be empty, and the graph's.
std::pair<std::string, std::string> split_port(const std::string& port);

/// The graph has been through graph_kernel(). Throws InputError.
Network infer_network(const Graph& graph, const Target& target);
Step global_step(const Network& network, const Layer& layer);
/// Empty unless every layer has a reference.
sources::Reference reference_of(const Network& network);

}  // namespace npusim::graph
