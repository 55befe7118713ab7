// Sums and extremes of groups of consecutive elements, each by a tree of adjacent pairs.

#include <cstring>

#include "isa/numbers.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/pairs.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

Reduction reduction_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::vcmax:
    case Opcode::vcgmax: return Reduction::largest;
    case Opcode::vcmin:
    case Opcode::vcgmin: return Reduction::smallest;
    default: return Reduction::sum;
  }
}

/// The numbers are those of the `index` setting.
enum class Position : uint8_t { omitted, second, first, alone };

Position position_of(const Operation& operation) {
  const bool has_one = operation.opcode == Opcode::vcmax || operation.opcode == Opcode::vcmin;
  return static_cast<Position>(has_one ? operation.operands.get(Field::index, 1) : 0);
}

int result_bytes(const Operation& operation) {
  const Position position = position_of(operation);
  return size_of(operation.type) *
         (position == Position::second || position == Position::first ? 2 : 1);
}

bool is_whole(const Operation& operation) { return operation.operands.get(Field::whole, 0) != 0; }

/// The lanes that make one result, unless all repeats do.
int64_t group_size(const Operation& operation) {
  switch (operation.opcode) {
    case Opcode::vcpadd: return 2;
    case Opcode::vcgadd:
    case Opcode::vcgmax:
    case Opcode::vcgmin: return operation.lanes / kBlocksPerRepeat;
    default: return operation.lanes;
  }
}

struct Results {
  const std::byte* elements;
  int64_t overflow = kNoOverflow;
};

/// The level above so many trees of leaves, or null if they need single levels.
const std::byte* fold_quickly(Arrays& arrays, const Leaves& leaves, int64_t trees) {
  const Operation& operation = arrays.operation;
  std::byte* const level = arrays.scratch(trees * arrays.size);
  return fold_trees(reduction_of(operation.opcode), operation.type, leaves, trees, level) ? level
                                                                                          : nullptr;
}

/// `size` is a power of two, or there is one group; then an odd element moves up a level as it is.
/// `room`, if not null, holds half the elements.
Results fold(Arrays& arrays, const std::byte* elements, int64_t groups, int64_t size,
             std::byte* room = nullptr) {
  for (; size % kTreeLeaves == 0; size /= kTreeLeaves) {
    const std::byte* const level = fold_quickly(
        arrays, {elements, static_cast<size_t>(groups * size)}, groups * size / kTreeLeaves);
    if (level == nullptr) {
      break;
    }
    elements = level;
  }
  const Operation& operation = arrays.operation;
  const Reduction reduction = reduction_of(operation.opcode);
  const ElementFunction pair_up = find_pair_function(reduction, operation.type);
  // An extreme is one of the elements, so it does not saturate.
  static const Operation kPlain{};
  const Operation* const rules = reduction == Reduction::sum ? &operation : &kPlain;
  std::byte* const level =
      room != nullptr ? room : arrays.scratch(groups * ((size + 1) / 2) * arrays.size);
  Results results{elements};
  for (; size > 1; size = (size + 1) / 2) {
    const int64_t pairs = groups * (size / 2);
    const int64_t pair = pair_up({level, {results.elements}, static_cast<size_t>(pairs), rules});
    if (size % 2 != 0) {
      std::memcpy(level + pairs * arrays.size, results.elements + 2 * pairs * arrays.size,
                  arrays.size);
    }
    if (pair != kNoOverflow &&
        (results.overflow == kNoOverflow || pair / (size / 2) < results.overflow)) {
      results.overflow = pair / (size / 2);
    }
    results.elements = level;
  }
  return results;
}

/// One result of result_bytes() for each group. No element before `first_enabled` counts.
Results reduce(Arrays& arrays, const std::byte* elements, int64_t groups, int64_t size,
               uint32_t first_enabled = 0) {
  const Operation& operation = arrays.operation;
  const int bytes = result_bytes(operation);
  if (arrays.tracing()) {
    std::byte* const marks = arrays.scratch(groups * bytes);
    mark_groups(elements, groups, size * arrays.size, marks, bytes);
    return {marks};
  }
  const Results values = fold(arrays, elements, groups, size);
  if (position_of(operation) == Position::omitted) {
    return values;
  }
  std::byte* const results = arrays.scratch(groups * bytes);
  auto* const positions = reinterpret_cast<uint32_t*>(arrays.scratch(groups * 4));
  find_positions(operation.type, elements, groups, size, values.elements, positions);
  const int value_slot = position_of(operation) == Position::first ? 1 : 0;
  visit_word(arrays.size, [&]<class T>(T) {
    for (int64_t i = 0; i < groups; ++i) {
      const auto position = static_cast<T>(std::max(positions[i], first_enabled));
      if (bytes == sizeof(T)) {
        set_word(results, i, position);
      } else {
        set_word(results, 2 * i + value_slot, word_at<T>(values.elements, i));
        set_word(results, 2 * i + 1 - value_slot, position);
      }
    }
  });
  return {results};
}

