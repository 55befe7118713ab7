#include "sim/memory/buffer_table.h"

#include <fmt/format.h>

#include "isa/errors.h"
#include "sim/reporter.h"

namespace npusim {
namespace {

constexpr int64_t kFarPastAnyMemory = int64_t{1} << 56;

}  // namespace

BufferTable::BufferTable(const Program& program, const Chip& chip, SharedMemory& shared,
                         Reporter& reporter, const CorePlace& place)
    : program_(program),
      chip_(chip),
      shared_(shared),
      reporter_(reporter),
      kind_(chip.kinds[place.kind]),
      team_(place.team),
      buffers_(program.buffers.size()),
      memories_(chip.memories.size()),
      placements_(buffers_.size()) {}

Region& BufferTable::region_of(MemoryId memory) {
  const Memory& description = chip_.memories[memory];
  if (description.scope != Memory::Scope::core) {
    return shared_.cluster_memory(team_ / chip_.cluster_cores, memory);
  }
  auto& region = memories_[memory];
  if (!region) {
    region = std::make_unique<Region>(description.scope, description.bytes * description.lanes);
    region->index = buffers_.size() + memory;
    region->is_stack = description.name == kStackMemory;
  }
  return *region;
}

void BufferTable::locate(LiveBuffer& buffer) {
  const Buffer& declared = program_.buffers[buffer.id];
  const BufferHome& home = shared_.home(buffer.id);
  buffer.alias_set = home.alias_set;
  if (declared.is_tensor()) {
    const int64_t unit = chip_.tensor_padding_bytes;
    buffer.region = &shared_.region_for(team_, buffer.id);
    buffer.address = shared_.tensor(buffer.id).address;
    buffer.size = buffer.region->extent().end;
    buffer.padded_size = unit == 0 ? buffer.size : rounded_up(buffer.size, unit) + unit;
    return;
  }
  buffer.address = std::clamp<int64_t>(declared.address, 0, kFarPastAnyMemory);
  buffer.size = std::clamp<int64_t>(declared.size, 0, kFarPastAnyMemory);
  try {
    buffer.memory = home.memory ? *home.memory : chip_.memory_id(declared.memory);
  } catch (const InputError& error) {
    reporter_.at(declared.location);
    reporter_.stop(FindingKind::unsupported,
                   fmt::format("the chip {} lacks this memory: {}", chip_.name, error.what()),
                   "choose the chip that the kernel was written for with --chip");
  }
}

void BufferTable::begin_block() {
  for (const auto& region : memories_) {
    if (region) {
      region->forget(region->extent());
    }
  }
  // All are live before any is opened, so that an overflow lists them all.
  for (BufferId id = 0; id < buffers_.size(); ++id) {
    buffers_[id].id = id;
    buffers_[id].live = program_.buffers[id].role != Buffer::Role::scoped;
    if (first_block_) {
      locate(buffers_[id]);
    }
  }
  first_block_ = false;
  ++generation_;
  for (BufferId id = 0; id < buffers_.size(); ++id) {
    if (const Buffer& declared = program_.buffers[id]; declared.role == Buffer::Role::local) {
      reporter_.at(declared.location);
      open(id, 0, declared.size);
    }
  }
}

void BufferTable::open(BufferId id, int64_t address, int64_t bytes) {
  const Buffer& declared = program_.buffers[id];
  address += declared.address;
  LiveBuffer& buffer = buffers_[id];
  const Memory& memory = chip_.memories[buffer.memory];
  if (buffer.memory == kGlobalMemory) {
    reporter_.stop(FindingKind::unsupported,
                   fmt::format("npusim cannot place '{}' in global memory", declared.name),
                   "declare it as a workspace tensor");
  }
  if (address < 0 || bytes < 0 || address > kFarPastAnyMemory || bytes > kFarPastAnyMemory) {
    reporter_.stop(
        FindingKind::operand_range,
        fmt::format("'{}' is given {} bytes at address {}", declared.name, bytes, address),
        "check the arithmetic that gives its size and address");
  }
  if (declared.is_view) {
    bytes = std::clamp<int64_t>(memory.bytes - address, 0, bytes);
  }
  ++generation_;
  buffer.live = !lacks(buffer.memory);
  if (!buffer.live) {
    return;
  }
  buffer.address = buffer.position = address;
  buffer.size = buffer.padded_size = bytes;
  buffer.lane_bytes = memory.lanes > 1 ? memory.bytes : 0;
  if (address + bytes > memory.bytes - memory.reserved_bytes) {
    report_overflow(buffer, memory.bytes - memory.reserved_bytes);
  }
  if (!declared.is_view || bytes < memory.bytes) {
    std::optional<Placement>& placement = placements_[id];
    placement = placement.value_or(Placement{id, buffer.memory, address});
    placement->bytes = std::max(placement->bytes, bytes);
  }

  Region& region = region_of(buffer.memory);
  buffer.region = &region;
  // Other cores may already be using a shared buffer when this one opens it.
  if (declared.is_view ||
      (region.is_shared() && region.defined.meets({address, address + bytes}))) {
    return;
  }
  for (int64_t lane = 0; lane < memory.lanes; ++lane) {
    const int64_t start = address + lane * memory.bytes;
    region.forget({start, start + bytes});
    if (kind_.is_helper && !region.is_shared() && !region.is_stack) {
      initialize(region, start, bytes, {.zeroed = true});
    }
    if (declared.zeroed || !declared.data.empty()) {
      initialize(region, start, bytes, declared);
    }
  }
}

BufferId BufferTable::scoped(uint64_t address) {
  const uint64_t index = tag_of(address) - 1;
  if (index >= buffers_.size() || offset_of(address) != 0 ||
      program_.buffers[index].role != Buffer::Role::scoped) {
    reporter_.stop(FindingKind::operand_range,
                   fmt::format("{:#x} is the address of no scoped buffer", address), "");
  }
  return index;
}

}  // namespace npusim
