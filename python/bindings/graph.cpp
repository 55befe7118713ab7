// Graphs and plugins.

#include "graph/graph.h"

#include "api/plugin.h"
#include "api/request.h"
#include "python/bindings/bindings.h"

namespace npusim::python {
namespace {

using Names = std::vector<std::string>;

/// Of `kernel`, only the source and the kernel count.
void make_node(graph::GraphNode* node, std::string file, uint32_t line, std::string name,
               Names inputs, Names outputs, Names output_types, api::Parameters parameters,
               api::Parameters traits, const api::Request& kernel) {
  new (node) graph::GraphNode{.file = std::move(file),
                              .line = line,
                              .name = std::move(name),
                              .source = kernel.source,
                              .kernel = kernel.kernel,
                              .inputs = std::move(inputs),
                              .outputs = std::move(outputs),
                              .output_types = std::move(output_types),
                              .parameters = std::move(parameters),
                              .traits = std::move(traits)};
}

void make_graph(graph::Graph* graph, const std::string& name, std::string chip,
                const api::Parameters& inputs, std::vector<graph::GraphNode> nodes, Names outputs) {
  std::vector<graph::GraphInput> declared;
  for (const auto& [input, type] : inputs) {
    declared.push_back({input, type.empty() ? TensorHint{} : parse_tensor_hint(type)});
  }
  new (graph) graph::Graph{.name = name,
                           .where = name,
                           .chip = std::move(chip),
                           .inputs = std::move(declared),
                           .nodes = std::move(nodes),
                           .outputs = std::move(outputs)};
}

}  // namespace

void bind_graph(nb::module_& module) {
  nb::class_<graph::GraphNode>(module, "GraphNode").def("__init__", &make_node);
  nb::class_<graph::Graph>(module, "Graph").def("__init__", &make_graph);
  module.def("load_plugin", &api::load_plugin);
}

}  // namespace npusim::python
