// Elements that move by their indices: tables, and sorts.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "isa/lists.h"
#include "isa/numbers.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/masks.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

constexpr size_t kIndicesView = 2;

uint64_t index_at(const Operation& operation, const std::byte* indices, int64_t position) {
  return integer_at(marks_type(size_of(operation.source_type)), indices, position);
}

/// The elements that an index chooses among.
int64_t choices(const Operation& operation) {
  return operation.opcode == Opcode::vplace ? operation.shape[3]
                                            : operation.operands.get(Field::rows, 1);
}

/// An index that is undefined, as in padding, only makes its result so.
void check_indices(Setup& setup) {
  const Operation& operation = setup.operation;
  View& view = setup.operation.views[kIndicesView];
  if (operation.opcode == Opcode::vplace) {
    require_defined(setup.resolver.reporter(), view);
  }
  setup.lay_poison();
  Arrays arrays(operation);
  const std::byte* const indices = arrays.values(kIndicesView);
  const std::vector<std::byte> marks = undefined_bits(setup.resolver.reporter(), view);
  for (int64_t i = 0; i < view.elements; ++i) {
    if (index_at(operation, indices, i) >= static_cast<uint64_t>(choices(operation)) &&
        (marks.empty() || index_at(operation, marks.data(), i) == 0)) {
      setup.resolver.out_of_range(fmt::format("index {} is {}, but there are only {} elements", i,
                                              index_at(operation, indices, i), choices(operation)));
    }
  }
}

void resolve_lookup(Setup& setup) {
  Operation& operation = setup.operation;
  operation.overlap = Overlap::in_place;
  const int index_bytes = size_of(operation.source_type);
  const int64_t rows = setup.setting(Field::rows, 1, 1, kMostElements);
  if (!(operation.form == Form::flat ? setup.flat_count() : setup.tensor_shape())) {
    return;
  }
  if (operation.form == Form::flat) {
    setup.dense(0, Access::write, operation.elements);
    setup.dense(1, Access::read, rows);
    setup.seal(setup.add(2, Access::read, index_bytes), operation.elements);
  } else {
    const bool places = operation.opcode == Opcode::vplace;
    const auto [n, c, h, w] = operation.shape;
    setup.set_elements({n, c, h, std::max(w, rows)});
    setup.tensor(0, places ? Access::modify : Access::write, operation.shape);
    setup.tensor(1, Access::read, {1, c, 1, rows});
    setup.tensor(2, Access::read, {n, c, h, places ? rows : w}, index_bytes);
    setup.resolver.require_same_lane(operation);
  }
  check_indices(setup);
}

int64_t run_lookup(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const bool places = operation.opcode == Opcode::vplace;
  const auto [n, c, h, w] =
      operation.form == Form::flat ? Dimensions{1, 1, 1, operation.elements} : operation.shape;
  const int64_t rows = operation.operands.get(Field::rows, 1);
  const int64_t each = places ? rows : w;
  const std::byte* const indices = arrays.values(kIndicesView);
  const std::byte* const marks = arrays.tracing() ? arrays.read(kIndicesView) : nullptr;
  const std::byte* const table = arrays.read(1);
  std::byte* const results = arrays.write(0);
  if (places) {
    std::memmove(results, arrays.read(0), operation.views[0].elements * arrays.size);
  }
  visit_word(arrays.size, [&, lines = n * c * h, c = c, h = h, w = w]<class T>(T) {
    for (int64_t line = 0; line < lines; ++line) {
      const int64_t first = line / h % c * rows;
      for (int64_t i = 0; i < each; ++i) {
        const uint64_t index = index_at(operation, indices, line * each + i);
        if (places) {
          set_word(results, line * w + index, word_at<T>(table, first + i));
        } else if (index >= static_cast<uint64_t>(rows) ||
                   (marks != nullptr && index_at(operation, marks, line * w + i) != 0)) {
          set_word(results, line * w + i, static_cast<T>(~uint64_t{0}));
        } else {
          set_word(results, line * w + i, word_at<T>(table, first + index));
        }
      }
    }
  });
  return kNoOverflow;
}

void resolve_sort_values(Setup& setup) {
  Operation& operation = setup.operation;
  operation.overlap = Overlap::any;
  const int64_t length = setup.setting(Field::rows, 1, 1, kMostElements);
  const int64_t kept = setup.setting(Field::count, 1, 1, length);
  operation.elements = length;
  operation.repeats = 1;
  setup.seal(setup.add_anywhere(0, Access::write, setup.size), kept);
  View& source = setup.add_anywhere(1, Access::read, setup.size);
  setup.resolver.require_route(operation);
  setup.seal(source, length);
  require_defined(setup.resolver.reporter(), source);
  if (operation.operands[2] != 0) {
    setup.seal(setup.add_anywhere(2, Access::write, sizeof(uint32_t)), kept);
    if (operation.operands[3] != 0) {
      setup.seal(setup.add_anywhere(3, Access::read, sizeof(uint32_t)), length);
    }
  }
}

int64_t run_sort_values(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const bool descends =
      operation.operands.get(Field::relation, 0) == static_cast<int>(Relation::gt);
  const std::byte* const values = arrays.values(1);
  // NaNs come first, and the position breaks ties.
  std::vector<std::pair<int64_t, uint32_t>> keys(operation.elements);
  visit_type(operation.type, [&](auto type) {
    for (int64_t i = 0; i < std::ssize(keys); ++i) {
      const auto value = static_cast<double>(widen(word_at<StorageOf<type()>>(values, i)));
      const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
      const int64_t sign = (value < 0) != descends ? -1 : 0;
      keys[i] = {std::isnan(value) ? INT64_MIN : (magnitude ^ sign) - sign, i};
    }
  });
  constexpr int64_t kFewOf = 16;
  const int64_t kept = operation.views[0].elements;
  kept* kFewOf < operation.elements ? std::ranges::partial_sort(keys, keys.begin() + kept)
                                    : std::ranges::sort(keys);
  const auto order =
      mapped(std::span(keys).first(kept), [](const auto& key) { return key.second; });
  const auto permute = [&](size_t to, size_t from) {
    const int size = operation.views[to].element_bytes;
    const std::byte* const source = arrays.read(from);
    std::byte* destination = arrays.write(to);
    for (const int64_t position : order) {
      destination = std::copy_n(source + position * size, size, destination);
    }
  };
  permute(0, 1);
  if (operation.views.size() == 4) {
    permute(2, 3);
  } else if (operation.views.size() == 3 && !arrays.tracing()) {
    std::memcpy(arrays.write(2), order.data(), order.size() * sizeof(uint32_t));
  }
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kLookUp = family<resolve_lookup, run_lookup>(Resolves::each_time);
const OperationFamily families::kSortValues =
    family<resolve_sort_values, run_sort_values>(Resolves::each_time, kTransferCost);

}  // namespace npusim
