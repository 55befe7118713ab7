#include <doctest/doctest.h>

#include <random>
#include <set>

#include "isa/assembly/assembly.h"
#include "isa/literals.h"
#include "isa/validate.h"
#include "tests/formats/same_program.h"

using namespace npusim;

namespace {

constexpr BufferId kTensors = 4;
constexpr BufferId kBuffers = 8;
/// The last buffer is scoped, and every register is an argument.
constexpr Register kRegisters = 6;
constexpr int kInstructionCount = 30;

class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  Program generate() {
    program_.name = text();
    program_.chip = text();
    program_.grid = {below(3), static_cast<int>(below(3)), static_cast<int>(below(3)), flip()};
    program_.register_count = kRegisters + below(2);
    for (BufferId id = 0; id < kBuffers; ++id) {
      program_.buffers.push_back(buffer(id));
    }
    for (Register index = 0; index < kRegisters; ++index) {
      program_.arguments.push_back(argument(index));
    }
    program_.instructions.assign(kInstructionCount, {.opcode = Opcode::exit});
    for (Instruction& slot : program_.instructions) {
      slot = instruction();
      add_settings(slot);
    }
    return program_;
  }

 private:
  int64_t below(uint64_t count) { return static_cast<int64_t>(random_() % count); }
  bool flip() { return below(2) == 0; }

  DType type(TypeSet types = kAnyType) {
    const auto chosen = static_cast<DType>(below(kDTypeCount));
    return types == kUntyped ? DType::i64 : contains(types, chosen) ? chosen : type(types);
  }

  std::string text() {
    static const std::vector<std::string> kTexts{
        "",     "x",      "X",   "r1",   "any", "like", "nan",    "a b",
        "t.0",  "a;b//c", "x#1", "\"\\", "1st", "张量", "\r\n\t", std::string("a\0b", 3),
        "@x+1", "%f\n"};
    return kTexts[below(kTexts.size())];
  }

  Location location() {
    std::vector<SourceLine> stack(below(4));
    for (SourceLine& line : stack) {
      line = {text(), static_cast<uint32_t>(below(3))};
    }
    Location made = program_.locate(stack, stack.empty() ? 0 : program_.intern(text()));
    made.call = program_.intern(text());
    return made;
  }

  uint64_t bits(DType of) {
    const uint64_t any = random_();
    const uint64_t nan_like = any | 0x7ff00000'7f807f80;
    const std::array<uint64_t, 4> choices{any, canonical_bits(of, any),
                                          canonical_bits(of, nan_like), any % 16};
    return choices[below(choices.size())];
  }

  Buffer buffer(BufferId id) {
    Buffer made{.name = text(),
                .type = type(),
                .zeroed = flip(),
                .is_view = flip(),
                .location = location()};
    made.role = static_cast<Buffer::Role>(id < kTensors       ? below(4)
                                          : id + 1 < kBuffers ? 4 + below(2)
                                                              : 5);
    made.memory = made.is_tensor() ? text() : text() + "m";
    made.address = below(2) * 64;
    made.size = 160 + below(2);
    if (flip()) {
      made.shape = flip() ? Shape{} : Shape{below(3), 4};
    } else {
      made.data.resize(below(160));
      std::ranges::generate(made.data, [&] { return static_cast<std::byte>(random_()); });
    }
    if (id + 1 < kTensors && flip()) {
      made.like = id + 1;
    }
    return made;
  }

  Argument argument(Register index) {
    Argument made{text(), index, type(), static_cast<Argument::Source>(below(5))};
    made.tensor = made.source == Argument::Source::user ? 0 : below(kTensors);
    made.axis = made.source == Argument::Source::dimension ? static_cast<int>(below(7)) - 3 : 0;
    made.fallback = flip() ? std::optional(bits(made.type)) : std::nullopt;
    return made;
  }

  Operand operand(char letter, DType of) {
    switch (letter) {
      case 'd': return Operand::reg(below(kRegisters));
      case 'l': return Operand::label(below(kInstructionCount + 1));
      case 'b': return flip() ? operand('d', of) : Operand::address(kBuffers - 1);
      case 'n':
      case 't': return Operand::string(program_.intern(text()));
      default: break;
    }
    const std::array<int64_t, 4> offsets{0, below(99) - 50, kMostOffset, -kMostOffset - 1};
    return flip()   ? Operand::immediate(static_cast<int64_t>(bits(of)))
           : flip() ? operand('d', of)
                    : Operand::address(below(kBuffers), offsets[below(offsets.size())]);
  }

  Instruction instruction() {
    const InstructionInfo& row = kInstructions[below(kInstructions.size())];
    Instruction made{row.opcode, type(row.types),
                     row.has_source_type() ? type(row.types) : DType::i64};
    if (row.has(Trait::rounds) && flip()) {
      made.rounding = static_cast<Rounding>(below(kRoundingCount));
    }
    made.location = location();
    const size_t count = std::min(most_operands(row), least_operands(row) + below(3));
    for (size_t i = 0; i < count; ++i) {
      const char letter = operand_letter(row, i);
      made.operands.push_back(operand(letter, letter == 'w' ? made.source_type : made.type));
    }
    return made;
  }

  /// Keeps those that the validator allows.
  void add_settings(Instruction& target) {
    for (int tries = info(target.opcode).is_operation() ? 12 : 0; tries > 0; --tries) {
      FieldInfo field;
      do {
        // Some settings are valid only after the one that picks the tensor form.
        field = tries == 12 && flip() ? info(Field::shape) : kFields[below(kFields.size())];
      } while (!info(target.opcode).takes(field.field));
      Setting& setting = target.settings.emplace_back(Setting{field.field});
      setting.values.resize(flip() ? field.most_values : 1);
      std::ranges::generate(setting.values, [&] { return operand('i', target.type); });
      try {
        validate(program_);
      } catch (const InvalidProgram&) {
        target.settings.pop_back();
      }
    }
  }

  std::mt19937_64 random_;
  Program program_{};
};

}  // namespace

TEST_CASE("random programs print and assemble to themselves") {
  std::set<Opcode> opcodes;
  std::set<Field> fields;
  // Some settings are valid only beside others, and so are rare.
  for (int seed = 0; seed < (fields.size() < kFields.size() ? 2000 : 200); ++seed) {
    const Program program = Generator(seed).generate();
    const std::string text = print(program);
    INFO(text);
    REQUIRE(same_program(assemble(text, "printed.s"), program));
    REQUIRE(print(assemble(print(program, false), "bare.s"), false) == print(program, false));
    for (const Instruction& instruction : program.instructions) {
      opcodes.insert(instruction.opcode);
      for (const Setting& setting : instruction.settings) {
        fields.insert(setting.field);
      }
    }
  }
  CHECK(opcodes.size() == kInstructions.size());
  for (const FieldInfo& field : kFields) {
    INFO(std::string(field.name));
    CHECK(fields.contains(field.field));
  }
}
