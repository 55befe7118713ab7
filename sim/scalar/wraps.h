#pragma once

// Finds 32-bit arithmetic that wraps and then decides an address. Only the instructions whose
// results can reach an address test for it. From a wrap on, the core takes the careful path and
// keeps true values beside the registers, until none of those can reach an address any more.

#include <map>
#include <optional>
#include <utility>

#include "sim/scalar/scalar_unit.h"

namespace npusim {

AddressFlow find_address_flow(const Program& program);

class WrapTracker {
 public:
  WrapTracker(CoreContext& core, const DecodedProgram& decoded, ScalarUnit& scalar)
      : core_(core), decoded_(decoded), scalar_(scalar) {}

  /// While it is, the core must take the careful path.
  [[nodiscard]] bool is_active() const { return !wraps_.empty(); }
  /// Whether step() must see every instruction on that path, or only those with `checks_wrap`.
  [[nodiscard]] bool has_wraps() const { return is_active() || !stored_.empty(); }
  /// Call before the current instruction runs.
  void step();
  void clear() {
    wraps_.clear();
    stored_.clear();
  }

 private:
  struct Wrap {
    /// What the register would hold.
    int64_t exact = 0;
    /// The instruction that wrapped first, with its true result and what it gave.
    uint32_t instruction = 0;
    int64_t first_exact = 0;
    int64_t first_result = 0;
  };
  struct Stored {
    Wrap wrap;
    uint32_t low_bits = 0;
  };

  [[nodiscard]] uint64_t value_of(const Operand& operand) const;
  [[nodiscard]] const Wrap* wrap_of(const Operand& operand) const;
  [[nodiscard]] std::optional<Wrap> follow(const Instruction& instruction) const;
  [[nodiscard]] std::optional<Wrap> load(const Instruction& instruction) const;
  void store(const Instruction& instruction);
  [[nodiscard]] bool is_use(const Instruction& instruction, size_t position) const;
  void drop_dead();
  void report(const Wrap& wrap);

  CoreContext& core_;
  const DecodedProgram& decoded_;
  ScalarUnit& scalar_;
  std::map<Register, Wrap> wraps_;
  /// By address.
  std::map<uint64_t, Stored> stored_;
  /// By register and instruction.
  std::map<std::pair<Register, uint32_t>, bool> is_live_;
};

}  // namespace npusim
