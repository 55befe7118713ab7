// Accesses at addresses that are read from memory, and atomic addition.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "sim/check/self_overlap.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/masks.h"
#include "sim/ops/values/pairs.h"
#include "sim/ops/values/words.h"
#include "sim/view/walk.h"

namespace npusim {
namespace {

using namespace structured;

constexpr int kIndexBytes = 4;
constexpr size_t kIndexView = 2;
constexpr int64_t kTableUnit = 32;

/// Inlined by GCC 12, this loop takes 1.7 times as long on an AMD EPYC.
[[gnu::noinline]] void mark_units(std::byte* touched, const std::byte* offsets, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    touched[word_at<uint32_t>(offsets, i) / kTableUnit] = kMarked;
  }
}

/// Gives the table the blocks that the offsets touch: as exact as anything that can race with it.
void seal_table(Setup& setup, View& table, int64_t size) {
  Arrays arrays(setup.operation);
  const std::byte* const offsets = arrays.values(kIndexView);
  const int64_t count = setup.operation.views[kIndexView].elements;
  const OffsetSummary summary = summarize_offsets(offsets, ElementCount(count), ByteCount(size));
  if (!summary.aligned) {
    View element = table;
    for (int64_t i = 0; element.address % size == 0; ++i) {
      element.address = table.address + word_at<uint32_t>(offsets, i);
    }
    setup.resolver.require_alignment(element, size);
  }
  const int64_t begin = summary.least;
  const int64_t end = int64_t{summary.most} + size;
  table.element_bytes = 1;
  if (end > setup.chip.memories[table.memory].bytes) {
    setup.seal(table, {begin, 1, {end - begin}, {1}});
    return;
  }
  std::byte* const touched = arrays.scratch(end / kTableUnit + 2);
  std::byte* const last = touched + (end - 1) / kTableUnit + 1;
  std::fill(touched + begin / kTableUnit, last + 1, std::byte{});
  mark_units(touched, offsets, count);
  for (std::byte* run = touched + begin / kTableUnit; run != last;) {
    // The byte at `last` ends the last run.
    auto* const gap = static_cast<std::byte*>(std::memchr(run, 0, last + 1 - run));
    const int64_t from = std::max(begin, (run - touched) * kTableUnit);
    // A misaligned element may end in the next block.
    const int64_t to = std::min(end, (gap - touched) * kTableUnit + (summary.aligned ? 0 : size));
    table.pieces.push_back({from, 1, {to - from}, {1}});
    run = std::find(gap, last, kMarked);
  }
  setup.resolver.seal(table);
}

/// One for each enabled lane of the operand in `slot`.
void add_offsets(Setup& setup, size_t slot) {
  View& offsets = setup.add(kIndexView, Access::read, kIndexBytes);
  offsets.pieces =
      view_of_slots(setup.operation, kIndexBytes, setup.operation.block_stride[slot], nullptr)
          .pieces;
  setup.resolver.seal(offsets);
  require_defined(setup.resolver.reporter(), offsets);
}

/// The vendor's rule for overlap: a repeat reads either within its own destination or apart from
/// it, and never what an earlier one wrote.
bool repeats_read_in_place(Setup& setup) {
  const Operation& operation = setup.operation;
  const View& destination = operation.views[0];
  const int64_t each = operation.repeats == 1
                           ? operation.elements
                           : operation.repeat_stride[0] * setup.chip.block_bytes / setup.size;
  if (!destination.contiguous || each == 0) {
    return false;
  }
  Arrays arrays(setup.operation);
  const std::byte* const offsets = arrays.values(kIndexView);
  const int64_t lead = operation.views[1].position - destination.position;
  for (int64_t first = 0; first < operation.elements; first += each) {
    const int64_t end = std::min(first + each, operation.elements);
    int64_t own = 0;
    for (int64_t i = first; i < end; ++i) {
      const int64_t read = lead + word_at<uint32_t>(offsets, i);
      if (read >= 0 && read < first * setup.size) {
        return false;
      }
      own += read >= 0 && read < end * setup.size ? 1 : 0;
    }
    if (own != 0 && own != end - first) {
      return false;
    }
  }
  return true;
}

void resolve_gather(Setup& setup) {
  setup.operation.overlap = Overlap::in_place;
  if (!setup.masked_repeats()) {
    return;
  }
  const OperandLimits& limits = setup.chip.limits;
  setup.lanes(0, Access::write, limits.unary_block_stride, limits.move_repeat_stride);
  View& table = setup.add(1, Access::read, setup.size, setup.size);
  add_offsets(setup, 0);
  seal_table(setup, table, setup.size);
  const auto& views = setup.operation.views;
  if (may_share_bytes(views[0], table) && !may_share_bytes(views[0], views[kIndexView])) {
    setup.operation.overlap = repeats_read_in_place(setup) ? Overlap::any : Overlap::none;
  }
}

void resolve_block_gather(Setup& setup) {
  if (!setup.unmasked_repeats(setup.chip.limits.repeats)) {
    return;
  }
  const OperandLimits& limits = setup.chip.limits;
  setup.lanes(0, Access::write, limits.binary_block_stride, limits.move_repeat_stride);
  View& table = setup.add(1, Access::read, setup.size);
  View& offsets = setup.add(kIndexView, Access::read, kIndexBytes);
  setup.seal(offsets, setup.operation.repeats * kBlocksPerRepeat);
  require_defined(setup.resolver.reporter(), offsets);
  seal_table(setup, table, setup.chip.block_bytes);
}

int64_t run_gather(Arrays& arrays) {
  const View& table = arrays.operation.views[1];
  const std::byte* elements = table.host;
  if (arrays.tracing()) {
    const View marks{.host = arrays.scratch(table.high), .pieces = table.pieces};
    scatter(marks, arrays.read(1));
    elements = marks.host;
  }
  const std::byte* const offsets = arrays.values(kIndexView);
  std::byte* const results = arrays.write(0);
  if (arrays.operation.opcode == Opcode::vgatherb) {
    const int64_t blocks = arrays.operation.views[kIndexView].elements;
    const int64_t bytes = arrays.operation.elements * arrays.size / blocks;
    for (int64_t i = 0; i < blocks; ++i) {
      std::memcpy(results + i * bytes, elements + word_at<uint32_t>(offsets, i), bytes);
    }
    return kNoOverflow;
  }
  visit_word(arrays.size, [=, count = arrays.operation.elements]<class T>(T) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      set_word(results, i, word_at<T>(elements + word_at<uint32_t>(offsets, i), 0));
    }
  });
  return kNoOverflow;
}

