#pragma once

// The instruction table. A row of the scalar unit is
//   ROW(name, mnemonic, operands, family, data types, cost class, traits, summary)
// and an *operation*, which runs on another unit, is
//   ROW(name, mnemonic, operands, unit, family, data types, cost class, forms, settings, traits,
//       summary)
// whose family is an OperationFamily in sim/ops. There is one letter for each operand:
//   d  destination register       v  value of the data type       w  value of the source type
//   i  64-bit integer or address  l  label                        b  buffer
//   n  name, such as a pipe's     t  quoted text                  *  the last letter, 0 or more
//   times
// and capitals for the addresses of memory operands, destination first:
//   W  written    M  read and written    R  read    S  read, of the source type

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/enum_set.h"
#include "isa/matrix_table.h"
#include "isa/scalar_table.h"
#include "isa/types.h"
#include "isa/vector_table.h"

namespace npusim {

#define NPUSIM_SCALAR_ROWS(ROW) \
  NPUSIM_ARITHMETIC_ROWS(ROW)   \
  NPUSIM_CONTROL_ROWS(ROW)      \
  NPUSIM_SYNC_ROWS(ROW)
#define NPUSIM_OPERATION_ROWS(ROW) \
  NPUSIM_ELEMENTWISE_ROWS(ROW)     \
  NPUSIM_TRANSFER_ROWS(ROW)        \
  NPUSIM_STRUCTURED_ROWS(ROW)      \
  NPUSIM_MATRIX_ROWS(ROW)
#define NPUSIM_FIELDS(FIELD) NPUSIM_VECTOR_FIELDS(FIELD) NPUSIM_MATRIX_FIELDS(FIELD)

#define NPUSIM_NAME(name, ...) name,
enum class Opcode : uint16_t { NPUSIM_SCALAR_ROWS(NPUSIM_NAME) NPUSIM_OPERATION_ROWS(NPUSIM_NAME) };
/// A named setting of a vector or DMA instruction, written `name=value` or `name=(a, b)`.
enum class Field : uint8_t { NPUSIM_FIELDS(NPUSIM_NAME) };
#undef NPUSIM_NAME

/// What executes an instruction. The chip says which pipe that is; for DMA, by the two memories.
enum class UnitRole : uint8_t { scalar, vector, matrix, dma };

enum class Family : uint8_t { arithmetic, control, sync, operation };

/// What code outside an instruction's own family may know about it.
enum class Trait : uint8_t {
  computes,             ///< Only sets its register, from its operands alone.
  reads_state,          ///< Only sets its register, from the state of its core.
  moves_bits,           ///< Passes values on unchanged.
  commutes,             ///< Its first two sources may swap, if they are integers.
  compares,             ///< Gives integers or bits by comparing, whatever its type.
  divides,              ///< Faults on an integer divisor of 0.
  converts,             ///< Changes the type or the precision, by the rounding mode.
  rounds,               ///< Takes a rounding mode.
  rounds_as_chip,       ///< A float result may saturate as the chip's do.
  branches,             ///< May go to the label that is its last operand, without a call.
  never_falls_through,  ///< The next instruction does not follow it.
  loads,                ///< A scalar access at the sum of its second and third operand.
  stores,               ///< A scalar access at the sum of its first two operands.
  chooses,              ///< Passes on one of two operands, by a third.
  calls,
  returns,
  exits,
  starts_kind,  ///< The cores of one kind start after it.
  undefines,    ///< Only makes its register undefined.
  prints,
  names_variable,  ///< Tells the debugger of a source variable, and does nothing else.
  opens_buffer,
  closes_buffer,
  uses_buffers,  ///< Opens, closes, shows or flushes a buffer.
  controls,      ///< Sets or reads a control register.
  sets_flag,
  waits_for_flag,
  awaits_pipes,     ///< Waits until a pipe, or all, have finished their earlier work.
  bounds_region,    ///< Opens or closes a parallel region.
  raises_signal,    ///< Lets another core go on, once a pipe has finished its earlier work.
  joins_cores,      ///< Waits for other cores, or lets them go on.
  signals_cores,    ///< Sets or awaits a cross-core flag or signal.
  by_address,       ///< Its signal lies at an address, and is no flag.
  exclusive,        ///< Takes turns with the other cores: a lock or an atomic update.
  elementwise,      ///< Element i of its result depends on element i of each source.
  accumulates,      ///< In block form, its second source may be an earlier repeat's result.
  estimates,        ///< Gives only 9 bits on a chip that estimates reciprocals.
  copies,           ///< Moves or fills bursts by DMA.
  on_matrices,      ///< Multiplies matrices, or lays them out for that. It has no extension types.
  on_fractals,      ///< A product whose factors may be packed, and whose sums have fixed types.
  optional_source,  ///< The address that is its last operand may be 0, for none.
};

/// How a vector or DMA instruction addresses its operands.
enum class Form : uint8_t { block, flat, tensor };
inline constexpr std::array kForms{Form::block, Form::flat, Form::tensor};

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
  flush_line,
  flush_cache,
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
constexpr TypeSet kFusedTypes = kVectorFloats | type_bit(DType::i16);
constexpr TypeSet kNarrowTypes = type_bit(DType::i8) | type_bit(DType::u8) | type_bit(DType::f16);
constexpr TypeSet kAnyType = kIntegers | kFloats;

constexpr bool is_memory_operand(char letter) { return letter >= 'A' && letter <= 'Z'; }

struct InstructionInfo {
  Opcode opcode;
  std::string_view mnemonic;
  std::string_view operands;
  UnitRole unit;
  Family family;
  TypeSet types;
  CostClass cost;
  EnumSet<Form> forms;
  /// Besides those that every operation has: see takes().
  EnumSet<Field> settings;
  EnumSet<Trait> traits;
  std::string_view summary;

