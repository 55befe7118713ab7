#pragma once

// The two halves of each structured row. structured.cpp says which opcodes use which.

#include "sim/ops/structured/arrays.h"
#include "sim/ops/structured/setup.h"
#include "sim/ops/values/elementwise.h"

namespace npusim::structured {

struct Row {
  /// Adds the views: the destination, the sources in order, then any second destination.
  void (*resolve)(Setup& setup);
  /// Returns the first destination element that overflowed, or kNoOverflow.
  int64_t (*run)(Arrays& arrays);
  /// Whether its views depend on data, or are not one for each memory operand in order.
  bool resolves_each_time = false;
};

/// For a row whose views list the same elements in the same order.
int64_t run_move(Arrays& arrays);

/// An element-wise operation with the operands and settings of a structured one.
class ElementStep {
 public:
  ElementStep(const Operation& whole, Opcode opcode, DType type, DType source_type);
  int64_t operator()(std::byte* destination, const std::byte* a, const std::byte* b,
                     int64_t count) const {
    return function_({destination, {a, b}, static_cast<size_t>(count), &operation_});
  }

 private:
  Operation operation_;
  ElementFunction function_;
};

/// The unsigned type of this many bytes, as which marks are read.
constexpr DType marks_type(int bytes) {
  return bytes == 1 ? DType::u8 : bytes == 2 ? DType::u16 : bytes == 4 ? DType::u32 : DType::u64;
}
constexpr std::byte kMarked{0xff};

/// Marks all of each result if any byte of its `group` consecutive elements is marked.
void mark_groups(const std::byte* marks, int64_t groups, int64_t group_bytes, std::byte* results,
                 int64_t result_bytes);

// selection.cpp
extern const Row kCompare;
extern const Row kSelect;
extern const Row kMoveMask;
extern const Row kCompareSelect;
// compaction.cpp
extern const Row kPackLanes;
extern const Row kCollect;
extern const Row kSearch;
// reductions.cpp
extern const Row kReduceLanes;
extern const Row kReduceAll;
extern const Row kReduceVectors;
// moves.cpp
extern const Row kTransposeMatrix;
extern const Row kTransposeBlocks;
extern const Row kCopyLanes;
extern const Row kTransposeLanes;
extern const Row kBroadcastLanes;
extern const Row kBroadcastBlocks;
extern const Row kSequence;
// gathers.cpp
extern const Row kGather;
extern const Row kGatherRows;
extern const Row kScatterRows;
extern const Row kAtomicAdd;
// proposals.cpp
extern const Row kProposalPart;
extern const Row kSortProposals;
extern const Row kSortScores;
extern const Row kMerge;
// pooling.cpp
extern const Row kPool;

}  // namespace npusim::structured