void resolve_scatter(Setup& setup) {
  if (!setup.masked_repeats()) {
    return;
  }
  View& table = setup.add(0, Access::write, setup.size, setup.size);
  setup.lanes(1, Access::read, 1, setup.chip.limits.repeat_stride);
  add_offsets(setup, 1);
  Arrays arrays(setup.operation);
  std::vector<uint32_t> offsets(setup.operation.elements);
  std::memcpy(offsets.data(), arrays.values(kIndexView), offsets.size() * kIndexBytes);
  View element = table;
  for (const uint32_t offset : offsets) {
    element.address = table.address + offset;
    setup.resolver.require_alignment(element, setup.size);
    table.pieces.push_back({offset, 1, {1}, {setup.size}});
  }
  std::ranges::sort(offsets);
  if (const auto twice = std::ranges::adjacent_find(offsets); twice != offsets.end()) {
    setup.resolver.out_of_range(
        fmt::format("two lanes have the offset {}, and either may be written last", *twice));
  }
  setup.resolver.seal(table);
}

/// The byte offset of each channel of a tensor, in (n, c) order.
std::vector<int64_t> channel_offsets(Setup& setup, View view, const Dimensions& shape,
                                     const Dimensions& strides) {
  add_tensor_pieces(setup.chip, view, {shape[0], shape[1], 1, 1}, strides);
  std::vector<int64_t> offsets;
  for_each_run(view, [&](Range run, int64_t) {
    for (int64_t position = run.begin; position < run.end; position += view.element_bytes) {
      offsets.push_back(position - view.position);
    }
  });
  return offsets;
}

/// Gives a view the rows of a tensor that the indices name, in their order, without those that the
/// tensor lacks. Evenly spaced rows share a piece.
void seal_indexed(Setup& setup, size_t slot, const Dimensions& shape) {
  View& view = setup.operation.views[slot];
  const Dimensions strides = read_strides(setup.resolver, setup.operation, slot, shape);
  const int64_t pitch = strides[2] * setup.size;
  const int64_t each = setup.operation.views[kIndexView].elements / (shape[0] * shape[1]);
  Arrays arrays(setup.operation);
  const std::byte* indices = arrays.values(kIndexView);
  for (const int64_t channel : channel_offsets(setup, view, shape, strides)) {
    for (int64_t begin = 0, end = 1; begin < each; begin = end++) {
      const int64_t first = word_at<uint32_t>(indices, begin);
      if (first >= shape[2]) {
        continue;
      }
      const int64_t step = end < each ? word_at<uint32_t>(indices, end) - first : 0;
      for (int64_t next = first + step;
           end < each && next < shape[2] && word_at<uint32_t>(indices, end) == next; next += step) {
        ++end;
      }
      view.pieces.push_back({channel + first * pitch,
                             2,
                             {end - begin, shape[3]},
                             {end - begin > 1 ? step * pitch : 0, strides[3] * setup.size}});
    }
    indices += each * kIndexBytes;
  }
  setup.resolver.seal(view);
}

