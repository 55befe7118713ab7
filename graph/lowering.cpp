#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "graph/group.h"
#include "isa/edit/addresses.h"

namespace npusim::graph {
namespace {

/// Bounds the planning time, and the buffers that share local memory.
constexpr size_t kMostGroupLayers = 32;

/// Where a tensor lies inside another.
struct Home {
  TensorId tensor = 0;
  int64_t bytes = 0;
};

class Lowering {
 public:
  Lowering(const Network& network, const GroupOptions& options)
      : network_(network), options_(options) {}

  Lowered run(const std::string& name, bool fusion) && {
    if (fusion) {
      find_groups();
      place_parts();
    }
    make_steps();
    program_.name = name;
    program_.chip = network_.chip.name;
    declare_tensors();
    for (Step& step : steps_) {
      add_step(std::move(step));
    }
    lowered_.program = std::make_shared<const Program>(std::move(program_));
    return std::move(lowered_);
  }

 private:
  /// Each group takes as many of the next layers as it can.
  void find_groups() {
    const size_t layers = network_.layers.size();
    for (size_t first = 0; first < layers;) {
      std::optional<Group> group;
      size_t count = 0;
      while (count < kMostGroupLayers && first + count < layers &&
             network_.layers[first + count].can_be_local()) {
        ++count;
      }
      for (; count > 0 && !group; --count) {
        group = plan_group(network_, first, count, options_);
      }
      if (group) {
        groups_[first] = *group;
      }
      first += group ? group->count : 1;
    }
  }

  /// Of the tensors that a concat joins or gives, those that a layer which reads them may store to.
  /// They need memory of their own.
  [[nodiscard]] std::set<TensorId> changed_inputs() const {
    std::set<TensorId> joined;
    for (const Layer& layer : network_.layers) {
      if (!layer.traits.input_offsets.empty()) {
        joined.insert(layer.inputs.begin(), layer.inputs.end());
        joined.insert(layer.outputs[0]);
      }
    }
    std::set<TensorId> changed;
    for (const Layer& layer : network_.layers) {
      if (!layer.traits.input_offsets.empty() ||
          std::ranges::none_of(layer.inputs, [&](TensorId id) { return joined.contains(id); })) {
        continue;
      }
      const Step step = global_step(network_, layer);
      for (const auto& [id, tensor] : step.tensors) {
        const edit::Usage usage = edit::usage_of(step.program, Operand::address(id));
        if (std::ranges::count(layer.inputs, tensor) != 0 && (usage.written || usage.escapes)) {
          changed.insert(tensor);
        }
      }
    }
    return changed;
  }

  /// A layer that only lays its inputs side by side vanishes if groups can store them in place.
  void place_parts() {
    std::set<TensorId> movable;
    const Chip& chip = network_.chip;
    for (const auto& [first, group] : groups_) {
      for (const TensorId id : group.stored) {
        const NetTensor& tensor = network_.tensors[id];
        // A store of whole blocks would run into the next part.
        const int64_t bytes = tensor.elements() * size_of(tensor.type.type);
        if (tensor.role == Buffer::Role::workspace &&
            (chip.form != Form::block || bytes % chip.block_bytes == 0)) {
          movable.insert(id);
        }
      }
    }
    const std::set<TensorId> changed = changed_inputs();
    std::erase_if(movable, [&](TensorId id) { return changed.contains(id); });
    for (const Layer& layer : network_.layers) {
      const std::set<TensorId> parts(layer.inputs.begin(), layer.inputs.end());
      if (layer.traits.force_global || changed.contains(layer.outputs[0]) ||
          layer.traits.input_offsets.size() != parts.size() ||
          parts.size() != layer.inputs.size() ||
          !std::ranges::all_of(parts, [&](TensorId id) { return movable.contains(id); })) {
        continue;
      }
      const int64_t size = size_of(network_.tensors[layer.outputs[0]].type.type);
      for (size_t at = 0; at < layer.inputs.size(); ++at) {
        homes_[layer.inputs[at]] = {layer.outputs[0], layer.traits.input_offsets[at] * size};
        movable.erase(layer.inputs[at]);
      }
      vanished_.insert(&layer);
    }
    // A layer alone gains nothing else from local memory, and its global layer is tuned for that.
    std::erase_if(groups_, [&](const auto& entry) {
      return entry.second.count == 1 && std::ranges::none_of(entry.second.stored, [&](auto id) {
               return homes_.contains(id);
             });
    });
  }

