#include "sim/memory/shared_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "isa/errors.h"

namespace npusim {
namespace {

/// How far into a workspace a kernel can reach.
constexpr int64_t kLargestTensorBytes = int64_t{1} << 38;
/// A larger workspace is allocated lazily, unless it starts as zeros.
constexpr int64_t kEagerWorkspaceBytes = int64_t{1} << 28;
constexpr int64_t kLargestZeroedBytes = int64_t{1} << 32;

int64_t declared_bytes(const Buffer& buffer) {
  return std::min(kLargestTensorBytes, element_count(*buffer.shape) * size_of(buffer.type));
}

}  // namespace

void initialize(Region& region, int64_t position, int64_t bytes, const Buffer& buffer) {
  const Range data{position, position + std::min<int64_t>(bytes, std::ssize(buffer.data))};
  region.write(data, buffer.data.data());
  region.defined.add(data);
  for (const int64_t offset : buffer.undefined) {
    region.forget(Range{offset, offset + 1}.shifted(position) & data);
  }
  if (const Range rest{data.end, std::min(position + bytes, region.host_bytes())};
      buffer.zeroed && !rest.empty()) {
    std::fill_n(region.host() + rest.begin, rest.size(), std::byte{0});
    region.defined.add(rest);
  }
}

SharedMemory::SharedMemory(const Program& program, const Chip& chip, std::span<const Binding> bound)
    : program_(program),
      chip_(chip),
      homes_(assign_alias_sets(program, chip)),
      tensors_(program.buffers.size()) {
  std::vector<const Binding*> bindings(program.buffers.size());
  std::vector<std::optional<BufferId>> aliases(program.buffers.size());
  for (const Binding& binding : bound) {
    bindings.at(binding.tensor) = &binding;
    if (binding.alias) {
      aliases.at(*binding.alias) = binding.tensor;
    }
  }
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    if (program.buffers[id].is_tensor() && !aliases[id]) {
      bind(id, bindings[id]);
    }
  }
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    for (auto owner = aliases[id]; owner; owner = aliases[*owner]) {
      tensors_[id] = tensors_[*owner];
      homes_[id] = homes_[*owner];
    }
  }
}

void SharedMemory::bind(BufferId id, const Binding* binding) {
  const Buffer& buffer = program_.buffers[id];
  const bool is_input = buffer.role == Buffer::Role::input;
  const auto refuse = [&](std::string_view cause) {
    throw InputError(
        fmt::format("{}: tensor '{}' {}", program_.describe(buffer.location), buffer.name, cause));
  };
  int64_t bytes = buffer.shape ? declared_bytes(buffer) : 0;
  if (binding != nullptr) {
    // Kernels for any shape declare far more than they are given.
    bytes = std::ssize(binding->bytes);
    regions_.emplace_back(binding->bytes, bytes, is_input);
  } else if (buffer.role != Buffer::Role::workspace || !buffer.shape) {
    refuse("has no data");
  } else if (buffer.zeroed && bytes > kLargestZeroedBytes) {
    refuse("starts as zeros, and is past the limit of 4 GiB for that");
  } else if (bytes <= kEagerWorkspaceBytes || buffer.zeroed) {
    regions_.emplace_back(Memory::Scope::chip, bytes);
  } else {
    regions_.emplace_back(std::span<std::byte>{}, bytes, false);
  }

  Region& region = regions_.back();
  region.index = id;
  region.is_input = is_input;
  region.filler = binding != nullptr && binding->looks_zeroed ? std::byte{0} : kPoison;
  if (binding != nullptr && (is_input || binding->has_first_contents(buffer.role))) {
    region.original = is_input ? binding->bytes : binding->original;
    region.defined.add(Range{0, region.host_bytes()});
    for (const Range& range : binding->undefined) {
      region.forget(range);
    }
  } else {
    initialize(region, 0, bytes, buffer);
  }
  region.preloaded = region.defined.contains(Range{0, region.host_bytes()});
  tensors_[id] = {&region,
                  binding != nullptr ? binding->address.value_or(next_address_) : next_address_};
  next_address_ += rounded_up(bytes + 2 * chip_.tensor_padding_bytes + 1, chip_.tensor_alignment);
}

Region& SharedMemory::add_view(int team, const Region& tensor) {
  const std::span bytes(tensor.host(), static_cast<size_t>(tensor.host_bytes()));
  Region& view =
      views_.try_emplace({team, tensor.index}, bytes, tensor.host_bytes(), false).first->second;
  view.index = tensor.index;
  view.filler = tensor.filler;
  tensor.defined.for_each<true>(tensor.extent(), [&](Range range) { view.defined.add(range); });
  return view;
}

Region& SharedMemory::region_for(int team, BufferId tensor) {
  Region& whole = *tensors_[tensor].region;
  const auto view = views_.find({team, whole.index});
  return view == views_.end() ? whole : view->second;
}

Region& SharedMemory::cluster_memory(int cluster, MemoryId memory) {
  Region*& region = cluster_memories_[{cluster, memory}];
  if (region == nullptr) {
    const Memory& description = chip_.memories[memory];
    region = &regions_.emplace_back(description.scope, description.bytes * description.lanes);
    region->index = program_.buffers.size() + memory;
  }
  return *region;
}

}  // namespace npusim
