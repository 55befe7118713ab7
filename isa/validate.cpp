#include "isa/validate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bitset>
#include <vector>

#include "isa/chip.h"
#include "isa/lists.h"
#include "isa/text.h"

namespace npusim {
namespace {

using Kind = Operand::Kind;
using Part = InvalidProgram::Part;

struct LetterInfo {
  std::string_view placeholder;
  std::string_view expected;
};

LetterInfo describe_letter(char letter) {
  switch (letter) {
    case 'd': return {"rd", "a register"};
    case 'l': return {"label", "a label"};
    case 'b': return {"@buffer", "a scoped buffer"};
    case 'n': return {"name", "a name"};
    case 't': return {"\"text\"", "quoted text"};
    case 'i': return {"int", "a register, an integer or an address"};
    case 'W':
    case 'M': return {"dst", "a register or an address"};
    case 'R':
    case 'S': return {"src", "a register or an address"};
    default: return {"value", "a register or a number"};
  }
}

class Validator {
 public:
  explicit Validator(const Program& program) : program_(program) {}

  void run() {
    check_whole();
    written_.resize(program_.register_count);
    like_depths_.resize(program_.buffers.size());
    check_each(Part::buffer, program_.buffers, &Validator::check_buffer);
    check_each(Part::argument, program_.arguments, &Validator::check_argument);
    check_each(Part::instruction, program_.instructions, &Validator::check_instruction);
    check_each(Part::instruction, program_.instructions, &Validator::check_reads);
  }

 private:
  template <class Item>
  void check_each(Part part, const std::vector<Item>& items,
                  void (Validator::*check)(const Item&)) {
    part_ = part;
    for (index_ = 0; index_ < items.size(); ++index_) {
      (this->*check)(items[index_]);
    }
  }

  [[noreturn]] void fail(const std::string& cause,
                         std::optional<Register> unwritten = std::nullopt) const {
    const Location location = part_ == Part::instruction ? program_.instructions[index_].location
                              : part_ == Part::buffer    ? program_.buffers[index_].location
                                                         : Location{};
    const bool has_place = location.line != 0 && location.file < program_.strings.size();
    throw InvalidProgram(has_place ? program_.describe(location) : program_.name, part_, index_,
                         cause, unwritten);
  }

  void check_range(std::string_view what, int64_t value, int64_t most) const {
    if (value < 0 || value > most) {
      fail(fmt::format("{} is {}; the range is 0 to {}", what, value, most));
    }
  }

  void check_whole() const {
    check_range("the instruction count", std::ssize(program_.instructions), kMostInstructions);
    check_range("the register count", program_.register_count, kMostRegisters);
    check_range("the buffer count", std::ssize(program_.buffers), kMostBuffers);
    check_range("the block count", program_.grid.blocks, kMostBlocks);
    check_range("the core count", program_.grid.cores, kMostCores);
    check_range("the group size", program_.grid.group, kMostCores);
    for (const KindShare& share : program_.grid.kinds) {
      check_range("a kind's cores in a block", share.cores, kMostCores);
    }
  }

  void check_location(const Location& location) const {
    if (std::max({location.file, location.scope, location.call}) >= program_.strings.size()) {
      fail("the source location names no string of the program");
    }
    if (location.caller >= program_.call_sites.size()) {
      fail("the source location names no call site of the program");
    }
  }

  void check_tensor(BufferId buffer, std::string_view user) const {
    if (buffer >= program_.buffers.size() || !program_.buffers[buffer].is_tensor()) {
      fail(fmt::format("{} must name a tensor", user));
    }
  }

  /// Each tensor's depth is kept, so that all chains together take linear time.
  int like_depth(BufferId buffer, int followed) {
    const std::optional<BufferId>& like = program_.buffers[buffer].like;
    if (like && like_depths_[buffer] == 0 && followed <= kMostLikeDepth) {
      check_tensor(*like, "'like'");
      like_depths_[buffer] = 1 + like_depth(*like, followed + 1);
    }
    return like_depths_[buffer];
  }

