#pragma once

#include <optional>
#include <vector>

#include "api/request.h"

namespace npusim::api {

/// Throws InputError for a buffer that the program lacks, or a line with no instruction.
SnapshotRequest snapshot_for(const Dump& dump, const Program& program);

/// A snapshot as elements of its buffer's type, in `shape` if they fill that.
Tensor snapshot_tensor(const std::vector<std::byte>& bytes, DType type,
                       const std::optional<Shape>& shape);

}  // namespace npusim::api
