#include "isa/assembly/assembly.h"

#include <fmt/format.h>

#include "files/input_file.h"
#include "isa/validate.h"
#include "tests/formats/refusal.h"
#include "tests/formats/same_program.h"

using namespace npusim;

namespace {

const std::string kDeclarations = ".input x f16 64\n.buffer tile ub 0 2048\nmov r1, 0\n";

/// The line becomes line 4 and instruction 1.
Program with_line(const std::string& line) { return assemble(kDeclarations + line, "k.s"); }

}  // namespace

TEST_CASE("the stored sample of format version 1 assembles") {
  const Program program = assemble(read_text("tests/formats/samples/version1.s"), "v1.s");
  CHECK(program.name == "add_bias");
  CHECK(program.chip == "ascend310");
  CHECK(program.grid == Grid{.blocks = 1, .cores = 1});
  CHECK(program.register_count == 4);
  REQUIRE(program.buffers.size() == 5);
  CHECK(program.buffers[0].shape == Shape{4, 256});
  CHECK(program.buffers[1].like == 0);
  CHECK(program.buffers[2].data ==
        std::vector{std::byte{1}, std::byte{0}, std::byte{0xfe}, std::byte{0xff}});
  CHECK(program.buffers[4].name == "scratch 1");
  CHECK(program.arguments.at(0).source == Argument::Source::elements);
  CHECK(program.arguments.at(1).fallback == 0x3e00);
  REQUIRE(program.instructions.size() == 11);
  CHECK(program.describe(program.instructions[4].location) == "v1.s:22");
  CHECK(program.describe(program.instructions[5].location) == "add_bias.py:12");
  CHECK(program.strings[program.instructions[5].location.scope] == "Add");
  CHECK(program.describe(program.instructions[6].location) == "v1.s:26");
  CHECK(program.instructions[7].operands[2] == Operand::label(4));
}

TEST_CASE("operands take the type of their place") {
  const Instruction vadds =
      with_line("vadds.f16 @tile+256, r1, 1.5, repeat=8, rep=(8, 4)").instructions[1];
  CHECK(vadds.operands ==
        std::vector{Operand::address(1, 256), Operand::reg(1), Operand::immediate(0x3e00)});
  CHECK(vadds.settings ==
        std::vector<Setting>{{Field::repeat, {Operand::immediate(8)}},
                             {Field::rep, {Operand::immediate(8), Operand::immediate(4)}}});

  const Instruction cvt = with_line("cvt.f16.f32.zero r2, 2").instructions[1];
  CHECK(cvt.source_type == DType::f32);
  CHECK(cvt.rounding == Rounding::zero);
  CHECK(cvt.operands[1].value == 0x40000000);

  CHECK(with_line("vconv_scaled.f16.i32 @tile, @tile, 2").instructions[1].source_type ==
        DType::i32);

  const auto last_value = [](const std::string& line) {
    const Instruction instruction = with_line(line).instructions[1];
    return (instruction.settings.empty() ? instruction.operands
                                         : instruction.settings.back().values)
        .back()
        .value;
  };
  CHECK(last_value("copy_pad.f16 @tile, @x, length=2, pad_value=1") == 0x3c00);
  CHECK(last_value("vabs @tile, @tile, type=f32") == static_cast<int>(DType::f32));
  CHECK(last_value("vabs.f16 @tile, @tile, bits=(0, 18446744073709551615)") == -1);
  CHECK(last_value("print \"%f\", f64(2)") == 0x4000000000000000);
  CHECK(last_value("mov r2, @x - 2") == address_of(0, -2));
}

TEST_CASE("letter case, line ends, a byte order mark and tabs change nothing") {
  const Program clean = assemble(
      ".buffer t ub 0 32\nset_flag mte2, v, 0\nmov.f16 r1, inf\nvabs.f16 @t, @t, mask=1\n", "k.s");
  CHECK(same_program(clean, assemble("\xef\xbb\xbf.BUFFER\tt UB 0 0X20\r\n\tSet_Flag MTE2 ,V,0 \r"
                                     "MOV.FLOAT16 R1,INF;c\r\nVABS.F16\t@t,@t,MASK = 1//c",
                                     "k.s")));
}

