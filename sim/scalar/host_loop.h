#pragma once

// Runs a loop that is compiled for the host, and does for it what need not be done on each trip.
// It counts the cycles, tests a strided access's window once for many trips, and marks it after.

#include <optional>
#include <span>
#include <vector>

#include "sim/scalar/scalar_unit.h"
#include "sim/scalar/strides.h"

namespace npusim {

struct LoopExit {
  /// The first that it did not run.
  uint32_t instruction;
  /// If not, that needs care, or the fuel is spent.
  bool goes_on;
};

class HostLoop {
 public:
  /// Readies the steps for the compiler, for what this core has met so far. It numbers their
  /// instructions, registers and windows from 0, so that loops that are alike get equal steps.
  HostLoop(const Program& program, const DecodedProgram& decoded, const ScalarUnit& scalar,
           std::span<LoopStep> steps, const Strides& strides);

  /// Does what the interpreter would from that instruction on, with fuel that is not negative, but
  /// leaves registers that nothing reads again with any value. Does nothing if a window or a taint
  /// is not as the code needs it.
  std::optional<LoopExit> run(uint32_t entry, uint64_t* registers, Machine& machine) const;

  LoopCode* code = nullptr;

 private:
  /// A word of the code's frame.
  struct Slot {
    Register reg;
    /// Its bit in LoopStep::suspects, or 0 if the code takes it to be clean.
    uint64_t suspect = 0;
  };
  struct Branch {
    uint32_t instruction;
    uint32_t target;
    uint32_t counter_slot;
    int64_t cycles;
  };
  struct Site {
    uint32_t instruction;
    uint32_t window;
    int element_bytes;
    WindowHistory history;
    std::optional<StridedAddress> hoisted{};
  };

  void add_sites(const Program& program, const ScalarMemory& memory, std::span<LoopStep> steps,
                 const Strides& strides);
  uint32_t slot_of(Register reg, std::span<const uint8_t> suspects);

  uint32_t first_instruction_ = UINT32_MAX;
  int64_t shortest_trip_;
  std::vector<Slot> slots_;
  std::vector<Branch> branches_;
  std::vector<Site> sites_;
};

}  // namespace npusim
