#pragma once

// Resolves, checks and executes one core's vector and DMA instructions.

#include "sim/check/core_context.h"
#include "sim/core/prepared_operations.h"

namespace npusim {

class OperationUnit {
 public:
  OperationUnit(CoreContext& core, size_t operations)
      : core_(core), run_{core.chip, core.reporter}, prepared_(operations) {}

  /// Whether a helper core passes the instruction by.
  bool is_skipped(const DecodedInstruction& instruction, const uint64_t* registers);
  /// The unit that it will take, without resolving it.
  const Unit& unit_of(const DecodedInstruction& instruction, const uint64_t* registers);

  /// Valid until the next call.
  PreparedOperation& prepare(const DecodedInstruction& instruction, const uint64_t* registers);
  /// `issued` is the scalar pipe's clock when the instruction was issued.
  void execute(PreparedOperation& prepared, int64_t issued);
  /// Frees what it remembers, once the core has run its last block.
  void release() { prepared_.clear(); }

 private:
  /// Moves its views to their new addresses. False if that needs resolving afresh.
  bool move(PreparedOperation& prepared, const uint64_t* registers);
  bool rebind(PreparedOperation& prepared, size_t slot, uint64_t address);
  void update_cost(PreparedOperation& prepared);
  void record(const Accessor& accessor, const Operation& operation, const View& view);
  void resolve(PreparedOperation& prepared, const DecodedInstruction& instruction,
               const uint64_t* registers);
  void remember(PreparedOperation& prepared, const DecodedInstruction& instruction,
                const uint64_t* registers);
  void read_types(Operation& operation);
  void check_overlaps_and_cache(std::span<const View> views);
  /// For a run that times only. False if the operation is short enough to compute.
  bool leave_undefined(const PreparedOperation& prepared);
  void report_overflow(const Operation& operation, int64_t element);

  CoreContext& core_;
  OperationContext run_;
  PreparedOperations prepared_;
};

}  // namespace npusim
