#pragma once

// Bank conflicts of a block-form vector instruction, from its addresses and strides.

#include <array>
#include <cstdint>

#include "isa/chip.h"

namespace npusim {

struct Operation;

struct BankUse {
  /// Over all repeats.
  double cycles = 0;
  /// As in InstructionTiming.
  std::array<uint8_t, 2> operands{};
  int32_t offset = 0;
};

/// Each repeat takes `unit_cycles`, or longer if its blocks have to take turns at the banks.
BankUse bank_use(const Chip& chip, const Operation& operation, double unit_cycles);

}  // namespace npusim
