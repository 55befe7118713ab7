#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>
#include <utility>

#include "isa/assembly/assembly.h"
#include "isa/assembly/syntax.h"
#include "isa/literals.h"
#include "isa/validate.h"

namespace npusim {
namespace {

using Kind = Operand::Kind;
using syntax::quote;
using syntax::spell;

/// Text that Scanner::value() turns into exactly these bits.
std::string spell_value(DType type, uint64_t bits) {
  if (canonical_bits(type, bits) != bits) {
    return fmt::format("u64({:#x})", bits);
  }
  std::string text = format_value(type, bits);
  return text == "nan" && parse_value(type, text) != bits ? fmt::format("{:#x}", bits) : text;
}

std::string spell_fixed_name(const std::string& name) {
  return name == lower_case(name) ? spell(name) : quote(name);
}

class Printer {
 public:
  Printer(const Program& program, std::string& out) : program_(program), out_(out) {}

  void print_program(bool locations) {
    find_repeated_names();
    print_header();
    const size_t buffers =
        program_.launches.empty() ? program_.buffers.size() : program_.own_buffers;
    for (BufferId id = 0; id < buffers; ++id) {
      if (locations) {
        print_location(program_.buffers[id].location);
      }
      print_buffer(id);
      print_data(id);
    }
    if (!program_.launches.empty()) {
      return print_launches(locations);
    }
    std::ranges::for_each(program_.arguments, [&](const Argument& each) { print_argument(each); });
    const std::vector<bool> is_target = find_targets();
    for (size_t index = 0; index < is_target.size(); ++index) {
      if (is_target[index]) {
        add("L{}:\n", index);
      }
      if (index < program_.instructions.size()) {
        if (locations) {
          print_location(program_.instructions[index].location);
        }
        out_ += "  ";
        print_instruction(program_.instructions[index]);
        out_ += '\n';
      }
    }
  }

  void print_resolved(const Instruction& instruction, std::span<const int64_t> values) {
    values_ = values;
    print_instruction(instruction);
  }

 private:
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Arguments>(arguments)...);
  }

  void find_repeated_names() {
    std::unordered_set<std::string_view> seen;
    for (const Buffer& buffer : program_.buffers) {
      is_repeated_.push_back(!seen.insert(buffer.name).second);
    }
  }

  [[nodiscard]] std::vector<bool> find_targets() const {
    std::vector<bool> is_target(program_.instructions.size() + 1);
    for (const Instruction& instruction : program_.instructions) {
      for (const Operand& operand : instruction.operands) {
        if (operand.kind == Kind::label) {
          is_target.at(operand.value) = true;
        }
      }
    }
    return is_target;
  }

  [[nodiscard]] int64_t registers_in_use() const {
    int64_t count = 0;
    for (const Instruction& instruction : program_.instructions) {
      for_each_operand(instruction, [&](const Operand& operand) {
        count = operand.kind == Kind::reg ? std::max(count, operand.value + 1) : count;
      });
    }
    for (const Argument& argument : program_.arguments) {
      count = std::max(count, int64_t{argument.reg} + 1);
    }
    return count;
  }

  [[nodiscard]] std::string buffer_name(BufferId id) const {
    const std::string name = spell(program_.buffers.at(id).name);
    return id < is_repeated_.size() && is_repeated_[id] ? fmt::format("{}#{}", name, id) : name;
  }

  void print_launches(bool locations) {
    for (const KernelLaunch& launch : program_.launches) {
      add("\n.launch {}", spell(launch.name));
      for (size_t id = 0; id < launch.addresses.size(); ++id) {
        if (is_bound(launch.program->buffers[id].role)) {
          out_ += ", ";
          print_operand({}, {Kind::address, launch.addresses[id]}, 'i');
        }
      }
      out_ += '\n';
      Printer(*launch.program, out_).print_program(locations);
    }
  }

