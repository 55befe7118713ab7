#include "isa/builder/footprint.h"

#include <algorithm>
#include <limits>
#include <set>

#include "isa/block_layout.h"

namespace npusim::lowering {
namespace {

constexpr int64_t kFirstTensorSpace = std::numeric_limits<MemoryId>::max() + 1;

/// How far a memory operand reaches from its address, for the common instructions.
std::optional<int64_t> reach(const Instruction& instruction, size_t slot, const Chip& chip) {
  const InstructionInfo& row = info(instruction.opcode);
  if (row.is_scalar_access()) {
    return size_of(instruction.type);
  }
  const bool has_bursts = row.takes(Field::gap) && !row.takes(Field::pad);
  bool is_known = (has_bursts || row.has(Trait::elementwise)) &&
                  instruction.form() == Form::block && instruction.find(Field::total) == nullptr &&
                  instruction.find(Field::counter) == nullptr;
  const auto read = [&](Field field, int64_t fallback) {
    // So that products of three cannot overflow.
    constexpr int64_t kLargest = 1 << 20;
    const Setting* setting = instruction.find(field);
    const size_t item = info(field).list == FieldInfo::List::by_operand ? slot : 0;
    if (setting == nullptr || item >= setting->values.size()) {
      return fallback;
    }
    const Operand& value = setting->values[item];
    is_known = is_known && value.kind == Operand::Kind::immediate && value.value >= 0 &&
               value.value <= kLargest;
    return is_known ? value.value : 0;
  };
  const int64_t blocks =
      has_bursts
          ? burst_layout(read(Field::length, 1), read).reach(read(Field::bursts, 1))
          : vector_layout(chip.vector_bytes / chip.block_bytes, read).reach(read(Field::repeat, 1));
  return is_known ? std::optional(blocks * chip.block_bytes) : std::nullopt;
}

/// The constant offset at which an operand starts in its buffer.
std::optional<int64_t> start_of(const Instruction& instruction, size_t position) {
  const Operand& address = instruction.operands[position];
  if (address.kind != Operand::Kind::address) {
    return std::nullopt;
  }
  auto bits = static_cast<uint64_t>(address.value);
  if (info(instruction.opcode).is_scalar_access()) {
    const Operand& offset = instruction.operands[position + 1];
    if (offset.kind != Operand::Kind::immediate) {
      return std::nullopt;
    }
    bits += static_cast<uint64_t>(offset.value);
  }
  return offset_of(bits);
}

/// More than one if the memories of a copy are not known.
std::set<PipeId> possible_pipes(const Node& node, const Tree& tree, const Chip& chip) {
  const auto memories_of = [&](size_t touch) -> std::vector<std::optional<MemoryId>> {
    if (touch >= node.touches.size()) {
      return {std::nullopt};
    }
    if (node.touches[touch].buffer) {
      return {tree.storage[*node.touches[touch].buffer].memory};
    }
    std::vector<std::optional<MemoryId>> all;
    while (all.size() < chip.memories.size()) {
      all.emplace_back(static_cast<MemoryId>(all.size()));
    }
    return all;
  };
  std::set<PipeId> pipes;
  for (const std::optional<MemoryId> to : memories_of(0)) {
    for (const std::optional<MemoryId> from : memories_of(1)) {
      if (const auto pipe = chip.pipe_of(node.instruction.opcode, to.value_or(0), from)) {
        pipes.insert(*pipe);
      }
    }
  }
  return pipes;
}

}  // namespace

std::vector<Use> footprint(const Node& instruction, const Tree& tree, const Chip& chip) {
  std::vector<Use> uses;
  if (instruction.touches.empty()) {
    return uses;
  }
  const std::set<PipeId> pipes = possible_pipes(instruction, tree, chip);
  for (const Touch& touch : instruction.touches) {
    Use use{.writes = touch.writes, .end = {std::numeric_limits<int64_t>::max(), 0}};
    if (touch.buffer) {
      const Storage& storage = tree.storage[*touch.buffer];
      if (storage.disjoint) {
        continue;
      }
      const bool is_global = storage.memory == kGlobalMemory;
      int64_t begin = 0;
      int64_t end = storage.bytes;
      const auto start = start_of(instruction.instruction, touch.operand);
      const auto bytes = reach(instruction.instruction, touch.operand, chip);
      if (start && bytes && *start >= 0 && *start < end && storage.bytes <= Storage::kUnbounded) {
        // A scalar store to global memory writes back a whole line.
        const int64_t line = is_global && info(instruction.instruction.opcode).has(Trait::stores)
                                 ? chip.scalar_line_bytes
                                 : 1;
        begin = *start / line * line;
        end = std::min(end, (*start + *bytes + line - 1) / line * line);
      }
      const int64_t space = is_global ? kFirstTensorSpace + *touch.buffer : storage.memory;
      use.begin = {space, storage.begin + begin};
      use.end = {space, storage.begin + end};
    }
    for (const PipeId pipe : pipes) {
      use.pipe = pipe;
      if (use.begin < use.end) {
        uses.push_back(use);
      }
    }
  }
  return uses;
}

void coalesce(std::vector<Use>& uses) {
  std::ranges::sort(uses);
  std::vector<Use> joined;
  for (const Use& use : uses) {
    if (!joined.empty() && joined.back().pipe == use.pipe && joined.back().writes == use.writes &&
        use.begin <= joined.back().end) {
      joined.back().end = std::max(joined.back().end, use.end);
    } else {
      joined.push_back(use);
    }
  }
  uses = std::move(joined);
}

History::History(std::vector<Point> bounds) : bounds_(std::move(bounds)) {
  std::ranges::sort(bounds_);
  bounds_.erase(std::ranges::unique(bounds_).begin(), bounds_.end());
  for (size_t i = 0; i < bounds_.size(); ++i) {
    if (i == 0 || i + 1 == bounds_.size() || bounds_[i].space != bounds_[i - 1].space) {
      roots_.push_back(i);
    }
  }
}

/// Calls `whole` on the segments that make up the use's range, and `part` on those above them.
template <class Whole, class Part>
void History::walk(const Use& use, const Whole& whole, const Part& part) const {
  const auto descend = [&](const auto& self, size_t low, size_t high) -> void {
    if (use.end <= bounds_[low] || bounds_[high] <= use.begin) {
      return;
    }
    // Segments are numbered from left to right.
    const size_t middle = (low + high) / 2;
    const size_t segment = 2 * middle - (middle == low ? 0 : 1);
    if (use.begin <= bounds_[low] && bounds_[high] <= use.end) {
      whole(segment);
      return;
    }
    part(segment);
    self(self, low, middle);
    self(self, middle, high);
  };
  const auto bound = [&](size_t index) { return bounds_[index]; };
  for (auto end = std::ranges::upper_bound(roots_, use.begin, {}, bound);
       end != roots_.end() && bound(end[-1]) < use.end; ++end) {
    descend(descend, end[-1], *end);
  }
}

void History::record(const Use& use, int time) {
  std::vector<Segment>& tree = trees_[use.pipe][use.writes ? 1 : 0];
  tree.resize(2 * bounds_.size());
  walk(
      use, [&](size_t segment) { tree[segment] = {time, time}; },
      [&](size_t segment) { tree[segment].any = time; });
}

int History::latest_conflict(const Use& use, PipeId pipe) const {
  int latest = kNever;
  for (size_t writes = use.writes ? 0 : 1; writes < 2; ++writes) {
    const std::vector<Segment>& tree = trees_[pipe][writes];
    if (!tree.empty()) {
      walk(
          use, [&](size_t segment) { latest = std::max(latest, tree[segment].any); },
          [&](size_t segment) { latest = std::max(latest, tree[segment].all); });
    }
  }
  return latest;
}

}  // namespace npusim::lowering
