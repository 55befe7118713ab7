#include "sim/ops/structured/slots.h"

#include <bit>

#include "sim/view/pieces.h"

namespace npusim::structured {

Operation group_lanes(const Operation& operation, int64_t size) {
  Operation groups{.operands = operation.operands,
                   .repeats = operation.repeats,
                   .lanes = static_cast<int>(operation.lanes / size)};
  if (operation.operands.is_counted()) {
    groups.elements = (operation.elements + size - 1) / size;
  } else if (!operation.operands.has(Field::bits)) {
    groups.elements = (operation.elements / operation.repeats + size - 1) / size * groups.repeats;
  } else {
    for (int64_t lane = 0; lane < operation.lanes; ++lane) {
      groups.mask[lane / size / 64] |= (operation.mask[lane / 64] >> lane % 64 & 1)
                                       << lane / size % 64;
    }
    for (const uint64_t word : groups.mask) {
      groups.elements += std::popcount(word) * groups.repeats;
    }
  }
  return groups;
}

int first_enabled_lane(const Operation& operation) {
  int word = 0;
  while (operation.mask.at(word) == 0) {
    ++word;
  }
  return 64 * word + std::countr_zero(operation.mask[word]);
}

void add_packed_pieces(View& view, const Operation& lanes, int64_t step) {
  append_block_pieces({&view, 1}, lanes, int64_t{lanes.lanes} * view.element_bytes, {1}, {step});
}

View view_of_slots(const Operation& lanes, int element_bytes, int64_t block_stride,
                   const std::byte* slots) {
  const View view{.host = const_cast<std::byte*>(slots), .element_bytes = element_bytes};
  std::array views{view, view};
  if (block_stride == 1) {
    add_packed_pieces(views[0], lanes, 1);
  } else {
    append_block_pieces(views, lanes, lanes.lanes / kBlocksPerRepeat * element_bytes,
                        {1, block_stride}, {kBlocksPerRepeat, kBlocksPerRepeat});
  }
  return std::move(views[0]);
}

}  // namespace npusim::structured