  void print_header() {
    add(".npusim {}\n.name {}\n", kAssemblyVersion, spell(program_.name));
    if (!program_.chip.empty()) {
      add(".chip {}\n", spell(program_.chip));
    }
    const auto add_count = [&](std::string_view directive, int64_t count) {
      if (count != 0) {
        add(".{} {}\n", directive, count);
      }
    };
    add_count("blocks", program_.grid.blocks);
    add_count("cores", program_.grid.cores);
    add_count("group", program_.grid.group);
    add_count("registers", program_.launches.empty() && program_.register_count > registers_in_use()
                               ? program_.register_count
                               : 0);
    out_ += program_.grid.helpers ? ".helpers\n" : "";
    const std::vector<KindShare>& kinds = program_.grid.kinds;
    for (const KindShare& share : kinds) {
      add("{}{}={}{}", &share == kinds.data() ? ".kinds " : ", ", spell(share.kind), share.cores,
          &share == &kinds.back() ? "\n" : "");
    }
  }

  void print_location(const Location& location) {
    if (location == location_) {
      return;
    }
    if (location_ && location_->file == location.file && location_->scope == location.scope &&
        location_->caller == location.caller) {
      add(".loc {}", location.line);
    } else {
      const std::vector<SourceLine> stack = program_.stack(location);
      add(".loc {} {}{}", quote(stack[0].file), location.line,
          location.scope == 0 ? "" : " " + quote(program_.strings.at(location.scope)));
      for (size_t depth = 1; depth < stack.size(); ++depth) {
        const auto& [file, line] = stack[depth];
        add(", {}{}", file == stack[depth - 1].file ? "" : quote(file) + " ", line);
      }
    }
    add("{}\n", location.call == 0 ? "" : " : " + quote(program_.strings.at(location.call)));
    location_ = location;
  }

  void print_buffer(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    add(".{} {}", syntax::kRoles.at(static_cast<size_t>(buffer.role)), buffer_name(id));
    if (buffer.is_tensor()) {
      add(" {}", suffix_of(buffer.type));
      out_ += buffer.shape ? " " + format_shape(*buffer.shape) : buffer.like ? "" : " any";
      out_ += buffer.memory.empty() ? "" : " memory " + spell_fixed_name(buffer.memory);
    } else {
      add(" {}", spell_fixed_name(buffer.memory));
    }
    if (buffer.role == Buffer::Role::local) {
      add(" {} {}", buffer.address, buffer.size);
    } else {
      out_ += buffer.address == 0 ? "" : fmt::format(" address {}", buffer.address);
      out_ += buffer.size == 0 ? "" : fmt::format(" size {}", buffer.size);
    }
    if (!buffer.is_tensor()) {
      out_ += buffer.type == Buffer{}.type ? "" : fmt::format(" type {}", suffix_of(buffer.type));
      out_ += buffer.shape ? " shape " + format_shape(*buffer.shape) : "";
    }
    out_ += buffer.like ? " like " + buffer_name(*buffer.like) : "";
    out_ += buffer.is_alias ? " alias" : "";
    out_ += buffer.is_view ? " view" : "";
    out_ += buffer.zeroed ? " zeroed\n" : "\n";
  }

  void print_data(BufferId id) {
    constexpr size_t kValuesInLine = 16;
    const Buffer& buffer = program_.buffers[id];
    const DType type = buffer.data.size() % size_of(buffer.type) == 0 ? buffer.type : DType::u8;
    const size_t count = buffer.data.size() / size_of(type);
    for (size_t i = 0; i < count; ++i) {
      if (i % kValuesInLine == 0) {
        add(".data {} {} ", buffer_name(id), suffix_of(type));
      }
      out_ += spell_value(type, load_bits(type, &buffer.data[i * size_of(type)]));
      out_ += i + 1 == count || (i + 1) % kValuesInLine == 0 ? "\n" : ", ";
    }
    if (!buffer.undefined.empty()) {
      add(".undefined {} {}\n", buffer_name(id), fmt::join(buffer.undefined, ", "));
    }
  }

  void print_argument(const Argument& argument) {
    add(".arg {} r{} {}", spell(argument.name), argument.reg, suffix_of(argument.type));
    if (argument.source != Argument::Source::user) {
      add(" {} {}", syntax::kSources.at(static_cast<size_t>(argument.source)),
          buffer_name(argument.tensor));
    }
    if (argument.source == Argument::Source::dimension) {
      add(" {}", argument.axis);
    }
    out_ += argument.fallback ? " = " + spell_value(argument.type, *argument.fallback) : "";
    out_ += '\n';
  }

