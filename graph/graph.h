#pragma once

// A graph of operators, as a kernel: it lowers to one ordinary program.

#include "sources/kernel.h"

namespace npusim::graph {

using sources::KernelSource;
using sources::LoadedKernel;
using sources::Lowered;
using sources::Parameters;
using sources::Target;

constexpr int kGraphVersion = 1;
constexpr size_t kMostGraphLayers = 4096;

struct GraphInput {
  std::string name{};
  /// Used unless the caller gives data, a type or a shape.
  TensorHint fallback{};
};

/// One use of an operator.
struct GraphNode {
  /// Where it is written.
  std::string file{};
  uint32_t line = 0;
  /// Empty for that of its operator.
  std::string name{};
  /// An operator's name, or a kernel's files.
  KernelSource source{};
  /// Used instead of `source` if set.
  std::shared_ptr<const LoadedKernel> kernel{};
  /// The graph's tensors, in the operator's order. "x=t" names the kernel's tensor too.
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  /// "DTYPE:SHAPE" for each output, where a kernel does not say.
  std::vector<std::string> output_types{};
  Parameters parameters{};
  /// Members of LayerTraits by name: `force_global`, and any for a C layer.
  Parameters traits{};

  [[nodiscard]] std::string where() const { return file + ':' + std::to_string(line); }
};

struct Graph {
  std::string name{};
  std::string where{};
  /// Empty for that of its first kernel that has one.
  std::string chip{};
  std::vector<GraphInput> inputs{};
  /// Each after those whose outputs it reads.
  std::vector<GraphNode> nodes{};
  /// Empty for the tensors that no node reads.
  std::vector<std::string> outputs{};
};

/// Reads a TOML file. Its kernels inherit the source's -I, -D and Python. Throws InputError.
Graph read_graph(const KernelSource& source);
/// Checks the names and opens each node's kernel. Throws InputError.
std::shared_ptr<const LoadedKernel> graph_kernel(Graph graph);

}  // namespace npusim::graph
