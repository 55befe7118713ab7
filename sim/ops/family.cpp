#include "sim/ops/family.h"

#include <array>

namespace npusim {

const OperationFamily& family_of(Opcode operation) {
#define NPUSIM_NONE(...) nullptr,
#define NPUSIM_FAMILY(name, mnemonic, operands, unit, family, ...) &families::family,
  static constexpr std::array<const OperationFamily*, kInstructions.size()> kFamilies{
      NPUSIM_SCALAR_ROWS(NPUSIM_NONE) NPUSIM_OPERATION_ROWS(NPUSIM_FAMILY)};
#undef NPUSIM_NONE
#undef NPUSIM_FAMILY
  return *kFamilies[static_cast<size_t>(operation)];
}

Cost operation_cost(const Chip& chip, const Operation& operation) {
  if (operation.views.empty() || operation.elements == 0) {
    // It does nothing, but still passes through its pipe.
    return {.cycles = 1, .startup_cycles = 1};
  }
  return family_of(operation.opcode).cost.of(chip, operation);
}

}  // namespace npusim
