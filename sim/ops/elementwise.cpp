#include "sim/ops/elementwise.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/lists.h"
#include "sim/ops/activations.h"
#include "sim/ops/copies.h"
#include "sim/ops/values/directed.h"
#include "sim/ops/values/wide.h"
#include "sim/view/forms.h"
#include "sim/view/walk.h"

namespace npusim {
namespace {

void add_views(Resolver& resolver, Operation& operation) {
  const std::string_view letters = info(operation.opcode).operands;
  for (size_t slot = 0; slot < letters.size() && is_memory_operand(letters[slot]); ++slot) {
    const char letter = letters[slot];
    const Access access = letter == 'W'   ? Access::write
                          : letter == 'M' ? Access::modify
                                          : Access::read;
    resolver.require_reach(
        *operation.unit,
        resolver.add_view(operation, slot, access,
                          size_of(letter == 'S' ? operation.source_type : operation.type)));
  }
}

int widest_element(const Operation& operation) {
  return std::max(size_of(operation.type), size_of(operation.source_type));
}

/// Repeats of `each` elements, whose blocks go on at the block stride past a vector's end.
void add_long_repeats(Operation& operation, int64_t each, int64_t block_bytes) {
  const PerView sizes = element_sizes(operation.all_views());
  const int64_t per_block = block_bytes / sizes[0];
  PerView block_step{};
  PerView repeat_step{};
  JointPiece rest;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    block_step[slot] = operation.block_stride[slot] * block_bytes;
    repeat_step[slot] = operation.repeat_stride[slot] * block_bytes;
    rest.offset[slot] = each / per_block * block_step[slot];
  }
  append_piece(operation.all_views(), JointPiece{}
                                          .then(operation.repeats, repeat_step)
                                          .then(each / per_block, block_step)
                                          .then(per_block, sizes));
  append_piece(operation.all_views(),
               rest.then(operation.repeats, repeat_step).then(each % per_block, sizes));
  operation.elements = operation.repeats * each;
  operation.repeats *= divide_up(each, operation.lanes);
}

void resolve_block(Resolver& resolver, Operation& operation) {
  const Chip& chip = resolver.chip();
  read_repeats(resolver, operation, widest_element(operation), chip.limits.repeats);
  if (operation.elements == 0) {
    return;
  }
  add_views(resolver, operation);
  const int64_t widest_block_stride =
      operation.views.size() > 2 ? chip.limits.binary_block_stride : chip.limits.unary_block_stride;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const int64_t dense =
        int64_t{operation.lanes} * operation.views[slot].element_bytes / chip.block_bytes;
    read_block_strides(resolver, operation, slot, slot, dense, widest_block_stride,
                       operation.opcode == Opcode::vcopy ? chip.limits.move_repeat_stride
                                                         : chip.limits.repeat_stride);
  }
  if (operation.operands.get(Field::each, 0) != 0) [[unlikely]] {
    const int64_t most = chip.memories[operation.views[0].memory].bytes;
    return add_long_repeats(operation, resolver.setting(operation, Field::each, 0, 0, most),
                            chip.block_bytes);
  }
  append_block_pieces(operation.all_views(), operation, chip.block_bytes, operation.block_stride,
                      operation.repeat_stride);
}

void resolve_flat(Resolver& resolver, Operation& operation) {
  const int64_t count = resolver.setting(operation, Field::count, 0, 0, UINT32_MAX);
  if (count == 0) {
    return;
  }
  operation.elements = count;
  add_views(resolver, operation);
  const int64_t multiple = resolver.chip().limits.length_multiple_bytes;
  const int64_t cycle = resolver.setting(operation, Field::cycle, count, 1, UINT32_MAX);
  resolver.require_length_multiple(count * widest_element(operation), multiple);
  if (cycle != count) {
    resolver.require_length_multiple(cycle * widest_element(operation), multiple);
    resolver.require_length_multiple(count * widest_element(operation),
                                     cycle * widest_element(operation));
  }
  const PerView sizes = element_sizes(operation.all_views());
  PerView cycle_step{};
  for (size_t slot = 0; slot < std::max<size_t>(1, operation.views.size() - 1); ++slot) {
    cycle_step[slot] = cycle * sizes[slot];
  }
  append_piece(operation.all_views(),
               JointPiece{}.then(count / cycle, cycle_step).then(cycle, sizes));
  JointPiece rest;
  std::ranges::transform(cycle_step, rest.offset.begin(),
                         [&](int64_t step) { return count / cycle * step; });
  append_piece(operation.all_views(), rest.then(count % cycle, sizes));
}