  [[nodiscard]] constexpr bool has(Trait trait) const { return traits.contains(trait); }
  /// Whether it runs outside the scalar unit, with an addressing form and settings.
  [[nodiscard]] constexpr bool is_operation() const { return unit != UnitRole::scalar; }
  [[nodiscard]] constexpr bool is_scalar_access() const {
    return has(Trait::loads) || has(Trait::stores);
  }
  [[nodiscard]] constexpr bool is_register_move() const {
    return has(Trait::computes) && has(Trait::moves_bits) && !has(Trait::chooses);
  }
  [[nodiscard]] constexpr bool is_jump() const {
    return has(Trait::branches) && has(Trait::never_falls_through);
  }
  [[nodiscard]] constexpr bool is_conditional_branch() const {
    return has(Trait::branches) && !has(Trait::never_falls_through);
  }
  [[nodiscard]] constexpr bool has_source_type() const {
    return operands.find_first_of("wS") != std::string_view::npos;
  }
  [[nodiscard]] constexpr int memory_operands() const {
    return static_cast<int>(std::ranges::count_if(operands, is_memory_operand));
  }
  /// Whether it reads the setting. validate() refuses one that would have no effect.
  [[nodiscard]] bool takes(Field field) const;
};

struct FieldInfo {
  /// Whether it has one value for each memory operand, destination first, or for each axis.
  enum class List : uint8_t { plain, by_operand, by_axis };

  Field field;
  std::string_view name;
  int most_values;
  EnumSet<Form> forms;
  List list;
  std::string_view summary;
};

/// The words that the tables' columns are written in.
namespace table {

using enum Field;
using enum Form;
using enum Trait;

template <class Enum>
constexpr EnumSet<Enum> operator|(Enum a, Enum b) {
  return EnumSet<Enum>(a) | b;
}

constexpr auto kAnyForm = block | flat | tensor;
constexpr auto kLanes = mask | bits | counter | repeat | total | blk | rep;
constexpr auto kElements = kLanes | cycle;
constexpr auto kBursts = bursts | length | gap | pitch | atomic | bypass;
constexpr auto kWindows = image | window | step | dilation | border;
constexpr auto kStrips = size | matrices | row_stride | strip_stride | matrix_stride;
constexpr auto kProduct = size | accumulate | right_type;
constexpr auto kResult = bias_type | relu | exponent;
constexpr auto kRounded = elementwise | rounds;

// clang-format off
#define NPUSIM_SCALAR_ROW(name, mnemonic, operands, family, types, cost, traits, summary)         \
  InstructionInfo{Opcode::name, mnemonic, operands, UnitRole::scalar, Family::family, types,          \
                  CostClass::cost, {}, {}, traits, summary},
#define NPUSIM_OPERATION_ROW(name, mnemonic, operands, unit, family, types, cost, forms, settings, \
                             traits, summary)                                                      \
  InstructionInfo{Opcode::name, mnemonic, operands, UnitRole::unit, Family::operation, types,          \
                  CostClass::cost, forms, settings, traits, summary},
#define NPUSIM_FIELD(name, most_values, forms, list, summary) \
  FieldInfo{Field::name, #name, most_values, forms, FieldInfo::List::list, summary},
inline constexpr std::array kInstructions{NPUSIM_SCALAR_ROWS(NPUSIM_SCALAR_ROW)
                                          NPUSIM_OPERATION_ROWS(NPUSIM_OPERATION_ROW)};
inline constexpr std::array kFields{NPUSIM_FIELDS(NPUSIM_FIELD)};
// clang-format on
#undef NPUSIM_SCALAR_ROW
#undef NPUSIM_OPERATION_ROW
#undef NPUSIM_FIELD

}  // namespace table

using table::kFields;
using table::kInstructions;

constexpr const InstructionInfo& info(Opcode opcode) {
  return kInstructions[static_cast<size_t>(opcode)];
}
constexpr const FieldInfo& info(Field field) { return kFields[static_cast<size_t>(field)]; }

/// Whether the setting holds a DType's number.
constexpr bool names_type(std::optional<Field> field) {
  return field == Field::type || field == Field::source_type || field == Field::right_type ||
         field == Field::bias_type;
}

/// Each conditional branch, and the instruction that gives its condition as a number.
struct Condition {
  Opcode branch;
  Opcode comparison;
  /// Branches where this one does not, for integers; an ordering's operands swap too.
  Opcode opposite;
  bool is_ordering;
};
inline constexpr std::array kConditions{Condition{Opcode::beq, Opcode::seteq, Opcode::bne, false},
                                        Condition{Opcode::bne, Opcode::setne, Opcode::beq, false},
                                        Condition{Opcode::blt, Opcode::setlt, Opcode::ble, true},
                                        Condition{Opcode::ble, Opcode::setle, Opcode::blt, true}};
/// By either its branch or its comparison.
constexpr const Condition& condition_of(Opcode opcode) {
  return *std::ranges::find_if(kConditions, [&](const Condition& condition) {
    return condition.branch == opcode || condition.comparison == opcode;
  });
}

/// Both throw InputError with the nearest valid name.
Opcode parse_opcode(std::string_view mnemonic);
Field parse_field(std::string_view name);

std::string_view name_of(Form form);

}  // namespace npusim