  void print_instruction(const Instruction& instruction) {
    const InstructionInfo& row = info(instruction.opcode);
    out_ += row.mnemonic;
    const bool is_default = instruction.type == DType::i64 && !row.is_operation();
    if (row.types != kUntyped && (!is_default || row.has_source_type())) {
      add(".{}", suffix_of(instruction.type));
    }
    if (row.has_source_type()) {
      add(".{}", suffix_of(instruction.source_type));
    }
    if (instruction.rounding != Rounding::even) {
      add(".{}", name_of(instruction.rounding));
    }
    const char* separator = " ";
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      out_ += std::exchange(separator, ", ");
      print_operand(instruction, instruction.operands[i], operand_letter(row, i));
    }
    for (const Setting& setting : instruction.settings) {
      const bool is_list = setting.values.size() != 1;
      add("{}{}={}", std::exchange(separator, ", "), info(setting.field).name, is_list ? "(" : "");
      for (const Operand& value : setting.values) {
        out_ += &value == setting.values.data() ? "" : ", ";
        print_operand(instruction, value, operand_letter(setting.field), setting.field);
      }
      out_ += is_list ? ")" : "";
    }
  }

  /// The register's value as an address where it can be one, else as a number.
  [[nodiscard]] Operand resolve(int64_t value, DType type) const {
    const bool is_address =
        size_of(type) == 8 && !is_float(type) && tag_of(value) - 1 < program_.buffers.size();
    return {is_address ? Kind::address : Kind::immediate,
            static_cast<int64_t>(canonical_bits(type, value))};
  }

  void print_operand(const Instruction& instruction, Operand operand, char letter,
                     std::optional<Field> field = std::nullopt) {
    const DType type = operand_type(instruction, letter);
    if (const size_t position = operands_printed_++;
        position < values_.size() && operand.kind == Kind::reg && letter != 'd') {
      operand = field == Field::bits ? Operand::immediate(values_[position])
                                     : resolve(values_[position], type);
    }
    switch (operand.kind) {
      case Kind::immediate: print_number(type, operand.value, field); break;
      case Kind::reg: add("{}r{}", letter == 'b' ? "*" : "", operand.value); break;
      case Kind::label: add("L{}", operand.value); break;
      case Kind::string: {
        const std::string& text = program_.strings.at(operand.value);
        out_ += letter == 'n' ? spell_fixed_name(text) : quote(text);
        break;
      }
      case Kind::address:
        add("@{}", buffer_name(operand.buffer()));
        if (offset_of(operand.value) != 0) {
          add("{:+}", offset_of(operand.value));
        }
        break;
    }
  }

  void print_number(DType type, uint64_t bits, std::optional<Field> field) {
    if (names_type(field) && bits < kDTypeCount) {
      out_ += suffix_of(static_cast<DType>(bits));
    } else if (field == Field::rounding && bits < kRoundingCount) {
      out_ += name_of(static_cast<Rounding>(bits));
    } else if (field == Field::bits) {
      add("{:#x}", bits);
    } else {
      out_ += spell_value(type, bits);
    }
  }

  const Program& program_;
  std::string& out_;
  /// By buffer, whether an earlier one has its name. Empty when printing one instruction.
  std::vector<bool> is_repeated_{};
  std::optional<Location> location_{};
  std::span<const int64_t> values_{};
  size_t operands_printed_ = 0;
};

}  // namespace

std::string print(const Program& program, bool locations) {
  std::string text;
  Printer(program, text).print_program(locations);
  return text;
}

std::string print_instruction(const Program& program, uint32_t index,
                              std::span<const int64_t> values) {
  std::string text;
  append_instruction(text, program, index, values);
  return text;
}

void append_instruction(std::string& text, const Program& program, uint32_t index,
                        std::span<const int64_t> values) {
  Printer(program, text).print_resolved(program.instructions.at(index), values);
}

}  // namespace npusim