  void make_steps() {
    for (size_t index = 0; index < network_.layers.size(); ++index) {
      const Layer& layer = network_.layers[index];
      if (const auto group = groups_.find(index); group != groups_.end()) {
        steps_.push_back(
            group_step(network_, group->second, options_, lowered_.notes.emplace_back()));
        index += group->second.count - 1;
      } else if (vanished_.contains(&layer)) {
        lowered_.notes.push_back(
            fmt::format("{} moves nothing: its inputs are stored inside its output", layer.name));
      } else {
        steps_.push_back(global_step(network_, layer));
      }
    }
    for (const Layer& layer : network_.layers) {
      for (const std::string& note : layer.lowered.notes) {
        lowered_.notes.push_back(fmt::format("{}: {}", layer.name, note));
      }
    }
  }

  void declare_tensors() {
    for (TensorId id = 0; id < network_.tensors.size(); ++id) {
      if (const NetTensor& tensor = network_.tensors[id]; is_bound(tensor.role)) {
        address_of_tensor(id);
        lowered_.shapes.emplace_back(tensor.name, tensor.type.shape);
        if (tensor.count) {
          lowered_.counts.emplace_back(tensor.name, network_.tensors[*tensor.count].name);
        }
      }
    }
    for (const Step& step : steps_) {
      for (const auto& [id, tensor] : step.tensors) {
        address_of_tensor(tensor);
      }
    }
  }

  /// Declares it on first use, so that a tensor that stays inside a group takes no global memory.
  Operand address_of_tensor(TensorId id) {
    const Home home = homes_.contains(id) ? homes_[id] : Home{id};
    const auto [entry, is_new] = buffers_.try_emplace(home.tensor, program_.buffers.size());
    if (is_new) {
      const NetTensor& tensor = network_.tensors[home.tensor];
      program_.buffers.push_back({.name = tensor.name,
                                  .role = tensor.role,
                                  .type = tensor.type.type,
                                  .shape = tensor.type.shape});
    }
    return Operand::address(entry->second, home.bytes);
  }

  /// Findings and --allow know its tensors by the graph's names, and its buffers after the layer's.
  void add_step(Step step) {
    std::vector<Operand> addresses;
    std::set<TensorId> named;
    for (BufferId id = 0; id < step.program.buffers.size(); ++id) {
      Buffer& buffer = step.program.buffers[id];
      buffer.name = step.name + '.' + buffer.name;
      if (const auto tensor = step.tensors.find(id); tensor != step.tensors.end()) {
        addresses.push_back(address_of_tensor(tensor->second));
        if (named.insert(tensor->second).second) {
          buffer.name = network_.tensors[tensor->second].name;
        }
      }
    }
    edit::add_launch(program_, step.name, std::move(step.program), addresses);
  }

  const Network& network_;
  const GroupOptions& options_;
  /// By first layer.
  std::map<size_t, Group> groups_{};
  std::map<TensorId, Home> homes_{};
  std::set<const Layer*> vanished_{};
  std::vector<Step> steps_{};
  std::map<TensorId, BufferId> buffers_{};
  Program program_{};
  Lowered lowered_{};
};

}  // namespace

Lowered lower_network(const std::string& name, const Network& network, bool fusion,
                      const GroupOptions& options) {
  return Lowering(network, options).run(name, fusion);
}

}  // namespace npusim::graph
