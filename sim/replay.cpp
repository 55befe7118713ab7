#include "sim/replay.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <span>

namespace npusim {
namespace {

/// Filling small pages takes longer than a fast kernel runs.
void prefer_huge_pages(std::span<std::byte> bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* start = bytes.data();
  size_t size = bytes.size();
  if (std::align(kHugePage, kHugePage, start, size) != nullptr) {
    madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace

ReplayLaunch::ReplayLaunch(const Program& program, const Launch& first)
    : launch{.bindings = first.bindings,
             .arguments = first.arguments,
             .instruction_limit = first.instruction_limit,
             // It ends as the first run did, however much slower it is.
             .patience = INT64_MAX / 2,
             .poll = first.poll} {
  for (Binding& binding : launch.bindings) {
    const Buffer::Role role = program.buffers[binding.tensor].role;
    if (role == Buffer::Role::input) {
      continue;
    }
    if (binding.has_first_contents(role) && binding.original.size() != binding.bytes.size()) {
      is_possible_ = false;
    }
    binding.bytes = outputs_.emplace_back(binding.bytes.size()).bytes();
    prefer_huge_pages(binding.bytes);
    std::copy_n(binding.original.begin(), std::min(binding.original.size(), binding.bytes.size()),
                binding.bytes.begin());
  }
}

}  // namespace npusim
