#pragma once

// Operations whose operands differ in shape: reductions, comparisons, transposes, gathers. A family
// is two functions, one over a Setup and one over Arrays.

#include "sim/ops/copies.h"
#include "sim/ops/family.h"
#include "sim/ops/structured/arrays.h"
#include "sim/ops/structured/setup.h"

namespace npusim::structured {

/// Returns the first destination element that overflowed, or kNoOverflow.
using ArrayFunction = int64_t (*)(Arrays& arrays);

/// Runs the function over marks in place of values. Returns what an UndefinedRule does.
bool spread_marks(ArrayFunction run, const Operation& operation, UndefinedRanges undefined);

template <ArrayFunction kRun>
int64_t run_by(const Operation& operation, OperationContext& /*context*/) {
  Arrays arrays(operation);
  const int64_t overflow = kRun(arrays);
  arrays.commit();
  return overflow;
}
template <ArrayFunction kRun>
bool spread_by(const Operation& operation, UndefinedRanges undefined) {
  return spread_marks(kRun, operation, undefined);
}

enum class Resolves : bool { once, each_time };

/// `kResolve` adds the views: the destination, the sources in order, then any second destination.
template <void (*kResolve)(Setup&), ArrayFunction kRun>
constexpr OperationFamily family(Resolves resolves = Resolves::once, CostModel cost = kVectorCost) {
  return {[](Resolver& resolver, Operation& operation) {
            Setup setup(resolver, operation);
            kResolve(setup);
          },
          run_by<kRun>, spread_by<kRun>, cost, resolves == Resolves::each_time};
}

/// For a row whose views list the same elements in the same order.
int64_t run_move(Arrays& arrays);

/// An element-wise operation with the operands and settings of a structured one.
class ElementStep {
 public:
  ElementStep(const Operation& whole, Opcode opcode, DType type, DType source_type,
              Rounding rounding = Rounding::even);
  int64_t operator()(std::byte* destination, const std::byte* a, const std::byte* b,
                     int64_t count) const {
    return function_({destination, {a, b}, static_cast<size_t>(count), &operation_});
  }

 private:
  Operation operation_;
  ElementFunction function_;
};

/// An integer of this type, from dense elements.
int64_t integer_at(DType type, const std::byte* elements, int64_t index);
/// Stores `value` times 2 to the power, rounded, as an integer of this type. It saturates or wraps.
void set_shifted(DType type, std::byte* elements, int64_t index, __int128 value, int64_t power,
                 Rounding rounding, bool saturates);

/// The unsigned type of this many bytes, as which marks are read.
constexpr DType marks_type(int bytes) {
  return bytes == 1 ? DType::u8 : bytes == 2 ? DType::u16 : bytes == 4 ? DType::u32 : DType::u64;
}
constexpr std::byte kMarked{0xff};

/// Marks all of each result if any byte of its `group` consecutive elements is marked.
void mark_groups(const std::byte* marks, int64_t groups, int64_t group_bytes, std::byte* results,
                 int64_t result_bytes);

}  // namespace npusim::structured
