// Packing, counting and finding the elements that a mask picks.

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "sim/ops/structured/family.h"
#include "sim/ops/values/masks.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

constexpr int kCountBytes = 4;

/// The index of the first byte that is not 0, or `count`.
int64_t first_set(const std::byte* bytes, int64_t count) {
  return std::find_if(bytes, bytes + count, [](std::byte byte) { return byte != std::byte{}; }) -
         bytes;
}

bool is_packed(const Operation& operation) { return operation.operands.get(Field::packed, 0) != 0; }

void add_mask(Setup& setup, size_t position) {
  const int64_t count = setup.operation.elements;
  if (is_packed(setup.operation)) {
    return setup.seal(setup.add(position, Access::read, 1), divide_up(count, 8));
  }
  setup.dense(position, Access::read, count);
}

const std::byte* nonzero_bits(Arrays& arrays, size_t view) {
  const Operation& operation = arrays.operation;
  if (is_packed(operation)) {
    return arrays.values(view);
  }
  std::byte* const bits = arrays.scratch((operation.elements + 7) / 8);
  compare_to_bits(operation.type, Relation::ne, {arrays.values(view)}, {}, operation.elements,
                  bits);
  return bits;
}

/// With `each`, a repeat is read in whole blocks. This clears the bits of the elements too many.
const std::byte* without_excess(Arrays& arrays, const std::byte* bits) {
  const Operation& operation = arrays.operation;
  const int64_t each = operation.operands.get(Field::each, 0);
  if (each == 0) {
    return bits;
  }
  const int64_t slots = operation.elements / operation.operands.get(Field::repeat, 1);
  std::byte* const used = arrays.scratch(operation.elements / 8);
  std::memcpy(used, bits, operation.elements / 8);
  for (int64_t first = 0; first < operation.elements; first += slots) {
    for (int64_t slot = first + each; slot < first + slots; ++slot) {
      used[slot / 8] &= ~(std::byte{1} << slot % 8);
    }
  }
  return used;
}

/// A bit for each source element: whether it is kept.
const std::byte* kept_bits(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.opcode == Opcode::vcollect) {
    return nonzero_bits(arrays, 2);
  }
  const int64_t pattern = operation.operands.get(Field::pattern, 0);
  if (pattern == 0) {
    return without_excess(arrays, arrays.values(2));
  }
  constexpr std::array<uint8_t, 7> kPatterns{0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
  const int64_t bytes = (operation.elements + 7) / 8;
  return without_excess(arrays, static_cast<std::byte*>(std::memset(
                                    arrays.scratch(bytes), kPatterns[pattern - 1], bytes)));
}

/// Whether data, and not a pattern, says what is kept.
bool has_mask(const Operation& operation) { return operation.operands.get(Field::pattern, 0) == 0; }

/// A bit for each source element: whether its being kept is undefined, by the marks of the mask.
const std::byte* undecided_bits(Arrays& arrays, const std::byte* marks) {
  const Operation& operation = arrays.operation;
  if (operation.opcode != Opcode::vcollect || is_packed(operation)) {
    return without_excess(arrays, marks);
  }
  std::byte* const bits = arrays.scratch((operation.elements + 7) / 8);
  compare_to_bits(marks_type(arrays.size), Relation::ne, {marks}, {}, operation.elements, bits);
  return bits;
}

/// The index of the first one bit, or at least `count`.
int64_t first_bit(const std::byte* bits, int64_t count) {
  const int64_t byte = first_set(bits, (count + 7) / 8);
  return 8 * byte + (8 * byte < count ? std::countr_zero(word_at<uint8_t>(bits, byte)) : 0);
}