  void check_buffer(const Buffer& buffer) {
    check_location(buffer.location);
    if (like_depth(static_cast<BufferId>(index_), 0) > kMostLikeDepth) {
      fail(fmt::format("'like' leads from {} round in a circle, or through over {} tensors",
                       excerpt(buffer.name), kMostLikeDepth));
    }
    std::optional<int64_t> room;
    try {
      room = buffer.shape ? element_count(*buffer.shape) * size_of(buffer.type) : room;
    } catch (const InputError& error) {
      fail(error.what());
    }
    if (!buffer.is_tensor()) {
      if (buffer.memory.empty()) {
        fail(fmt::format("buffer {} names no memory", excerpt(buffer.name)));
      }
      room = buffer.role == Buffer::Role::local ? std::optional(buffer.size) : std::nullopt;
    }
    check_range("the buffer's address", buffer.address, kMostOffset);
    check_range("the buffer's size", buffer.size, kMostOffset);
    if (room && std::ssize(buffer.data) > *room) {
      fail(fmt::format("{} has {} bytes, too few for its {} bytes of data", excerpt(buffer.name),
                       *room, buffer.data.size()));
    }
  }

  void check_register(int64_t index) const {
    if (index < 0 || index >= program_.register_count) {
      fail(fmt::format("r{} is past the program's {} registers", index, program_.register_count));
    }
  }

  void check_argument(const Argument& argument) {
    check_register(argument.reg);
    if (written_[argument.reg]) {
      fail(fmt::format("argument {} shares its register with another", excerpt(argument.name)));
    }
    written_[argument.reg] = true;
    if (argument.source != Argument::Source::user) {
      check_tensor(argument.tensor, "argument " + excerpt(argument.name));
    }
  }

  /// Whether the operand is of a kind that the letter takes; what it refers to must exist.
  [[nodiscard]] bool fits(const Operand& operand, char letter) const {
    const bool takes_value =
        letter == 'v' || letter == 'w' || letter == 'i' || is_memory_operand(letter);
    switch (operand.kind) {
      case Kind::immediate: return takes_value;
      case Kind::reg:
        check_register(operand.value);
        return takes_value || letter == 'd' || letter == 'b';
      case Kind::label:
        check_range("the branch target", operand.value, std::ssize(program_.instructions));
        return letter == 'l';
      case Kind::string:
        check_range("the string's index", operand.value, std::ssize(program_.strings) - 1);
        return letter == 'n' || letter == 't';
      case Kind::address: {
        const uint64_t buffer = tag_of(operand.value) - 1;
        if (buffer >= program_.buffers.size()) {
          fail("an address names no buffer of the program");
        }
        return takes_value || (letter == 'b' && offset_of(operand.value) == 0 &&
                               program_.buffers[buffer].role == Buffer::Role::scoped);
      }
    }
    return false;
  }

  void check_type(const InstructionInfo& row, TypeSet types, DType type) const {
    if (types == kUntyped && type != DType::i64) {
      fail(fmt::format("{} takes no type", row.mnemonic));
    }
    if (types != kUntyped && !contains(types, type)) {
      fail(fmt::format("{} does not take {}; its types are {}", row.mnemonic, suffix_of(type),
                       suffixes_of(types)));
    }
  }

