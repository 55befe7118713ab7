#pragma once

// The steps before a simulation: open the kernel and chip, read the inputs, lower.

#include <memory>
#include <vector>

#include "api/request.h"
#include "api/run/memo.h"

namespace npusim::api {

/// What the points of a sweep have in common.
struct SharedWork {
  static constexpr size_t kMostObjects = 1024;
  static constexpr size_t kMostBytes = size_t{256} << 20;

  Memo<std::shared_ptr<const LoadedKernel>> kernels{kMostObjects};
  Memo<std::shared_ptr<const Chip>> chips{kMostObjects};
  /// Never forgotten, since a pipe can be read only once.
  Memo<Tensor> files{0};
  /// Random inputs and references.
  Memo<Tensor> tensors{kMostBytes};
  /// A single run compares in chunks instead.
  bool keeps_references = false;
};

struct Prepared {
  std::shared_ptr<const LoadedKernel> kernel{};
  std::shared_ptr<const Chip> chip{};
  /// One for each of the request's tensors.
  std::vector<std::optional<Tensor>> inputs{};
  Lowered lowered{};
};

std::shared_ptr<const LoadedKernel> kernel_of(const Request& request, SharedWork& shared);
Prepared prepare(const Request& request, SharedWork& shared);

/// Nothing for an empty source.
std::optional<Tensor> load(const TensorSource& source, const TensorHint& hint, SharedWork& shared);

}  // namespace npusim::api
