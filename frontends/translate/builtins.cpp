// The functions that headers/npusim_isa.h declares, through which the dialects reach the ISA.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>

#include "frontends/ir/symbols.h"
#include "frontends/translate/translator.h"

namespace npusim::frontends {
namespace {

/// Makes a constant type or rounding mode a suffix, if the row allows it, and drops settings that
/// do nothing. What remains is checked when it runs.
void fold_settings(Instruction& instruction) {
  const InstructionInfo& row = info(instruction.opcode);
  std::erase_if(instruction.settings, [&](const Setting& setting) {
    const Operand first = setting.values[0];
    const auto is_below = [&](int64_t count) {
      return first.kind == Operand::Kind::immediate && first.value >= 0 && first.value < count;
    };
    if (setting.field == Field::rounding && is_below(kRoundingCount)) {
      instruction.rounding = static_cast<Rounding>(first.value);
      return true;
    }
    if (setting.field == Field::swap || setting.field == Field::exponent) {
      return is_below(1);
    }
    const auto type = static_cast<DType>(first.value);
    if ((setting.field == Field::type || setting.field == Field::source_type) &&
        is_below(kDTypeCount) && contains(row.types, type)) {
      (setting.field == Field::type ? instruction.type : instruction.source_type) = type;
      return true;
    }
    return false;
  });
}

/// A constant `counter` becomes either `total`, or the mask and the repeats.
void fold_counter(Instruction& instruction) {
  const Setting* counter = instruction.find(Field::counter);
  if (counter == nullptr || counter->values[0].kind != Operand::Kind::immediate) {
    return;
  }
  const bool counts = counter->values[0].value != 0;
  const std::vector<Operand> bits = instruction.find(Field::bits)->values;
  const bool needs_bits = !counts && bits != std::vector(2, Operand::immediate(-1));
  std::erase_if(instruction.settings, [&](const Setting& setting) {
    return setting.field == Field::counter || (setting.field == Field::bits && !needs_bits) ||
           (counts && (setting.field == Field::mask || setting.field == Field::repeat));
  });
  if (counts) {
    instruction.settings.push_back({Field::total, {bits[0]}});
  }
}

/// A constant `strided` becomes the choice of strides that are written.
void fold_strides(Instruction& instruction) {
  const Setting* strided = instruction.find(Field::strided);
  if (strided == nullptr || strided->values[0].kind != Operand::Kind::immediate) {
    return;
  }
  const int64_t given = strided->values[0].value;
  std::erase_if(instruction.settings, [&](const Setting& setting) {
    const int slot = static_cast<int>(setting.field) - static_cast<int>(Field::stride0);
    return setting.field == Field::strided || (slot >= 0 && slot < 4 && (given >> slot & 1) == 0);
  });
}

}  // namespace

void Translator::builtin(const llvm::CallInst& call, const llvm::Function& callee) {
  const llvm::StringRef name = callee.getName();
  if (arguments_.contains(&callee)) {
    define(call, {arguments_[&callee]});
  } else if (name.starts_with(kUndefinedPrefix)) {
    const Parts undefined = new_registers(call.getType());
    for (const Operand& reg : undefined) {
      out_.emit(Opcode::undef, DType::i64, {reg});
    }
    define(call, undefined);
  } else if (name == kForget) {
    // Memory starts undefined. The inlined copies of a function share its variables in NRAM, and
    // one that is only declared is to take no room there.
    const auto* placed = llvm::dyn_cast<llvm::GlobalVariable>(call.getArgOperand(0));
    const auto copies =
        placed == nullptr ? 1 : llvm::count_if(placed->users(), [&](const llvm::User* user) {
          return llvm::is_contained(user->operands(), &callee);
        });
    if ((copies > 1 || may_run_again(call)) &&
        (placed == nullptr || placed->hasNUsesOrMore(copies + 1))) {
      out_.emit(Opcode::forget, DType::i64,
                {value(call.getArgOperand(0)), value(call.getArgOperand(1))});
    }
  } else if (name == kNote) {
    std::vector operands{constant_text(call.getArgOperand(0))};
    for (const llvm::Value* argument : llvm::drop_begin(call.args(), 2)) {
      operands.push_back(value(argument));
    }
    out_.emit(Opcode::variable, static_cast<DType>(value(call.getArgOperand(1)).value), operands);
  } else if (name == kTensorMark) {
    define(call, parts(call.getArgOperand(0)));
  } else if (name == kBuffers || name == kView) {
    define(call, {name == kView ? view(call) : new_buffers(call)});
  } else if (name == "__npusim_composed") {
    composed_.insert(text_of(call.getArgOperand(0)).str());
  } else if (name == kReuseMark) {
    return;
  } else if (name == "__npusim_expect_memory") {
    expect_memory(call);
  } else if (name.starts_with("__npusim")) {
    const std::string text = program_.strings[constant_text(call.getArgOperand(0)).value];
    table_row(call, text, 1);
  } else if (name == "printf" || name == "fprintf") {
    table_row(call, "print", name == "printf" ? 0 : 1);
  } else {
    // Only a run that gets here needs it.
    const std::string readable = llvm::demangle(symbol_to_demangle(callee));
    trap("unsupported", "npusim does not support '" + readable.substr(0, readable.find('(')) +
                            "', and no source file defines it");
  }
}

void Translator::table_row(const llvm::CallInst& call, llvm::StringRef text,
                           unsigned first_argument) {
  const auto next_word = [&] {
    const auto [word, rest] = llvm::getToken(text);
    text = rest;
    return word;
  };
  unsigned position = first_argument;
  const auto next_value = [&] { return settled(call.getArgOperand(position++))[0]; };
  const auto [mnemonic, suffixes] = next_word().split('.');
  const auto [suffix, more_suffixes] = suffixes.split('.');
  const auto [source_suffix, rounding] = more_suffixes.split('.');
  const InstructionInfo& row = info(parse_opcode(mnemonic));
  Instruction instruction{.opcode = row.opcode,
                          .rounding = rounding.empty() ? Rounding::even : parse_rounding(rounding)};
  if (row.types != kUntyped) {
    // With a `type` setting, the suffix only has to keep a value's 32 bits.
    instruction.type = !suffix.empty()                   ? parse_dtype(suffix)
                       : contains(row.types, DType::u32) ? DType::u32
                                                         : DType::f32;
  }
  for (const char letter : row.operands.substr(0, row.operands.find("i*"))) {
    if (letter == 'd') {
      // On an untyped row, a suffix promises that the result fits.
      instruction.operands.push_back(
          out_.new_register(suffix.empty() ? DType::i64 : parse_dtype(suffix)));
    } else if (letter == 'n') {
      const llvm::StringRef name = next_word();
      instruction.operands.push_back(name == "?" ? constant_text(call.getArgOperand(position++))
                                                 : Operand::string(program_.intern(name.str())));
    } else if (letter == 't') {
      instruction.operands.push_back(constant_text(call.getArgOperand(position++)));
    } else {
      instruction.operands.push_back(next_value());
    }
  }
  if (row.operands.ends_with("ti*")) {
    add_formatted(call, position, instruction);
  }
  for (llvm::StringRef word = next_word(); !word.empty(); word = next_word()) {
    if (const auto [name, digit] = word.split('='); !digit.empty()) {
      instruction.settings.push_back({parse_field(name), {number(digit[0] - '0')}});
      continue;
    }
    const auto [name, count] = word.split(':');
    Setting& setting = instruction.settings.emplace_back(Setting{parse_field(name)});
    std::generate_n(std::back_inserter(setting.values), count.empty() ? 1 : count[0] - '0',
                    next_value);
  }
  const bool states_source = instruction.find(Field::source_type) != nullptr;
  fold_settings(instruction);
  if (row.has_source_type() &&
      (!states_source || instruction.find(Field::source_type) != nullptr)) {
    instruction.source_type = source_suffix.empty() ? instruction.type : parse_dtype(source_suffix);
  }
  fold_counter(instruction);
  fold_strides(instruction);
  const Operand result = row.operands.starts_with('d') ? instruction.operands[0] : number(0);
  out_.emit(std::move(instruction));
  if (!call.getType()->isVoidTy()) {
    define(call, {result});
  }
}

/// Appends the values for the format that ends the operands. A literal for `%s` joins the format.
void Translator::add_formatted(const llvm::CallInst& call, unsigned first_argument,
                               Instruction& instruction) {
  const size_t format_at = instruction.operands.size() - 1;
  std::string format = program_.strings[instruction.operands[format_at].value];
  const auto find_conversion = [&](size_t from) {
    size_t at = format.find('%', from);
    while (at != std::string::npos && format[at + 1] == '%') {
      at = format.find('%', at + 2);
    }
    return at;
  };
  // A `*` takes a value of its own, after which values and conversions no longer pair up.
  size_t at = format.find('*') == std::string::npos ? find_conversion(0) : std::string::npos;
  for (const llvm::Value* argument : llvm::drop_begin(call.args(), first_argument)) {
    llvm::StringRef literal;
    if (at != std::string::npos && format[at + 1] == 'v') {
      format.replace(at, 2, program_.strings[constant_text(argument).value]);
      at = format.find('*', at) == std::string::npos ? find_conversion(at) : std::string::npos;
      continue;
    }
    if (at != std::string::npos && format[at + 1] == 's' &&
        llvm::getConstantStringInfo(argument, literal)) {
      const std::string escaped = llvm::join(llvm::split(literal, '%'), "%%");
      format.replace(at, 2, escaped);
      at = find_conversion(at + escaped.size());
      continue;
    }
    at = at == std::string::npos ? at : find_conversion(at + 1);
    // C does not promote a _Float16 among variable arguments.
    instruction.operands.push_back(
        argument->getType()->is16bitFPTy()
            ? out_.convert(DType::f64, type_of(argument->getType()), value(argument))
            : settled(argument)[0]);
  }
  instruction.operands[format_at] = Operand::string(program_.intern(format));
}

/// Says nothing unless the address is known to lie elsewhere.
void Translator::expect_memory(const llvm::CallInst& call) {
  llvm::StringRef expected;
  llvm::StringRef role;
  if (!llvm::getConstantStringInfo(call.getArgOperand(1), expected) ||
      !llvm::getConstantStringInfo(call.getArgOperand(2), role)) {
    return;
  }
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(call.getArgOperand(0), objects, nullptr, 0);
  std::string actual;
  for (const llvm::Value* object : objects) {
    const auto* read = llvm::dyn_cast<llvm::CallInst>(object);
    if (const auto placed = unit_.placed.find(object->getName()); placed != unit_.placed.end()) {
      actual = placed->second.memory;
    } else if (read != nullptr && arguments_.contains(read->getCalledFunction())) {
      actual = kGlobalMemoryName;
    } else {
      return;
    }
    if (expected.equals_insensitive(actual)) {
      return;
    }
  }
  trap("assertion", "the copy's direction puts its " + role.str() + " in " + expected.upper() +
                        ", but it is in " + llvm::StringRef(actual).upper());
}

Operand Translator::constant_text(const llvm::Value* text) {
  llvm::StringRef known;
  if (!llvm::getConstantStringInfo(text, known)) {
    unsupported("a format that is not a string literal");
  }
  return Operand::string(program_.intern(known.str()));
}

void Translator::trap(const std::string& kind, const std::string& message, const Parts& values) {
  std::vector<Operand> operands{Operand::string(program_.intern(kind)),
                                Operand::string(program_.intern(message))};
  operands.insert(operands.end(), values.begin(), values.end());
  out_.emit(Opcode::trap, DType::i64, std::move(operands));
}

}  // namespace npusim::frontends
