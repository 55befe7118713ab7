#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "sim/memory/binding.h"
#include "sim/memory/region.h"

namespace npusim {

/// Buffers of different alias sets never share a byte, so their accesses need not be compared.
struct BufferHome {
  /// Nothing if the chip lacks the buffer's memory.
  std::optional<MemoryId> memory{};
  /// One of the alias set's buffers.
  BufferId alias_set = 0;
};

/// By buffer. Each tensor is an alias set.
std::vector<BufferHome> assign_alias_sets(const Program& program, const Chip& chip);

/// What cores share: the tensors, and each cluster's memories.
class SharedMemory {
 public:
  struct Tensor {
    Region* region = nullptr;
    /// In global memory.
    int64_t address = 0;
  };

  /// Throws InputError if the bindings do not fit the program.
  SharedMemory(const Program& program, const Chip& chip, std::span<const Binding> bound);

  [[nodiscard]] const Tensor& tensor(BufferId buffer) const { return tensors_[buffer]; }
  [[nodiscard]] const BufferHome& home(BufferId buffer) const { return homes_[buffer]; }
  /// Gives a team its own record of a tensor's bytes. Returns it, for region_for() to find.
  Region& add_view(int team, const Region& tensor);
  Region& region_for(int team, BufferId tensor);
  Region& cluster_memory(int cluster, MemoryId memory);
  std::deque<Region>& regions() { return regions_; }
  [[nodiscard]] const std::deque<Region>& regions() const { return regions_; }

 private:
  void bind(BufferId id, const Binding* binding);

  const Program& program_;
  const Chip& chip_;
  std::vector<BufferHome> homes_;
  std::deque<Region> regions_;
  std::vector<Tensor> tensors_;
  std::map<std::pair<int, MemoryId>, Region*> cluster_memories_;
  /// By team and region.
  std::map<std::pair<int, uint32_t>, Region> views_;
  int64_t next_address_ = 0;
};

/// Writes a buffer's constant data and zeros at `position`, and marks them defined.
void initialize(Region& region, int64_t position, int64_t bytes, const Buffer& buffer);

}  // namespace npusim
