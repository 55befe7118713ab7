#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "isa/teams.h"
#include "sim/finding.h"
#include "sim/memory/shared_memory.h"

namespace npusim {

class Reporter;

/// A buffer as one core sees it.
struct LiveBuffer {
  BufferId id = 0;
  bool live = false;
  /// The instruction that last ended its lifetime, if any has.
  std::optional<uint32_t> closed_by{};
  MemoryId memory = 0;
  Region* region = nullptr;
  /// See BufferHome.
  BufferId alias_set = 0;
  /// Of its first byte, in its memory and in its region.
  int64_t address = 0;
  int64_t position = 0;
  int64_t size = 0;
  /// The size plus a tensor's padding, which a DMA may touch.
  int64_t padded_size = 0;
  /// The size of a lane, in a memory with lanes; else 0.
  int64_t lane_bytes = 0;

  /// The offset within its lane.
  [[nodiscard]] int64_t in_lane(int64_t offset) const {
    return lane_bytes == 0 || offset < 0 ? offset : (position + offset) % lane_bytes - position;
  }
  /// Whether the bytes at `offset` lie in it; `reach` is relative to the offset, within a lane.
  [[nodiscard]] bool holds(int64_t offset, Range reach, bool may_use_padding) const {
    const int64_t start = in_lane(offset);
    return start + reach.begin >= 0 && start + reach.end <= (may_use_padding ? padded_size : size);
  }
};

/// One core's memories and the buffers in them.
class BufferTable {
 public:
  BufferTable(const Program& program, const Chip& chip, SharedMemory& shared, Reporter& reporter,
              const CorePlace& place);

  /// Makes the core's memories undefined, and opens the buffers that live for a whole block.
  void begin_block();
  /// Frees the core's memories, once it has run its last block.
  void release() { memories_.clear(); }
  /// `address` counts from the declared one, which is 0 for a scoped buffer unless advice moves it.
  void open(BufferId id, int64_t address, int64_t bytes);
  void close(BufferId id, uint32_t instruction) {
    buffers_[id].live = false;
    buffers_[id].closed_by = instruction;
    ++generation_;
  }
  /// Puts back an earlier state of a buffer, and returns the one that it replaces.
  LiveBuffer exchange(const LiveBuffer& earlier) {
    ++generation_;
    return std::exchange(buffers_[earlier.id], earlier);
  }
  /// Changes whenever a buffer opens or closes.
  [[nodiscard]] uint64_t generation() const { return generation_; }

  /// The live buffer that an address came from, or null.
  LiveBuffer* find(uint64_t address) {
    const uint64_t index = tag_of(address) - 1;
    return index < buffers_.size() && buffers_[index].live ? &buffers_[index] : nullptr;
  }
  /// The same, with a finding if there is none. That stops the run unless the buffer was freed.
  LiveBuffer& at(uint64_t address) {
    LiveBuffer* buffer = find(address);
    return buffer != nullptr ? *buffer : report_no_buffer(address);
  }
  /// The scoped buffer that starts at this address, live or not; a finding if there is none.
  BufferId scoped(uint64_t address);
  LiveBuffer& operator[](BufferId id) { return buffers_[id]; }

  /// Reports an access that the buffer does not hold. `reach` is as in LiveBuffer::holds().
  /// Returns whether it is only a warning.
  bool report_overrun(const LiveBuffer& buffer, int64_t offset, Range reach, bool is_write);

  /// Stops the run, as this kind of core `lacks` something that `has` finds in another.
  [[noreturn]] void report_other_kind(std::string_view lacks,
                                      const std::function<bool(const CoreKind&)>& has);

  /// By buffer; nothing for one that this core never opened.
  [[nodiscard]] const std::vector<std::optional<Placement>>& placements() const {
    return placements_;
  }

 private:
  void locate(LiveBuffer& buffer);
  /// A helper core has stand-ins for the memories that it lacks.
  [[nodiscard]] bool lacks(MemoryId memory) const {
    return !kind_.has_memory(memory) && !kind_.is_helper;
  }
  Region& region_of(MemoryId memory);
  /// Brings a freed buffer back, as its bytes are still there.
  LiveBuffer& report_no_buffer(uint64_t address);
  void report_overflow(const LiveBuffer& buffer, int64_t capacity);
  [[nodiscard]] const LiveBuffer* other_at(const LiveBuffer& buffer, Range addresses) const;
  /// The matrix unit works on whole fractals, for which the vendor's own static tensors are often
  /// too short. A card bounds nothing by them, so that does no harm if no other lies there.
  [[nodiscard]] bool is_harmless_overrun(const LiveBuffer& buffer, Range bytes) const;
  [[nodiscard]] std::string neighbour(const LiveBuffer& buffer, Range addresses) const;

  const Program& program_;
  const Chip& chip_;
  SharedMemory& shared_;
  Reporter& reporter_;
  const CoreKind& kind_;
  int team_;
  bool first_block_ = true;
  uint64_t generation_ = 0;
  std::vector<LiveBuffer> buffers_;
  std::vector<std::unique_ptr<Region>> memories_;
  std::vector<std::optional<Placement>> placements_;
};

}  // namespace npusim