void resolve_tensor(Resolver& resolver, Operation& operation) {
  read_tensor_shape(resolver, operation);
  if (operation.elements == 0) {
    resolver.out_of_range(fmt::format("{} has the shape {}, but no dimension may be 0",
                                      resolver.reporter().call_name(),
                                      fmt::join(operation.shape, "x")));
  }
  add_views(resolver, operation);
  resolve_tensor_pieces(resolver, operation);
  resolver.require_same_lane(operation);
}

/// Whether the elements may be taken in any order, and are scattered enough for that to pay.
bool is_worth_staging(const Operation& operation) {
  const View& destination = operation.views[0];
  const int64_t short_run_bytes = destination.contiguous ? 64 : 32;
  JointPiece piece = joint_piece(operation.all_views(), 0);
  const int64_t run = take_run(piece, element_sizes(operation.all_views()));
  const int64_t distinct_bytes =
      sum_of(destination.spans, [](const Span& span) { return span.length * span.count; });
  return run * destination.element_bytes < short_run_bytes &&
         distinct_bytes == destination.elements * destination.element_bytes;
}

int64_t execute_staged(const Operation& operation, std::vector<std::byte>& scratch,
                       bool copies_sources = false) {
  const size_t slot_bytes = operation.elements * widest_element(operation);
  scratch.resize(std::max(scratch.size(), operation.views.size() * slot_bytes));
  ElementRun run{.count = static_cast<size_t>(operation.elements), .operation = &operation};
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    const bool in_place = view.contiguous && (slot == 0 || !copies_sources);
    std::byte* dense = in_place ? view.host : &scratch[slot * slot_bytes];
    if (!in_place && view.access != Access::write) {
      gather(view, dense);
    }
    if (slot == 0) {
      run.destination = dense;
    } else {
      run.sources[slot - 1] = dense;
    }
  }
  const int64_t overflow = operation.element_function(run);
  if (!operation.views[0].contiguous) {
    scatter(operation.views[0], run.destination);
  }
  return overflow;
}

/// As a few masked repeats are, which would take longer to plan than to run. Fills `rows` if so.
bool are_few_rows(const Operation& operation, JointPiece::Axis& rows) {
  constexpr int64_t kFewRows = 8;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    const Strided& piece = view.pieces[0];
    if (view.pieces.size() != 1 || piece.offset != 0 || piece.count[0] > kFewRows ||
        (piece.rank != 1 && (piece.rank != 2 || piece.stride[1] != view.element_bytes))) {
      return false;
    }
    rows.count = piece.count[0];
    rows.stride[slot] = piece.stride[0];
  }
  return true;
}

/// As lanes are. Such rows share sets in the host's cache, and go slower in one loop than singly.
bool are_pages_apart(const JointPiece& rows) {
  constexpr int64_t kPageBytes = 4096;
  return rows.rank != 0 && rows.axes[rows.rank - 1].stride[0] >= kPageBytes;
}

int64_t execute_in_order(const Operation& operation) {
  const std::span<const View> views = operation.all_views();
  ElementRun run{.operation = &operation};
  int64_t first_overflow = kNoOverflow;
  int64_t done = 0;
  for (size_t index = 0; index < views[0].pieces.size(); ++index) {
    JointPiece piece = joint_piece(views, index);
    const int64_t count = take_run(piece, element_sizes(views));
    const JointPiece::Axis rows =
        are_pages_apart(piece) ? JointPiece::Axis{1, {}} : take_rows(piece);
    run.count = count;
    run.rows = &rows;
    for_each_offset(piece, [&](const PerView& offset) {
      run.destination = views[0].host + offset[0];
      for (size_t slot = 1; slot < views.size(); ++slot) {
        run.sources[slot - 1] = views[slot].host + offset[slot];
      }
      if (const int64_t overflow = operation.element_function(run);
          overflow != kNoOverflow && first_overflow == kNoOverflow) {
        first_overflow = done + overflow;
      }
      done += rows.count * count;
    });
  }
  return first_overflow;
}

}  // namespace

