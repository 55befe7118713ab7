#pragma once

// The instruction table. A row is
//   ROW(name, mnemonic, operands, family, data types, cost class, summary)
// with one letter for each operand:
//   d  destination register       v  value of the data type       w  value of the source type
//   i  64-bit integer or address  l  label                        b  buffer
//   n  name, such as a pipe's     t  quoted text                  *  the last letter, 0 or more
//   times
// and capitals for the addresses of memory operands, destination first:
//   W  written    M  read and written    R  read    S  read, of the source type

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "isa/scalar_table.h"
#include "isa/types.h"
#include "isa/vector_table.h"

namespace npusim {

#define NPUSIM_ALL_ROWS(ROW)   \
  NPUSIM_ARITHMETIC_ROWS(ROW)  \
  NPUSIM_CONTROL_ROWS(ROW)     \
  NPUSIM_SYNC_ROWS(ROW)        \
  NPUSIM_ELEMENTWISE_ROWS(ROW) \
  NPUSIM_TRANSFER_ROWS(ROW)    \
  NPUSIM_STRUCTURED_ROWS(ROW)

#define NPUSIM_NAME(name, ...) name,
enum class Opcode : uint16_t { NPUSIM_ALL_ROWS(NPUSIM_NAME) };
/// A named setting of a vector or DMA instruction, written `name=value` or `name=(a, b)`.
enum class Field : uint8_t { NPUSIM_FIELDS(NPUSIM_NAME) };
#undef NPUSIM_NAME

/// Decides the pipe, and which part of the simulator runs the instruction.
enum class Family : uint8_t { arithmetic, control, sync, elementwise, transfer, structured };

/// How a vector or DMA instruction addresses its operands.
enum class Form : uint8_t { block, flat, tensor };

enum class CostClass : uint8_t {
  none,
  alu,
  multiply,
  divide,
  library,
  convert,
  branch,
  load,
  store,
  sync,
  transfer,
  vector_unary,
  vector_binary,
  vector_ternary,
  vector_convert,
  vector_divide,
  vector_transcendental,
  vector_reduce,
  vector_reduce_block,
  vector_shuffle,
  vector_gather,
  vector_sort,
};

constexpr TypeSet kUntyped = 0;
constexpr TypeSet kIntegers = 0xff;
constexpr TypeSet kVectorFloats =
    type_bit(DType::f16) | type_bit(DType::bf16) | type_bit(DType::f32);
constexpr TypeSet kFloats = kVectorFloats | type_bit(DType::f64);
constexpr TypeSet kVectorTypes = kIntegers | kVectorFloats;
constexpr TypeSet kAnyType = kIntegers | kFloats;

struct InstructionInfo {
  Opcode opcode;
  std::string_view mnemonic;
  std::string_view operands;
  Family family;
  TypeSet types;
  CostClass cost;
  std::string_view summary;

  /// Whether it is a vector or DMA instruction, with an addressing form and settings.
  [[nodiscard]] constexpr bool is_operation() const { return family >= Family::elementwise; }
  [[nodiscard]] constexpr bool has_source_type() const {
    return operands.find_first_of("wS") != std::string_view::npos;
  }
};

constexpr bool is_memory_operand(char letter) { return letter >= 'A' && letter <= 'Z'; }

struct FieldInfo {
  Field field;
  std::string_view name;
  int most_values;
  std::string_view summary;
};

#define NPUSIM_ROW(name, mnemonic, operands, family, types, cost, summary) \
  InstructionInfo{Opcode::name, mnemonic,        operands, Family::family, \
                  types,        CostClass::cost, summary},
inline constexpr std::array kInstructions{NPUSIM_ALL_ROWS(NPUSIM_ROW)};
#undef NPUSIM_ROW

#define NPUSIM_FIELD(name, most_values, summary) \
  FieldInfo{Field::name, #name, most_values, summary},
inline constexpr std::array kFields{NPUSIM_FIELDS(NPUSIM_FIELD)};
#undef NPUSIM_FIELD

constexpr const InstructionInfo& info(Opcode opcode) {
  return kInstructions[static_cast<size_t>(opcode)];
}
constexpr const FieldInfo& info(Field field) { return kFields[static_cast<size_t>(field)]; }

/// Both throw InputError with the nearest valid name.
Opcode parse_opcode(std::string_view mnemonic);
Field parse_field(std::string_view name);

std::string_view name_of(Form form);

}  // namespace npusim