/// The destination has as many elements as are kept, so it is sealed after the sources.
void seal_kept(Setup& setup) {
  Operation& operation = setup.operation;
  operation.overlap = Overlap::source_ahead;
  setup.lay_poison();
  Arrays arrays(operation);
  const std::byte* const bits = kept_bits(arrays);
  const auto kept = static_cast<int64_t>(count_bits(bits, operation.elements));
  int64_t most = kept;
  const std::vector<std::byte> marks =
      has_mask(operation) ? undefined_bits(setup.resolver.reporter(), operation.views[2])
                          : std::vector<std::byte>{};
  if (!marks.empty()) {
    const int64_t bytes = (operation.elements + 7) / 8;
    std::byte* const possible = arrays.scratch(bytes);
    std::transform(bits, bits + bytes, undecided_bits(arrays, marks.data()), possible,
                   std::bit_or{});
    most = static_cast<int64_t>(count_bits(possible, operation.elements));
  }
  setup.seal_up_to(operation.views[0], kept, most);
  setup.optional_result(ByteCount(kCountBytes), ElementCount(1));
}

/// The source's and the bits' views, where each repeat has `each` elements.
void add_long_repeats(Setup& setup, int64_t each, bool has_bits) {
  Operation& operation = setup.operation;
  const OperandLimits& limits = setup.chip.limits;
  const int64_t block = setup.chip.block_bytes;
  const int64_t width = block / setup.size;
  const int64_t blocks = (each + width - 1) / width;
  if (width % 8 != 0 || operation.operands.is_counted()) {
    setup.resolver.unsupported(
        "npusim has `each` only for blocks of 8 or more elements, and without `total`");
  }
  setup.set_elements({operation.repeats, blocks, width});
  operation.block_stride[1] = setup.stride(Field::blk, 1, limits.binary_block_stride, 2);
  operation.repeat_stride[1] = kBlocksPerRepeat * operation.block_stride[1];
  setup.seal(setup.add(2, Access::read, setup.size),
             {0,
              3,
              {operation.repeats, blocks, width},
              {setup.stride(Field::rep, kBlocksPerRepeat, limits.move_repeat_stride, 2) * block,
               operation.block_stride[1] * block, setup.size}});
  if (has_bits) {
    setup.seal(setup.add(3, Access::read, 1),
               {0,
                2,
                {operation.repeats, blocks * width / 8},
                {setup.stride(Field::rep, 1, limits.repeat_stride, 3) * block, 1}});
  }
  operation.repeats *= (blocks + kBlocksPerRepeat - 1) / kBlocksPerRepeat;
}

void resolve_pack_lanes(Setup& setup) {
  const OperandLimits& limits = setup.chip.limits;
  const int64_t pattern = setup.setting(Field::pattern, 0, 0, 7);
  if (!setup.unmasked_repeats(limits.move_repeat_stride)) {
    return;
  }
  setup.add(0, Access::write, setup.size);
  if (const int64_t each = setup.setting(Field::each, 0, 0, kMostElements)) {
    add_long_repeats(setup, each, pattern == 0);
    return seal_kept(setup);
  }
  setup.lanes(2, Access::read, limits.binary_block_stride, limits.move_repeat_stride);
  if (pattern == 0) {
    const int64_t blocks = setup.stride(Field::rep, 1, limits.repeat_stride, 3);
    // With `total` the bits are dense, whatever their stride.
    const bool dense = setup.operation.operands.is_counted();
    setup.seal_bits(setup.add(3, Access::read, 1),
                    dense ? setup.operation.lanes / 8 : blocks * setup.chip.block_bytes);
  }
  seal_kept(setup);
}

void resolve_collect(Setup& setup) {
  if (setup.flat_count()) {
    setup.add(0, Access::write, setup.size);
    setup.dense(2, Access::read, setup.operation.elements);
    add_mask(setup, 3);
    seal_kept(setup);
  }
}

