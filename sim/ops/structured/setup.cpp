#include "sim/ops/structured/setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "sim/view/walk.h"

namespace npusim::structured {

int64_t Setup::setting(Field field, int64_t fallback, int64_t least, int64_t most, size_t item) {
  return resolver.setting(operation, field, fallback, least, most, item);
}

int64_t Setup::stride(Field field, int64_t fallback, int64_t most, size_t item) {
  return resolver.setting(operation, field, fallback, 0, most, item, /*can_go_on=*/true);
}

bool Setup::set_elements(std::initializer_list<int64_t> factors, int64_t most) {
  double product = 1;
  for (const int64_t factor : factors) {
    product *= static_cast<double>(factor);
  }
  if (product > static_cast<double>(most)) {
    resolver.out_of_range(fmt::format("{} would process {:.0f} elements; npusim's limit is {}",
                                      resolver.reporter().call_name(), product, most));
  }
  operation.elements = static_cast<int64_t>(product);
  return operation.elements != 0;
}

bool Setup::masked_repeats(int64_t most) {
  if (chip.vector_bytes != kBlocksPerRepeat * chip.block_bytes || chip.block_bytes < size ||
      !std::has_single_bit(static_cast<uint64_t>(chip.block_bytes))) {
    resolver.unsupported(
        fmt::format("npusim has {} only for repeats of 8 blocks, each a power of two",
                    info(operation.opcode).mnemonic));
  }
  read_repeats(resolver, operation, size, most);
  const int64_t enabled = operation.elements;
  set_elements({operation.repeats, operation.lanes});
  operation.elements = enabled;
  return enabled != 0;
}

bool Setup::unmasked_repeats(int64_t most) {
  masked_repeats(most);
  if (!operation.operands.is_counted()) {
    // Bits past the last lane are never looked at.
    operation.mask.fill(~uint64_t{0});
    operation.elements = slot_count(operation);
  }
  return operation.elements != 0;
}

bool Setup::plain_repeats(int64_t elements_each) {
  operation.repeats = stride(Field::repeat, 1, chip.limits.repeats, 0);
  return set_elements({operation.repeats, elements_each});
}

bool Setup::flat_count(int64_t least) {
  operation.elements = setting(Field::count, 0, least, kMostElements);
  resolver.require_length_multiple(operation.elements * size, chip.limits.length_multiple_bytes);
  return operation.elements != 0;
}

bool Setup::tensor_shape() {
  read_tensor_shape(resolver, operation);
  return set_elements({operation.elements});
}

View& Setup::add(size_t position, Access access, int element_bytes, int64_t alignment,
                 bool may_be_register) {
  View& view = resolver.add_view(operation, position, access, element_bytes);
  const Memory& memory = chip.memories[view.memory];
  if (!may_be_register || memory.name != kStackMemory) {
    resolver.require_reach(*operation.unit, view);
    resolver.require_alignment(view, alignment != 0 ? alignment : memory.operand_alignment);
  }
  return view;
}

View& Setup::add_anywhere(size_t position, Access access, int element_bytes) {
  View& view = resolver.add_view(operation, position, access, element_bytes);
  resolver.require_alignment(view, element_bytes);
  return view;
}

void Setup::seal(View& view, const Strided& piece) {
  view.pieces.push_back(piece);
  resolver.seal(view);
}

void Setup::seal(View& view, int64_t count) {
  if (count != 0) {
    view.pieces.push_back({0, 1, {count}, {view.element_bytes}});
  }
  resolver.seal(view);
}

void Setup::seal_up_to(View& view, int64_t count, int64_t most) {
  const LiveBuffer& buffer = *view.buffer;
  const int64_t room = (buffer.position + buffer.size - view.position) / view.element_bytes;
  seal(view, std::max(count, std::min(most, room)));
}

void Setup::dense(size_t position, Access access, int64_t count) {
  seal(add(position, access, size), count);
}

void Setup::lanes(size_t position, Access access, int64_t most_block_stride,
                  int64_t most_repeat_stride) {
  const size_t slot = operation.views.size();
  read_block_strides(resolver, operation, slot, position, kBlocksPerRepeat, most_block_stride,
                     most_repeat_stride);
  View& view = add(position, access, size);
  append_block_pieces({&view, 1}, operation, chip.block_bytes, {operation.block_stride[slot]},
                      {operation.repeat_stride[slot]});
  resolver.seal(view);
}

void Setup::seal_bits(View& view, int64_t step) {
  seal(view, {0, 2, {operation.repeats, operation.lanes / 8}, {step, 1}});
}

void Setup::seal_tensor(const Dimensions& shape) {
  View& view = operation.views.back();
  add_tensor_pieces(chip, view, shape,
                    read_strides(resolver, operation, operation.views.size() - 1, shape));
  resolver.seal(view);
}

void Setup::tensor(size_t position, Access access, const Dimensions& shape, int element_bytes) {
  element_bytes = element_bytes != 0 ? element_bytes : size;
  add(position, access, element_bytes, element_bytes);
  seal_tensor(shape);
  require_aligned_unless_strided();
}

void Setup::require_aligned_unless_strided() {
  const View& view = operation.views.back();
  if ((operation.strided >> (operation.views.size() - 1) & 1U) == 0) {
    resolver.require_alignment(view, chip.memories[view.memory].operand_alignment);
  }
}

void Setup::optional_result(ByteCount element_bytes, ElementCount count) {
  if (operation.operands[1] != 0) {
    seal(add_register(1, Access::write, element_bytes, element_bytes), count);
  }
}

void Setup::lay_poison() {
  for (const View& view : operation.views) {
    if (view.access == Access::read) {
      view.buffer->region->poison(positions_of(view));
    }
  }
}

size_t optional_result_view(const Operation& operation) {
  return operation.views.back().access == Access::write ? operation.views.size() - 1 : 0;
}

}  // namespace npusim::structured