void resolve_rows(Setup& setup) {
  Operation& operation = setup.operation;
  const bool scatters = operation.opcode == Opcode::scatter_rows;
  read_tensor_shape(setup.resolver, operation);
  const Dimensions destination = operation.shape;
  Dimensions source = destination;
  source[2] = setup.setting(Field::rows, 1, 0, std::numeric_limits<int32_t>::max());
  const Dimensions& moved = scatters ? source : destination;
  if (!setup.set_elements({moved[0], moved[1], moved[2], moved[3]})) {
    return;
  }
  operation.repeats = operation.elements / moved[3];
  setup.add_anywhere(0, Access::write, setup.size);
  if (!scatters) {
    setup.seal_tensor(destination);
  }
  setup.add_anywhere(1, Access::read, setup.size);
  if (scatters) {
    setup.seal_tensor(source);
  }
  setup.resolver.require_route(operation);
  View& indices = setup.add_anywhere(2, Access::read, kIndexBytes);
  setup.seal_tensor({moved[0], moved[1], moved[2], 1});
  require_defined(setup.resolver.reporter(), indices);
  seal_indexed(setup, scatters ? 0 : 1, scatters ? destination : source);
}

int64_t run_gather_rows(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.views[1].elements == operation.elements) {
    return run_move(arrays);
  }
  const int64_t width = operation.shape[3];
  const int64_t bytes = width * arrays.size;
  const int64_t rows = operation.operands.get(Field::rows, 1);
  const std::byte* const indices = arrays.values(kIndexView);
  const std::byte* source = arrays.read(1);
  std::byte* const destination = arrays.write(0);
  fill_elements(destination, ElementCount(operation.elements), ByteCount(arrays.size),
                arrays.scalar(3));
  for (int64_t row = 0; row < operation.repeats; ++row) {
    if (word_at<uint32_t>(indices, row) < rows) {
      std::memcpy(destination + row * bytes, source, bytes);
      source += bytes;
    }
  }
  return kNoOverflow;
}

int64_t run_scatter_rows(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.views[0].elements == operation.elements) {
    return run_move(arrays);
  }
  const int64_t bytes = operation.shape[3] * arrays.size;
  const std::byte* const indices = arrays.values(kIndexView);
  const std::byte* const source = arrays.read(1);
  std::byte* destination = arrays.write(0);
  for (int64_t row = 0; row < operation.repeats; ++row) {
    if (word_at<uint32_t>(indices, row) < operation.shape[2]) {
      destination = std::copy_n(source + row * bytes, bytes, destination);
    }
  }
  return kNoOverflow;
}

void resolve_reshaped(Setup& setup) {
  Operation& operation = setup.operation;
  if (!setup.tensor_shape()) {
    return;
  }
  Dimensions source{};
  double elements = 1;
  for (size_t axis = 0; axis < source.size(); ++axis) {
    source[axis] =
        setup.setting(Field::source_shape, 1, 1, setup.chip.limits.tensor_dimension, axis);
    elements *= static_cast<double>(source[axis]);
  }
  if (elements != static_cast<double>(operation.elements)) {
    setup.resolver.out_of_range(fmt::format("a copy's shapes {} and {} differ in size",
                                            fmt::join(source, "x"),
                                            fmt::join(operation.shape, "x")));
  }
  for (const size_t position : {0, 1}) {
    setup.add_anywhere(position, position == 0 ? Access::write : Access::read, setup.size);
    setup.seal_tensor(position == 0 ? operation.shape : source);
  }
  setup.resolver.require_route(operation);
}

