#pragma once

#include <cstddef>
#include <cstdint>

namespace npusim {

/// Where a stable sort from the largest down puts each key. `count` is a small multiple of 16, and
/// no key is the least int32.
void find_sorted_places(const int32_t* keys, size_t count, int32_t* places);

}  // namespace npusim