TEST_CASE("an error names file, line, cause and the nearest valid name") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"vaddd.f16 @tile, @tile, @tile", "unknown instruction 'vaddd'; did you mean 'vadd'?"},
      {"vabs.f16 @tiel, @tile", "unknown buffer 'tiel'; did you mean 'tile'?"},
      {"loop: jump lop", "unknown label 'lop'; did you mean 'loop'?"},
      {"vabs.f16 @tile, @tile, repeats=2", "unknown setting 'repeats'; did you mean 'repeat'?"},
      {".inptu y f16", "unknown directive 'inptu'; did you mean 'input'?"},
      {"add %count, %cuont, 1",
       "nothing writes the unknown register '%cuont'; did you mean '%count'?"},
      {"add r1, r2, 1", "r2 is read, but no instruction writes it"},
      {"add r1, r1", "2 operands given, but the form is: add.TYPE rd, value, value"},
      {"add r1, r1, r1, r1", "too many operands"},
      {"add r1 r1 1", "expected a comma"},
      {"add 1, r1, 1", "operand 1 of add must be a register"},
      {"add r1, tile, 1", "'tile' is no operand"},
      {"add.i8 r1, r1, 128", "'128' does not fit int8"},
      {"and.f16 r1, r1, r1", "and does not take f16"},
      {"sqrt r1, r1", "a type suffix is missing"},
      {"vabs @tile, @tile", "a type suffix is missing"},
      {"vdup @tile, 1, type=f16", "a type suffix is missing"},
      {"cvt.f16 r1, r1", "a type suffix is missing"},
      {"exit.i32", "'exit.i32' has too many suffixes"},
      {"free @tile", "operand 1 of free must be a scoped buffer"},
      {"vabs.f16 @tile, @tile, mask=1, mask=2", "mask is set twice"},
      {"vabs.f16 @tile, @tile, count=8, repeat=2", "repeat belongs to the block form"},
      {"vabs.f16 @tile, @tile, length=2", "vabs has no setting length"},
      {"vabs.f16 @tile, @tile, rep=(8, 8, 8)", "rep of vabs takes 1 to 2 values, not 3"},
      {"vabs.f16 @tile, @tile, shape=(8, 8)", "shape of vabs takes 4 values, not 2"},
      {"vabs.f16 @tile, @tile, total=8, mask=2", "total decides the repeats and the mask"},
      {"copy.f16 @tile, @x, length=1, pad=(1, 1)", "copy has no setting pad"},
      {"copy.f16 @tile, @x, shape=(1, 1, 1, 8), bursts=2",
       "bursts belongs to the block or flat form"},
      {"fill.f16 @tile, 0, count=8, pitch=(32, 32)", "pitch of fill takes 1 value, not 2"},
      {"vabs.f16 @tile, @tile, exponent=2", "vabs has no setting exponent"},
      {"vdup.f16 @tile, 0, shape=(1, 1, 1, 8), stride1=(8, 8, 8, 1)",
       "vdup has no setting stride1"},
      {"vcadd.f16 @tile, @tile, index=0", "vcadd has no setting index"},
      {"vcadd.f16 @tile, @tile, count=64, repeat=2", "repeat belongs to the block form"},
      {"vtranspose.f16 @tile, @tile, repeat=2", "vtranspose has no setting repeat"},
      {"add.f32.ceil r1, 1, 2", "add takes no rounding mode"},
      {"vshr.i32.away @tile, @tile, 1", "vshr takes no rounding mode"},
      {".blocks 16777217", "the block count must be from 0 to 16777216"},
      {"mov r1, 1, repeat=2", "mov has no setting repeat"},
      {"mov r4194304, 1", "'r4194304' is past the last register"},
      {"mov r1, @x+8796093022208", "a constant byte offset must be from"},
      {"print \"oops", "the quoted text has no closing quote"},
      {"a: a:", "label 'a' is already defined on line 4"},
      {".input x f32", "buffer 'x' is already defined on line 1"},
      {".output z f16 like z", "'like' leads from 'z' round in a circle"},
      {".output z f16 like tile", "'like' must name a tensor"},
      {".arg n r5 i64 rank tile", "argument 'n' must name a tensor"},
      {".npusim 2", "this is format version 2"},
      {std::string("m\0o\0v", 5), "this is binary data or UTF-16"},
  };
  for (const auto& [line, message] : cases) {
    const std::string expected = "k.s:4: " + message;
    CHECK_REFUSED(with_line(line), expected.c_str());
  }
  CHECK_REFUSED(with_line(".loc \"a.py\" 9\nadd r1, r2, 1"), "k.s:5: r2 is read");
  CHECK_REFUSED(assemble("", "k.s"), "k.s:1: the file is empty");
  CHECK_REFUSED(assemble(".buffer t ub 0 1\n.data t i16 1", "k.s"), "k.s:1: 't' has 1 bytes");
}

TEST_CASE("validate checks a program that no assembler made") {
  Program program = with_line(".loc \"a.py\" 9\nagain: beq r1, @x, again");
  Instruction& branch = program.instructions[1];
  SUBCASE("label") { branch.operands[2].value = 3; }
  SUBCASE("register") { branch.operands[0].value = 2; }
  SUBCASE("buffer") { branch.operands[1] = Operand::address(2); }
  SUBCASE("string") { branch.location.scope = 99; }
  CHECK_REFUSED(validate(program), "a.py:9: ");
}

TEST_CASE("a chain of 'like' is accepted up to its limit") {
  std::string text = ".input t0 f16\n";
  for (int i = 1; i <= kMostLikeDepth; ++i) {
    text += fmt::format(".workspace t{} f16 like t{}\n", i, i - 1);
  }
  CHECK(assemble(text, "k.s").buffers.size() == kMostLikeDepth + 1);
  CHECK_REFUSED(assemble(text + ".output z f16 like t4096", "k.s"), "over 4096 tensors");
}

TEST_CASE("one instruction prints with its registers or with their values") {
  const Program program =
      with_line("vadds.f16 @tile, r1, r1, repeat=r1, rep=(8, 8)\nadd r1, r1, 2");
  CHECK(print_instruction(program, 1) == "vadds.f16 @tile, r1, r1, repeat=r1, rep=(8, 8)");
  const std::vector<int64_t> values{address_of(1), address_of(1, 64), 0x3e00, 3, 8, 8};
  CHECK(print_instruction(program, 1, values) ==
        "vadds.f16 @tile, @tile+64, 1.5, repeat=3, rep=(8, 8)");
  CHECK(print_instruction(program, 2, std::vector<int64_t>{7, -5, 2}) == "add r1, -5, 2");
}

TEST_CASE("the reference page has every instruction and setting") {
  const std::string page = isa_reference();
  for (const InstructionInfo& row : kInstructions) {
    CHECK(page.find("| `" + usage_of(row) + "` |") != std::string::npos);
  }
  for (const FieldInfo& field : kFields) {
    CHECK(page.find(fmt::format("| `{}` |", field.name)) != std::string::npos);
  }
}