  void check_instruction(const Instruction& instruction) {
    check_location(instruction.location);
    const InstructionInfo& row = info(instruction.opcode);
    const size_t count = instruction.operands.size();
    if (count < least_operands(row) || count > most_operands(row)) {
      fail(fmt::format("{} operand{} given, but the form is: {}", count, count == 1 ? "" : "s",
                       usage_of(row)));
    }
    for (size_t position = 0; position < count; ++position) {
      const Operand& operand = instruction.operands[position];
      const char letter = operand_letter(row, position);
      if (!fits(operand, letter)) {
        fail(fmt::format("operand {} of {} must be {}", position + 1, row.mnemonic,
                         describe_letter(letter).expected));
      }
      if (letter == 'd') {
        written_[operand.value] = true;
      }
    }
    if (instruction.rounding != Rounding::even && !row.has(Trait::rounds)) {
      fail(fmt::format("{} takes no rounding mode", row.mnemonic));
    }
    std::bitset<kFields.size()> given;
    for (const Setting& setting : instruction.settings) {
      if (given[static_cast<size_t>(setting.field)]) {
        fail(fmt::format("{} is set twice", info(setting.field).name));
      }
      given.set(static_cast<size_t>(setting.field));
      check_setting(instruction, setting);
    }
    if (!given[static_cast<size_t>(Field::type)]) {
      check_type(row, row.types, instruction.type);
    }
    if (row.has_source_type() && !given[static_cast<size_t>(Field::source_type)]) {
      // A conversion's row lists what it gives; it reads any vector type.
      check_type(row, row.is_operation() && row.has(Trait::converts) ? kVectorTypes : row.types,
                 instruction.source_type);
    }
  }

  void check_setting(const Instruction& instruction, const Setting& setting) const {
    const InstructionInfo& row = info(instruction.opcode);
    const FieldInfo& field = info(setting.field);
    if (!row.takes(setting.field)) {
      fail(fmt::format("{} has no setting {} ({})", row.mnemonic, field.name, field.summary));
    }
    if (!field.forms.contains(instruction.form())) {
      const auto forms = mapped_if(
          kForms, [&](Form form) { return field.forms.contains(form); },
          [](Form form) { return name_of(form); });
      fail(fmt::format(
          "{} belongs to the {} form, but this {} is in {} form (shape= picks the "
          "tensor form, and count= the flat form)",
          field.name, fmt::join(forms, " or "), row.mnemonic, name_of(instruction.form())));
    }
    if (setting.field == Field::total &&
        (instruction.find(Field::repeat) || instruction.find(Field::mask) ||
         instruction.find(Field::bits) || instruction.find(Field::counter))) {
      fail("total decides the repeats and the mask, so it cannot go with repeat, mask or bits");
    }
    const int64_t least = field.list == FieldInfo::List::by_axis ? field.most_values : 1;
    const int64_t most =
        field.list == FieldInfo::List::by_operand ? row.memory_operands() : field.most_values;
    if (std::ssize(setting.values) < least || std::ssize(setting.values) > most) {
      fail(fmt::format("{} of {} takes {}{} value{}, not {}", field.name, row.mnemonic,
                       least == most ? "" : "1 to ", most, most == 1 ? "" : "s",
                       setting.values.size()));
    }
    if (!std::ranges::all_of(setting.values,
                             [&](const Operand& value) { return fits(value, 'i'); })) {
      fail(fmt::format("{} must be {}", field.name, describe_letter('i').expected));
    }
  }

  void check_reads(const Instruction& instruction) {
    for_each_operand(instruction, [&](const Operand& operand) {
      if (operand.kind == Kind::reg && !written_[operand.value]) {
        fail(fmt::format("r{} is read, but no instruction writes it and it is no argument",
                         operand.value),
             static_cast<Register>(operand.value));
      }
    });
  }

  const Program& program_;
  Part part_ = Part::whole;
  size_t index_ = 0;
  std::vector<bool> written_{};
  std::vector<int> like_depths_{};
};

}  // namespace

std::string usage_of(const InstructionInfo& row) {
  std::string usage(row.mnemonic);
  usage += row.types == kUntyped ? "" : ".TYPE";
  usage += row.has_source_type() ? ".FROM" : "";
  for (size_t i = 0; i < row.operands.size(); ++i) {
    usage += row.operands[i] == '*' ? "..."
                                    : fmt::format("{}{}", i == 0 ? " " : ", ",
                                                  describe_letter(row.operands[i]).placeholder);
  }
  return usage;
}

std::string suffixes_of(TypeSet types) {
  const auto is_in_set = [&](DType type) { return contains(types, type); };
  return fmt::to_string(fmt::join(types_where(is_in_set, suffix_of), ", "));
}

void validate(const Program& program) { Validator(program).run(); }

}  // namespace npusim
