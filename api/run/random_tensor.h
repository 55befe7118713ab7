#pragma once

#include <cstdint>
#include <string_view>

#include "files/tensor.h"

namespace npusim::api {

/// The same bytes on every host for one seed and name. Integers take their whole range. Floats have
/// either sign and a magnitude from 1/8 up to 2, so that sums round but do not overflow.
Tensor random_tensor(DType type, const Shape& shape, uint64_t seed, std::string_view name);

}  // namespace npusim::api