void resolve_reduce_lanes(Setup& setup) {
  Operation& operation = setup.operation;
  const bool whole = setup.setting(Field::whole, 0, 0, 1) != 0;
  if (!setup.masked_repeats(whole ? setup.chip.limits.whole_repeats : setup.chip.limits.repeats)) {
    return;
  }
  const int bytes = result_bytes(operation);
  if (whole) {
    setup.seal(setup.add_register(0, Access::write, bytes, bytes), 1);
  } else {
    // A group with no enabled lane has no result.
    const Operation results = group_lanes(operation, group_size(operation));
    const int64_t packed = int64_t{results.lanes} * bytes;
    View& view = setup.add(0, Access::write, bytes, std::min(packed, setup.chip.block_bytes));
    add_packed_pieces(view, results,
                      setup.stride(Field::rep, 1, setup.chip.limits.reduction_stride, 0));
    setup.resolver.seal(view);
  }
  setup.lanes(1, Access::read, setup.chip.limits.reduction_stride,
              setup.chip.limits.reduction_stride);
}

/// What a disabled lane counts as.
uint64_t neutral_element(const Arrays& arrays) {
  const Reduction reduction = reduction_of(arrays.operation.opcode);
  if (arrays.tracing() || reduction == Reduction::sum) {
    return 0;
  }
  return from_double(arrays.operation.type, reduction == Reduction::largest ? -HUGE_VAL : HUGE_VAL);
}

/// One result for each `size` slots. Where it can, it masks the lanes as it reads them.
Results reduce_slots(Arrays& arrays, int64_t groups, int64_t size) {
  const Operation& operation = arrays.operation;
  if (!is_unmasked(operation) && arrays.lies_as_slots(1) && !operation.operands.is_counted() &&
      (operation.lanes == 64 || operation.lanes == 128) && size % kTreeLeaves == 0 &&
      position_of(operation) == Position::omitted) {
    const View& source = operation.views[1];
    const unsigned __int128 later = operation.mask[operation.lanes / 128];
    const Leaves leaves{source.host, static_cast<size_t>(source.high / arrays.size),
                        later << 64 | operation.mask[0]};
    if (const std::byte* level = fold_quickly(arrays, leaves, groups * size / kTreeLeaves)) {
      return fold(arrays, level, groups, size / kTreeLeaves);
    }
  }
  return reduce(arrays, arrays.read_slots(1, neutral_element(arrays)), groups, size,
                first_enabled_lane(operation));
}

int64_t run_reduce_lanes(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const int64_t size = is_whole(operation) ? slot_count(operation) : group_size(operation);
  const int64_t groups = slot_count(operation) / size;
  if (size == 2 && position_of(operation) == Position::omitted && is_unmasked(operation) &&
      !arrays.tracing()) {
    return fold(arrays, arrays.read(1), groups, size, arrays.write(0)).overflow;
  }
  const Results results = reduce_slots(arrays, groups, size);
  const View& destination = operation.views[0];
  if (destination.elements == groups) {
    std::memcpy(arrays.write(0), results.elements,
                destination.elements * destination.element_bytes);
  } else {
    arrays.write_slots(0, group_lanes(operation, size), 1, results.elements);
  }
  return results.overflow;
}

/// Flat form: whether there is one result, and not one for each vector.
bool reduces_all(const Operation& operation) { return info(operation.opcode).takes(Field::whole); }

void resolve_reduce(Setup& setup) {
  Operation& operation = setup.operation;
  setup.setting(Field::index, 1, 0, 3);
  operation.overlap =
      operation.form == Form::flat && reduces_all(operation) ? Overlap::any : Overlap::in_order;
  if (operation.form == Form::block) {
    return resolve_reduce_lanes(setup);
  }
  if (!setup.flat_count(reduces_all(operation) ? 1 : 0)) {
    return;
  }
  if (reduces_all(operation)) {
    setup.seal(setup.add_register(0, Access::write, result_bytes(operation)), 1);
  } else {
    operation.lanes = static_cast<int>(setup.chip.vector_bytes / setup.size);
    if (!std::has_single_bit(static_cast<unsigned>(operation.lanes)) ||
        operation.elements % operation.lanes != 0) {
      setup.resolver.out_of_range("the count must be whole vectors, each a power of two elements");
    }
    setup.dense(0, Access::write, operation.elements);
  }
  setup.dense(1, Access::read, operation.elements);
}

int64_t run_reduce(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.form == Form::block) {
    return run_reduce_lanes(arrays);
  }
  const int64_t size = reduces_all(operation) ? operation.elements : operation.lanes;
  const int64_t groups = operation.elements / size;
  const int bytes = result_bytes(operation);
  const Results results = reduce(arrays, arrays.read(1), groups, size);
  std::byte* const destination = arrays.write(0);
  std::memset(destination, 0, operation.views[0].elements * bytes);
  visit_word(bytes, [&]<class T>(T) {
    for (int64_t i = 0; i < groups; ++i) {
      set_word(destination, i * size, word_at<T>(results.elements, i));
    }
  });
  return results.overflow == kNoOverflow ? kNoOverflow : results.overflow * size;
}

}  // namespace

const OperationFamily families::kReduce = family<resolve_reduce, run_reduce>();

}  // namespace npusim
