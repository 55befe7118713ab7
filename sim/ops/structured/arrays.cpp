#include "sim/ops/structured/arrays.h"

#include <algorithm>
#include <cstring>

#include "sim/ops/copies.h"
#include "sim/ops/values/masks.h"

namespace npusim::structured {
namespace {

/// Global memory may lie in several parts on the host.
bool is_dense_on_host(const View& view) { return view.contiguous && view.memory != kGlobalMemory; }

bool overlap(const View& a, const View& b) {
  return a.memory == b.memory && a.address + a.low < b.address + b.high &&
         b.address + b.low < a.address + a.high;
}

void repeat_bytes(std::byte* bytes, int64_t period, int64_t count) {
  for (int64_t done = period; done < count; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, count - done));
  }
}

}  // namespace

std::byte* Arrays::scratch(int64_t bytes) {
  // Vectors that straddle cache lines take twice as long.
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  thread_local std::vector<std::vector<Line>> pool;
  if (scratch_used_ == pool.size()) {
    pool.emplace_back();
  }
  std::vector<Line>& buffer = pool[scratch_used_++];
  buffer.resize(std::max(buffer.size(), bytes / sizeof(Line) + 1));
  return reinterpret_cast<std::byte*>(buffer.data());
}

const std::byte* Arrays::values(size_t view) {
  has_read_values_ = true;
  const View& source = operation.views[view];
  if (is_dense_on_host(source)) {
    return source.host;
  }
  std::byte* const dense = scratch(source.elements * source.element_bytes);
  gather(source, dense);
  return dense;
}

const std::byte* Arrays::read(size_t view) {
  return tracing() ? marks_[view].data() : values(view);
}

std::byte* Arrays::write(size_t view) {
  const View& destination = operation.views[view];
  if (tracing()) {
    return marks_[view].data();
  }
  if (is_dense_on_host(destination) &&
      std::ranges::none_of(operation.views, [&](const View& other) {
        return &other != &destination && overlap(destination, other);
      })) {
    return destination.host;
  }
  std::byte* const dense = scratch(destination.elements * destination.element_bytes);
  pending_.emplace_back(view, dense);
  return dense;
}

void Arrays::commit() {
  for (const auto& [view, dense] : pending_) {
    scatter(operation.views[view], dense);
  }
}

const std::byte* Arrays::enabled_bits() {
  const int64_t width = operation.lanes / 8;
  std::byte* const bits = scratch(width * operation.repeats);
  std::memcpy(bits, operation.mask.data(), width);
  repeat_bytes(bits, width, width * operation.repeats);
  if (operation.operands.is_counted()) {
    for (int64_t lane = operation.elements; lane < slot_count(operation); ++lane) {
      bits[lane / 8] &= ~(std::byte{1} << lane % 8);
    }
  }
  return bits;
}

bool Arrays::lies_as_slots(size_t view) const {
  return !tracing() && operation.block_stride[view] == 1 && operation.views[view].position >= 0 &&
         (operation.repeats == 1 || operation.repeat_stride[view] == kBlocksPerRepeat);
}

const std::byte* Arrays::read_slots(size_t view, uint64_t disabled) {
  if (is_unmasked(operation)) {
    return read(view);
  }
  std::byte* const slots = scratch(slot_count(operation) * size);
  if (lies_as_slots(view)) {
    const View& source = operation.views[view];
    const int64_t present = source.high / size;
    select_by_bits(ByteCount(size), enabled_bits(), {source.host}, {.value = disabled},
                   ElementCount(present), slots);
    fill_elements(slots + source.high, ElementCount(slot_count(operation) - present),
                  ByteCount(size), disabled);
    return slots;
  }
  fill_elements(slots, ElementCount(slot_count(operation)), ByteCount(size), disabled);
  scatter(view_of_slots(operation, size, operation.block_stride[view], slots), read(view));
  return slots;
}

void Arrays::write_slots(size_t view, const Operation& lanes, int64_t block_stride,
                         const std::byte* slots) {
  const int element_bytes = operation.views[view].element_bytes;
  if (is_unmasked(lanes)) {
    std::memcpy(write(view), slots, lanes.elements * element_bytes);
  } else {
    gather(view_of_slots(lanes, element_bytes, block_stride, slots), write(view));
  }
}

void fill_elements(std::byte* elements, ElementCount count, ByteCount element_bytes,
                   uint64_t value) {
  if (count == 0) {
    return;
  }
  std::memcpy(elements, &value, element_bytes);
  repeat_bytes(elements, element_bytes, count * element_bytes);
}

}  // namespace npusim::structured