void resolve_bursts(Setup& setup) {
  Operation& operation = setup.operation;
  const int64_t bursts = setup.setting(Field::bursts, 1, 0, kMostElements);
  const int64_t count = setup.setting(Field::count, 0, 0, kMostElements);
  const int64_t pitch = setup.setting(Field::pitch, count * setup.size, 0, kLargestSetting);
  if (!setup.set_elements({bursts, count})) {
    return;
  }
  View& destination = setup.add_anywhere(0, Access::write, setup.size);
  View& source = setup.add_anywhere(1, Access::read, setup.size);
  setup.resolver.require_route(operation);
  View& offsets = setup.add_anywhere(2, Access::read, kIndexBytes);
  View* const mask = operation.operands[3] == 0 ? nullptr : &setup.add_anywhere(3, Access::read, 1);
  Arrays arrays(operation);
  const std::byte* bits = nullptr;
  if (mask != nullptr) {
    setup.seal(*mask, divide_up(bursts, 8));
    // The last byte's spare bits may be undefined.
    const std::vector<std::byte> marks = undefined_bits(setup.resolver.reporter(), *mask);
    if (!marks.empty() && count_bits(marks.data(), bursts) != 0) {
      require_defined(setup.resolver.reporter(), *mask);
    }
    bits = arrays.values(3);
  }
  // Only the offsets that are used need be defined.
  std::vector<int64_t> chosen;
  for (int64_t burst = 0; burst < bursts; ++burst) {
    if (bits == nullptr || bit_at(bits, burst)) {
      chosen.push_back(burst);
    }
  }
  const auto add_runs = [&](View& view, int64_t length, auto offset_of) {
    for (size_t begin = 0, end = 1; begin < chosen.size(); begin = end++) {
      const int64_t step = end < chosen.size() ? offset_of(end) - offset_of(begin) : 0;
      while (end < chosen.size() && offset_of(end) - offset_of(end - 1) == step) {
        ++end;
      }
      view.pieces.push_back({offset_of(begin),
                             2,
                             {static_cast<int64_t>(end - begin), length},
                             {end - begin > 1 ? step : 0, view.element_bytes}});
    }
    setup.resolver.seal(view);
  };
  add_runs(offsets, 1, [&](size_t i) { return chosen[i] * kIndexBytes; });
  require_defined(setup.resolver.reporter(), offsets);
  const std::byte* const values = arrays.values(kIndexView);
  const bool gathers = operation.opcode == Opcode::gather_bursts;
  add_runs(gathers ? destination : source, count, [&](size_t i) { return chosen[i] * pitch; });
  add_runs(gathers ? source : destination, count,
           [&](size_t i) -> int64_t { return word_at<uint32_t>(values, i); });
  operation.repeats = std::ssize(chosen);
  operation.elements = operation.repeats * count;
}

void resolve_atomic_add(Setup& setup) {
  setup.operation.overlap = Overlap::in_place;
  Operation& operation = setup.operation;
  const int64_t count = operation.elements = setup.setting(Field::count, 0, 0, kMostElements);
  if (count == 0) {
    return;
  }
  operation.repeats = 1;
  setup.seal(setup.add(0, Access::write, setup.size, setup.size), count);
  View& target = setup.resolver.add_view(operation, 1, Access::atomic, setup.size);
  if (target.memory != kGlobalMemory) {
    setup.resolver.unsupported(
        "the target of an atomic add must be in global memory, on every chip");
  }
  setup.resolver.require_alignment(target, setup.size);
  setup.seal(target, count);
  setup.resolver.require_route(operation);
  if (operation.opcode == Opcode::atomic_add) {
    setup.seal(setup.add(2, Access::read, setup.size, setup.size), count);
  }
}

int64_t run_atomic_add(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const bool has_source = operation.opcode == Opcode::atomic_add;
  const std::byte* const addend = has_source ? arrays.read(2) : nullptr;
  const std::byte* const old = arrays.read(1);
  std::memcpy(arrays.write(0), old, operation.elements * arrays.size);
  if (!arrays.tracing()) {
    const ElementStep add(operation, has_source ? Opcode::vadd : Opcode::vadds, operation.type,
                          operation.type);
    return add(arrays.write(1), old, addend, operation.elements);
  }
  std::byte* const sums = arrays.write(1);
  if (has_source) {
    ElementStep(operation, Opcode::vor, DType::u8, DType::u8)(sums, old, addend,
                                                              operation.elements * arrays.size);
  }
  mark_groups(sums, operation.elements, arrays.size, sums, arrays.size);
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kGather = family<resolve_gather, run_gather>(Resolves::each_time);
const OperationFamily families::kGatherBlocks =
    family<resolve_block_gather, run_gather>(Resolves::each_time);
const OperationFamily families::kScatter = family<resolve_scatter, run_move>(Resolves::each_time);
const OperationFamily families::kGatherRows =
    family<resolve_rows, run_gather_rows>(Resolves::each_time, kTransferCost);
const OperationFamily families::kScatterRows =
    family<resolve_rows, run_scatter_rows>(Resolves::each_time, kTransferCost);
const OperationFamily families::kCopyReshaped =
    family<resolve_reshaped, run_move>(Resolves::once, kTransferCost);
const OperationFamily families::kIndexedBursts =
    family<resolve_bursts, run_move>(Resolves::each_time, kTransferCost);
const OperationFamily families::kAtomicAdd =
    family<resolve_atomic_add, run_atomic_add>(Resolves::once, kTransferCost);

}  // namespace npusim
