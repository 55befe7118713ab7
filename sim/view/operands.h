#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/program.h"

namespace npusim {

/// An instruction whose operands are all registers: each immediate has a constant one.
struct DecodedOperands {
  const Instruction* instruction = nullptr;
  uint32_t index = 0;
  /// The operands, then each setting's values.
  std::vector<Register> registers{};
  /// Where each field's values start in `registers`, and how many it has.
  std::array<uint8_t, kFields.size()> first{};
  std::array<uint8_t, kFields.size()> count{};
};

/// Reads the current values of an instruction's operands.
class Operands {
 public:
  Operands() = default;
  Operands(const DecodedOperands& decoded, const uint64_t* registers)
      : decoded_(&decoded), registers_(registers) {}

  [[nodiscard]] const Instruction& instruction() const { return *decoded_->instruction; }
  [[nodiscard]] uint32_t index() const { return decoded_->index; }

  /// The register bits of the operand at this position in the row.
  [[nodiscard]] uint64_t operator[](size_t position) const {
    return registers_[decoded_->registers[position]];
  }
  [[nodiscard]] size_t count(Field field) const {
    return decoded_->count[static_cast<size_t>(field)];
  }
  [[nodiscard]] bool has(Field field) const { return count(field) != 0; }
  [[nodiscard]] int64_t get(Field field, int64_t fallback, size_t item = 0) const {
    return item < count(field)
               ? static_cast<int64_t>((*this)[decoded_->first[static_cast<size_t>(field)] + item])
               : fallback;
  }
  /// Block form: whether the size is a number of elements, and not repeats under a mask.
  [[nodiscard]] bool is_counted() const { return has(Field::total) || get(Field::counter, 0) != 0; }

 private:
  const DecodedOperands* decoded_ = nullptr;
  const uint64_t* registers_ = nullptr;
};

}  // namespace npusim
