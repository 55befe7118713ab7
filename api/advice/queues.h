#pragma once

// Changes to an Ascend C kernel's calls of InitBuffer. They are made on its program, since a
// compilation takes as long as a hundred runs.

#include <cstdint>
#include <span>
#include <vector>

#include "api/advice/trials.h"

namespace npusim::api::advice {

/// What one call of InitBuffer makes: a queue's buffers, or a TBuf.
struct Queue {
  const Placement* first = nullptr;
  int buffers = 0;
  /// How many more times it hands out a buffer than it is made.
  int64_t reuses = 0;
  /// The `alloc` of each AllocTensor, and the `set_flag` of each FreeTensor.
  std::vector<uint32_t> takes{};
  std::vector<uint32_t> returns{};
  /// How many more buffers its kind of queue has event ids for.
  int64_t spare_ids = 0;
};

/// Whether a TPipe chose its address, in a call that the source can change alone.
bool is_placed_by_pipe(const Trials& trials, const Placement& placement);
/// With `bytes` unused just before a buffer that the TPipe placed.
Trial with_gap(const Trials& trials, const Placement& moved, int64_t bytes);

/// Queues that have one buffer, and hand it out again and again.
std::vector<Queue> single_queues(const Trials& trials);
Trial with_second_buffers(const Trials& trials, std::span<const Queue> queues);

}  // namespace npusim::api::advice