int64_t run_pack(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const std::byte* const bits = kept_bits(arrays);
  std::byte* const results = arrays.write(0);
  std::byte* const end = results + operation.views[0].elements * arrays.size;
  std::byte* const kept_end = results == end
                                  ? end
                                  : pack_by_bits(ByteCount(arrays.size), bits, arrays.read(1),
                                                 ElementCount(operation.elements), {results, end});
  auto number = static_cast<uint32_t>((kept_end - results) / arrays.size);
  if (arrays.tracing()) {
    const int64_t undecided =
        has_mask(operation) ? first_bit(undecided_bits(arrays, arrays.read(2)), operation.elements)
                            : operation.elements;
    number = undecided < operation.elements ? ~0U : 0;
    if (number != 0) {
      // From an undecided element on, nothing is known to be in its place.
      std::fill(results + count_bits(bits, undecided) * arrays.size, end, kMarked);
    }
  } else {
    std::fill(kept_end, end, kPoison);
  }
  if (const size_t view = optional_result_view(operation)) {
    set_word(arrays.write(view), 0, number);
  }
  return kNoOverflow;
}

void resolve_search(Setup& setup) {
  setup.operation.overlap = Overlap::any;
  setup.flat_count(1);
  setup.seal(setup.add_register(0, Access::write, kCountBytes, kCountBytes), 1);
  add_mask(setup, 1);
}

int64_t run_search(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const std::byte* const bits = nonzero_bits(arrays, 1);
  // The elements that the answer rests on.
  int64_t begin = 0;
  int64_t end = operation.elements;
  auto answer = static_cast<int64_t>(count_bits(bits, end));
  if (operation.opcode != Opcode::vcount && answer == 0) {
    answer = -1;
  } else if (operation.opcode == Opcode::vfind_first) {
    answer = first_bit(bits, end);
    end = answer + 1;
  } else if (operation.opcode == Opcode::vfind_last) {
    int64_t byte = (end - 1) / 8;
    while (bits[byte] == std::byte{}) {
      --byte;
    }
    begin = answer = 8 * byte + std::bit_width(word_at<uint8_t>(bits, byte)) - 1;
  }
  if (arrays.tracing()) {
    const int64_t bytes = is_packed(operation) ? divide_up(end, 8) : (end - begin) * arrays.size;
    mark_groups(arrays.read(1) + begin * arrays.size, 1, bytes, arrays.write(0), kCountBytes);
  } else {
    set_word(arrays.write(0), 0, static_cast<uint32_t>(answer));
  }
  return kNoOverflow;
}

void resolve_nonzero(Setup& setup) {
  Operation& operation = setup.operation;
  setup.flat_count(1);
  operation.repeats = 1;
  View& positions = setup.add_anywhere(0, Access::write, kCountBytes);
  View& source = setup.add_anywhere(1, Access::read, setup.size);
  setup.resolver.require_route(operation);
  setup.seal(source, operation.elements);
  require_defined(setup.resolver.reporter(), source);
  Arrays arrays(operation);
  setup.seal(positions,
             static_cast<int64_t>(count_bits(nonzero_bits(arrays, 1), operation.elements)));
  setup.seal(setup.add_register(2, Access::write, kCountBytes, kCountBytes), 1);
}

int64_t run_nonzero(Arrays& arrays) {
  if (arrays.tracing()) {
    return kNoOverflow;
  }
  const std::byte* const bits = nonzero_bits(arrays, 1);
  std::byte* const positions = arrays.write(0);
  uint32_t found = 0;
  for (int64_t i = 0; i < arrays.operation.elements; ++i) {
    if (bit_at(bits, i)) {
      set_word(positions, found++, static_cast<uint32_t>(i + arrays.scalar(3)));
    }
  }
  set_word(arrays.write(2), 0, found);
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kPackLanes =
    family<resolve_pack_lanes, run_pack>(Resolves::each_time);
const OperationFamily families::kCollect = family<resolve_collect, run_pack>(Resolves::each_time);
const OperationFamily families::kFindNonzero =
    family<resolve_nonzero, run_nonzero>(Resolves::each_time, kTransferCost);
const OperationFamily families::kSearch = family<resolve_search, run_search>();

}  // namespace npusim
