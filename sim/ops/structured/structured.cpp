#include "sim/ops/structured/structured.h"

#include <fmt/format.h>

#include "sim/ops/structured/rows.h"

namespace npusim {
namespace {

using namespace structured;

const Row* block_row(Opcode opcode) {
  using enum Opcode;
  if (opcode >= vcmp_eq && opcode <= vcmps_ge) {
    return &kCompare;
  }
  switch (opcode) {
    case vsel:
    case vsels: return &kSelect;
    case vmove_mask: return &kMoveMask;
    case vcadd:
    case vcmax:
    case vcmin:
    case vcgadd:
    case vcgmax:
    case vcgmin:
    case vcpadd: return &kReduceLanes;
    case vreduce: return &kPackLanes;
    case vgather: return &kGather;
    case vbcb: return &kBroadcastBlocks;
    case vtranspose:
    case vtranspose2d: return &kTransposeMatrix;
    case vnchwconv: return &kTransposeBlocks;
    case vconcat:
    case vextract: return &kProposalPart;
    case vrpsort16: return &kSortProposals;
    case vsort32: return &kSortScores;
    case vmrgsort4:
    case vmrgsort: return &kMerge;
    default: return nullptr;
  }
}

const Row* flat_row(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case vcadd:
    case vcmax:
    case vcmin: return &kReduceAll;
    case vcgadd:
    case vcgmax:
    case vcgmin: return &kReduceVectors;
    case vcollect: return &kCollect;
    case vcount:
    case vfind_first:
    case vfind_last: return &kSearch;
    case vtranspose2d: return &kTransposeMatrix;
    case vpool_sum:
    case vpool_max:
    case vpool_min: return &kPool;
    case atomic_add:
    case atomic_adds: return &kAtomicAdd;
    default: return nullptr;
  }
}

const Row* tensor_row(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case vcmp_select: return &kCompareSelect;
    case vsequence: return &kSequence;
    case vcopy_lanes: return &kCopyLanes;
    case vtranspose_lanes: return &kTransposeLanes;
    case vbroadcast_lanes: return &kBroadcastLanes;
    case vpool_sum:
    case vpool_max:
    case vpool_min: return &kPool;
    case gather_rows: return &kGatherRows;
    case scatter_rows: return &kScatterRows;
    default: return nullptr;
  }
}

const Row* find_row(const Operation& operation) {
  switch (operation.form) {
    case Form::block: return block_row(operation.opcode);
    case Form::flat: return flat_row(operation.opcode);
    default: return tensor_row(operation.opcode);
  }
}

}  // namespace

void resolve_structured(Resolver& resolver, Operation& operation) {
  const InstructionInfo& row_info = info(operation.opcode);
  const Row* row = find_row(operation);
  if (row == nullptr) {
    resolver.unsupported(
        fmt::format("npusim has no {} form of {}", name_of(operation.form), row_info.mnemonic));
  }
  // No row has more views than operands, and references to them must last.
  operation.views.reserve(row_info.operands.size());
  Setup setup(resolver, operation);
  row->resolve(setup);
}

bool can_reuse_structured(const Operation& operation) {
  return !find_row(operation)->resolves_each_time;
}

int64_t execute_structured(const Operation& operation) {
  Arrays arrays(operation);
  const int64_t overflow = find_row(operation)->run(arrays);
  arrays.commit();
  return overflow;
}

void spread_undefined_structured(const Operation& operation,
                                 std::span<std::vector<std::byte>> undefined) {
  Arrays arrays(operation, undefined);
  find_row(operation)->run(arrays);
}

}  // namespace npusim
