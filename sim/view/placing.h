#pragma once

// Puts a view at an address, and moves it to others.

#include "sim/memory/buffer_table.h"
#include "sim/view/operation.h"

namespace npusim {

/// Moves a view by `step` bytes within its buffer.
inline void slide(View& view, int64_t step) {
  view.address += step;
  view.position += step;
  view.defined_in = 0;
  // As an integer, since the address itself may lie outside the memory although its elements do
  // not.
  view.host = reinterpret_cast<std::byte*>(
      reinterpret_cast<uintptr_t>(view.buffer->region->host()) + view.position);
}

inline void place(View& view, LiveBuffer& buffer, int64_t offset) {
  view.buffer = &buffer;
  view.memory = buffer.memory;
  view.address = buffer.address;
  view.position = buffer.position;
  slide(view, offset);
}

/// Moves a sealed view to another address. False if that needs resolving or reporting afresh.
inline bool rebind(View& view, BufferTable& buffers, uint64_t address, bool may_change_lane) {
  LiveBuffer* buffer = buffers.find(address);
  if (buffer == nullptr || buffer->memory != view.memory) {
    return false;
  }
  const int64_t offset = offset_of(address);
  const int64_t lane = buffer->lane_bytes;
  if (((buffer->address + offset) & (view.alignment - 1)) != 0 ||
      !buffer->holds(offset, {view.lane_low, view.lane_high}, true)) {
    return false;
  }
  if (const int64_t position = buffer->position + offset;
      lane != 0 && position / lane != view.position / lane &&
      !(may_change_lane && buffer->region->on_host(Range{view.low, view.high}.shifted(position)))) {
    return false;
  }
  if (buffer != view.buffer && buffer->region->is_shared()) {
    buffer->region->admit(view.access);
  }
  place(view, *buffer, offset);
  return true;
}

}  // namespace npusim