ElementFunction find_element_function(const Operation& operation) {
  const InstructionInfo& row = info(operation.opcode);
  if (!contains(row.types, operation.type) || operation.source_type == DType::f64) {
    return nullptr;
  }
  if (operation.rounding == Rounding::even || !is_float(operation.type) ||
      row.has(Trait::converts)) {
    return family_of(operation.opcode).find_function(operation);
  }
  if (operation.operands.has(Field::clamp)) {
    return nullptr;
  }
  const ElementFunction direct = find_directed(operation);
  return direct != nullptr ? direct : find_wide(operation);
}

void resolve_tensor_pieces(Resolver& resolver, Operation& operation) {
  const int64_t swap = resolver.setting(operation, Field::swap, 0, 0, 2);
  std::array<TensorLayout, kMostJointViews> layouts;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    TensorLayout& layout = layouts[slot];
    layout.lane_axis = slot == 0 || swap == 0 ? 1 : swap == 1 ? 0 : 3;
    Dimensions own_shape = operation.shape;
    std::swap(own_shape[1], own_shape[layout.lane_axis]);
    layout.strides = read_strides(resolver, operation, slot, own_shape);
    std::swap(layout.strides[1], layout.strides[layout.lane_axis]);
  }
  append_tensor_pieces(operation.all_views(), resolver.chip(), operation.shape, layouts);
}

void resolve_elementwise(Resolver& resolver, Operation& operation) {
  operation.element_function = find_element_function(operation);
  if (operation.element_function == nullptr) {
    resolver.unsupported(fmt::format(
        "npusim lacks {} from {} to {} with rounding '{}'", info(operation.opcode).mnemonic,
        name_of(operation.source_type), name_of(operation.type), name_of(operation.rounding)));
  }
  if (operation.operands.has(Field::activation) && resolver.chip().estimates_activations) {
    estimate_activation(resolver, operation);
  }
  resolver.setting(operation, Field::exponent, 0, -64, 64);
  operation.overlap = Overlap::in_order;
  switch (operation.form) {
    case Form::block: resolve_block(resolver, operation); break;
    case Form::flat: resolve_flat(resolver, operation); break;
    case Form::tensor: resolve_tensor(resolver, operation); break;
  }
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    View& view = operation.views[slot];
    view.clobbers = resolver.setting(operation, Field::scratch, 0, 0, 1) != 0;
    const bool has_own_strides = ((operation.strided >> slot) & 1) != 0;
    resolver.require_alignment(view, has_own_strides
                                         ? view.element_bytes
                                         : resolver.chip().memories[view.memory].operand_alignment);
    resolver.seal(view, true);
  }
}

int64_t run_elementwise(const Operation& operation, OperationContext& context) {
  ElementRun run{operation.views[0].host, {}, static_cast<size_t>(operation.elements), &operation};
  bool contiguous = operation.views[0].contiguous;
  for (size_t slot = 1; slot < operation.views.size(); ++slot) {
    run.sources[slot - 1] = operation.views[slot].host;
    contiguous = contiguous && operation.views[slot].contiguous;
  }
  // The host's vectors are shorter than the chip's, and wider results would overtake the source
  // sooner.
  if (operation.order == Order::sources_first &&
      (!contiguous || size_of(operation.source_type) < size_of(operation.type))) {
    return execute_staged(operation, context.scratch, /*copies_sources=*/true);
  }
  if (contiguous) {
    return operation.element_function(run);
  }
  if (JointPiece::Axis rows{}; are_few_rows(operation, rows)) {
    run.count /= rows.count;
    run.rows = &rows;
    return operation.element_function(run);
  }
  return operation.order == Order::any && is_worth_staging(operation)
             ? execute_staged(operation, context.scratch)
             : execute_in_order(operation);
}

}  // namespace npusim
