#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

/// Asking for detail makes every scalar instruction take the careful path.
struct Stepping : Listener {
  [[nodiscard]] bool wants_detail() const override { return true; }
};

void require_same(const Outcome& outcome, const Outcome& careful) {
  REQUIRE(outcome.tensors == careful.tensors);
  REQUIRE(outcome.summary() == careful.summary());
  REQUIRE(outcome.executions == careful.executions);
  REQUIRE(outcome.timing.cycles == careful.timing.cycles);
  REQUIRE(outcome.printed == careful.printed);
}

/// Runs on the careful path, interpreted and compiled, which must all agree. A loop that is
/// compiled late has shown what its windows are like, and whether it is worth hoisting its
/// accesses.
Outcome run_all_ways(const std::string& text, const std::string& chip = "",
                     int64_t compile_after = 0) {
  INFO(text);
  Stepping stepping;
  const Outcome careful = run_assembly(text, {}, chip, {.listeners = {&stepping}});
  const Outcome interpreted = run_assembly(text, {}, chip);
  Outcome compiled = run_assembly(text, {}, chip, {.compile_after = compile_after});
  require_same(interpreted, careful);
  require_same(compiled, careful);
  REQUIRE(interpreted.compiled_loops == 0);
  for (size_t i = 0; i < compiled.findings.size(); ++i) {
    REQUIRE(compiled.findings[i].message == interpreted.findings[i].message);
    REQUIRE(compiled.findings[i].count == interpreted.findings[i].count);
  }
  return compiled;
}

TEST_CASE("random scalar loops give the same results careful, interpreted and compiled") {
  std::mt19937_64 random(1);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::array integer_ops{"add", "sub", "mul", "and", "or",
                               "xor", "shl", "shr", "min", "setlt"};
  const std::array integers{"i64", "u64", "i32", "u32", "i32", "u32", "i16", "u8"};
  const std::array floats{"f16", "f32", "f64"};
  for (int program = 0; program < 120; ++program) {
    std::string text = ".output y u64 4x8\nmov r9, 0\n";
    for (int reg = 0; reg < 4; ++reg) {
      text += fmt::format("mov r{}, {:#x}\n", reg, random());
    }
    text += "loop:\n";
    const char* usual = any(integers);
    for (int line = 0; line < 12; ++line) {
      const std::array regs{random() % 4, random() % 4, random() % 4};
      const char* type = random() % 4 == 0 ? any(integers) : usual;
      switch (random() % 12) {
        case 0:
          text += fmt::format("cvt.{}.{} r{}, r{}\n", any(floats), type, regs[0], regs[1]);
          break;
        case 1:
          text += fmt::format("cvt.{}.{}.zero r{}, r{}\n", type, any(floats), regs[0], regs[1]);
          break;
        case 2:
          text += fmt::format("cvt.{}.{} r{}, r{}\n", type, any(integers), regs[0], regs[1]);
          break;
        case 3:
          text += fmt::format("and r8, r{}, 0xbfff\n{}.f16 r{}, r8, 3.7\n", regs[1],
                              any(std::array{"add", "mul", "div"}), regs[0]);
          break;
        case 4:
          text +=
              fmt::format("{}.{} r{}, r{}, skip{}\nadd r0, r0, 1\nskip{}:\n",
                          any(std::array{"blt", "bne", "ble"}), type, regs[0], regs[1], line, line);
          break;
        default:
          text += fmt::format("{}.{} r{}, r{}, r{}\n", any(integer_ops), type, regs[0], regs[1],
                              regs[2]);
      }
    }
    for (int reg = 0; reg < 4; ++reg) {
      text += fmt::format("st.u64 @y+{}, r9, r{}\n", 64 * reg, reg);
    }
    const Outcome outcome = run_all_ways(text + "add r9, r9, 8\nblt r9, 64, loop\n",
                                         program % 2 == 0 ? "ascend310" : "mlu270");
    CHECK(outcome.compiled_loops == 1);
  }
}

/// Each type's extremes, among other numbers.
std::string special_values() {
  std::string text;
  int at = 0;
  for (const uint64_t bits : std::initializer_list<uint64_t>{0,
                                                             1,
                                                             3,
                                                             0x7f,
                                                             0x80,
                                                             0x3c01,
                                                             0x7bff,
                                                             0x7c00,
                                                             0x7c01,
                                                             0x7f81,
                                                             0x8000,
                                                             0xfe01,
                                                             0xc640,
                                                             0x3f800001,
                                                             0x4b7fffff,
                                                             0x7f7fffff,
                                                             0x7f800001,
                                                             0x80000000,
                                                             0xc0490fdb,
                                                             0x3fe0000000000001,
                                                             0x4000000000000000,
                                                             0x43e0000000000000,
                                                             0x7ff0000000000000,
                                                             0x8000000000000000,
                                                             ~uint64_t{0}}) {
    text += fmt::format("st.u64 @values, {}, {:#x}\n", 8 * at++, bits);
  }
  return text;
}

TEST_CASE("every step gives the careful path's result for every pair of special values") {
  for (int index = 0; index < kDTypeCount; ++index) {
    const auto type = static_cast<DType>(index);
    const std::string_view suffix = suffix_of(type);
    std::vector<std::string> lines;
    for (const InstructionInfo& row : kInstructions) {
      if (row.family == Family::arithmetic && contains(row.types, type)) {
        const bool needs_divisor = row.has(Trait::divides) && !is_float(type);
        lines.push_back(fmt::format("{}.{} %r, %a{}", row.mnemonic, suffix,
                                    needs_divisor             ? ", %odd"
                                    : row.operands.size() > 2 ? ", %b"
                                                              : ""));
      } else if (row.is_conditional_branch()) {
        lines.push_back(
            fmt::format("mov %r, 0\n{0}.{1} %a, %b, {0}\nmov %r, 1\n{0}:", row.mnemonic, suffix));
      }
    }
    for (int to = 0; to < kDTypeCount; ++to) {
      const bool truncates = is_float(type) && !is_float(static_cast<DType>(to));
      lines.push_back(fmt::format("cvt.{}.{}{} %r, %a", suffix_of(static_cast<DType>(to)), suffix,
                                  truncates ? ".zero" : ""));
    }
    lines.push_back(fmt::format("select.{} %r, %b, %a, %odd", suffix));
    // A loop for each, as compiled code is left until the next trip once a step needs care.
    std::string text = fmt::format(".output y u64 {}\n.buffer values stack 0 200\n{}mov %to, @y\n",
                                   625 * lines.size(), special_values());
    for (size_t line = 0; line < lines.size(); ++line) {
      text += fmt::format(R"(mov %pair, 0
        loop{0}:
          div %at, %pair, 25
          mul %at, %at, 8
          ld.{1} %a, @values, %at
          rem %at, %pair, 25
          mul %at, %at, 8
          ld.{1} %b, @values, %at
          or %odd, %b, 1
          {2}
          st.u64 %to, 0, %r
          add %to, %to, 8
          add %pair, %pair, 1
          blt %pair, 625, loop{0}
          )",
                          line, suffix, lines[line]);
    }
    for (const char* chip : {"mlu270", "ascend310"}) {
      if (type == DType::f16 || chip[0] == 'm') {
        const Outcome outcome = run_all_ways(text, chip);
        CHECK(outcome.completed);
        CHECK(outcome.compiled_loops == std::ssize(lines));
      }
    }
  }
}

TEST_CASE("random nests of loops that load and store give the same results all ways") {
  std::mt19937_64 random(2);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  int completed = 0;
  for (int program = 0; program < 40; ++program) {
    std::string text = R"(.input x u32 256
      .output y u32 1024 zeroed
      .buffer a ub 0 1024
      .buffer b ub 1024 1024
      copy.u32 @a, @x, length=32
      copy.u32 @b, @x, length=)";
    text += random() % 4 == 0 ? "16" : "32";
    text += "\nbarrier all\nmov r0, 1\nmov r1, 2\nmov r2, 3\n";
    int labels = 0;
    const auto add_lines = [&](const auto& self, int depth) -> void {
      for (int left = 2 + random() % 4; left > 0; --left) {
        const auto to = random() % 3;
        const auto from = random() % 3;
        const int label = labels++;
        const auto access = [&](const char* format) {
          const auto [type, mask] = any(
              std::array{std::pair{"u32", 1020}, std::pair{"i16", 1022}, std::pair{"u8", 1023}});
          text += fmt::format("and %at, r{}, {}\n", from, random() % 40 == 0 ? 2047 : mask);
          text += fmt::format(fmt::runtime(format), type, to, any(std::array{"@a", "@b", "@y"}));
        };
        switch (random() % (depth < 3 ? 9 : 6)) {
          case 0: access("ld.{0} %t, {2}, %at\nadd r{1}, r{1}, %t\n"); break;
          case 1:
          case 2: access("st.{0} {2}, %at, r{1}\n"); break;
          case 3:
            text +=
                fmt::format("mul r{0}, r{0}, 77\nshr %t, r{1}, 3\nxor r{0}, r{0}, %t\n", to, from);
            break;
          case 4: text += fmt::format("add.i32 r{}, r{}, {}\n", to, from, random() % 9); break;
          case 5:
            text += fmt::format("and %t, r{0}, 15\nbne %t, 0, on{1}\n{2}\non{1}:\n", from, label,
                                any(std::array{"print \"%d\", %t", "barrier all", "call other"}));
            break;
          case 6:
            text += fmt::format("and %t, r{}, 4\nbeq %t, 0, skip{}\n", from, label);
            self(self, depth + 1);
            text += fmt::format("skip{}:\n", label);
            break;
          default:
            text += fmt::format("mov %i{0}, 0\nloop{0}:\n", label);
            self(self, depth + 1);
            text += fmt::format("add %i{0}, %i{0}, 1\nblt %i{0}, {1}, loop{0}\n", label,
                                2 + random() % 12);
        }
      }
    };
    text += "mov %round, 0\nround:\n";
    add_lines(add_lines, 1);
    text += R"(add %round, %round, 1
      blt %round, 20, round
      barrier all
      copy.u32 @y+2048, @a, length=32
      st.u32 @y, 4000, r0
      exit
    other:
      add r1, r1, r2
      ret)";
    completed += run_all_ways(text, "ascend910b").completed ? 1 : 0;
  }
  CHECK(completed > 20);
}

/// Loops whose accesses move by fixed strides, among much that can go wrong in mid-loop.
std::string random_strided_loops(std::mt19937_64& random) {
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto one_in = [&](int odds) { return random() % odds == 0; };
  std::string text = fmt::format(R"(.input x u32 1024
    .output y u32 3072 {}
    .output z u32 2048
    .buffer a ub 0 4096
    .buffer b ub 4096 4096
    .buffer s stack 0 4096
  fill:
    st.u64 @s, %at, %at
    add %at, %at, 8
    blt %at, 4096, fill
    copy.u32 @a, @x, length=128
    copy.u32 @b, @x, length={}
    barrier all
    {}
    mov %sum, 1
    mov %round, 0
    undef %found
    round:
    )",
                                 one_in(3) ? "" : "zeroed", one_in(2) ? 128 : 64,
                                 one_in(6) ? "copy.u32 @a+2560, @x, length=8" : "");
  for (int loop = 0; loop < 2; ++loop) {
    const int trips = 50 + static_cast<int>(random() % 200);
    std::string body;
    std::string advance;
    for (int line = 1 + static_cast<int>(random() % 4); line > 0; --line) {
      const std::string name = fmt::format("p{}_{}", loop, line);
      const auto [type, size] = any(std::array{std::pair{"u32", 4}, std::pair{"u32", 4},
                                               std::pair{"i16", 2}, std::pair{"u8", 1}});
      const int stride = one_in(30) ? 3 : size * any(std::array{1, 1, 1, -1, -1, 0, 2, -3});
      const int start = one_in(15) ? 3968 : 2048 + size * static_cast<int>(random() % 3);
      const bool stores = one_in(2);
      const char* buffer = any(std::array{"@a", "@b", "@s", "@y", stores ? "@y" : "@x"});
      text += fmt::format("add %{0}, {1}, {2}\nmov %{0}_step, {3}\n", name, buffer, start, stride);
      std::string offset = "0";
      if (one_in(5)) {
        body += fmt::format("and %at, %sum, {}\nmul %at, %at, {}\n",
                            any(std::array{7, 254, 255, 511}), size);
        offset = "%at";
      } else if (one_in(3)) {
        body += fmt::format("mul %at, %i, {}\n", stride);
        offset = "%at";
      } else {
        (one_in(2) ? body : advance) += fmt::format("add %{0}, %{0}, %{0}_step\n", name);
      }
      const std::string access =
          stores ? fmt::format("st.{} %{}, {}, %sum\n", type, name, offset)
                 : fmt::format("ld.{} %t, %{}, {}\nadd %sum, %sum, %t\n", type, name, offset);
      const auto rarely = [&](const std::string& lines) {
        return fmt::format("bne %i, {}, {}\n{}{}:\n", random() % trips, name, lines, name);
      };
      switch (random() % 12) {
        case 0:
          body += fmt::format("and %t, %i, 2\nbeq %t, 0, {0}\n{1}{0}:\n", name, access);
          break;
        case 1:
          body += fmt::format("beq %i, {}, done{}\n{}", 48 + random() % trips, loop, access);
          break;
        case 2: body += rarely("print \"%d\", %i\n") + access; break;
        case 3: body += rarely("mov %found, %i\n") + access; break;
        case 4: body += access + rarely("add %sum, %sum, %found\n"); break;
        case 5: body += access + "cvt.f16.i64 %t, %i\nmul.f16 %t, %t, 600\n"; break;
        default: body += access;
      }
    }
    text +=
        fmt::format("mov %i, 0\nloop{0}:\n{1}{2}add %i, %i, 1\nblt %i, {3}, loop{0}\ndone{0}:\n{4}",
                    loop, body, advance, trips, one_in(3) ? "barrier all\n" : "");
  }
  return text + R"(add %round, %round, 1
    blt %round, 3, round
    barrier all
    copy.u32 @z, @a, length=128
    copy.u32 @z+4096, @b, length=128
    st.u32 @y, 0, %sum)";
}

TEST_CASE("random strided loops give the same results all ways, and the same faults") {
  std::mt19937_64 random(4);
  int compiled_loops = 0;
  int clean = 0;
  std::set<FindingKind> kinds;
  for (int program = 0; program < 100; ++program) {
    const Outcome outcome = run_all_ways(random_strided_loops(random), "ascend910b", 100);
    compiled_loops += outcome.compiled_loops;
    clean += outcome.findings.empty() ? 1 : 0;
    for (const Finding& finding : outcome.findings) {
      kinds.insert(finding.kind);
    }
  }
  CHECK(compiled_loops > 200);
  CHECK(clean > 5);
  for (const FindingKind kind :
       {FindingKind::out_of_bounds, FindingKind::race, FindingKind::uninitialized,
        FindingKind::unwritten_output, FindingKind::numeric_overflow}) {
    CAPTURE(name_of(kind));
    CHECK(kinds.contains(kind));
  }
}

TEST_CASE("a register that only some paths set leaves its loop compiled, and is still followed") {
  const auto search = [](int wanted) {
    return run_all_ways(fmt::format(R"(.input x u32 4000
      .output y i64 1
      undef %found
      mov %at, 0
    loop:
      ld.u32 %value, @x, %at
      bne %value, {}, next
      mov %found, %at
    next:
      add %at, %at, 4
      blt %at, 16000, loop
      st @y, 0, %found)",
                                    wanted),
                        "", 100);
  };
  // Element i holds i % 101 + 1.
  const Outcome found = search(101);
  CHECK(found.values<int64_t>("y")[0] == 4 * (38 * 101 + 100));
  CHECK(found.summary() == "");
  const Outcome missing = search(102);
  CHECK(missing.compiled_loops == 1);
  CHECK(missing.summary() == "12: error uninitialized\n");
}

TEST_CASE("a loop is compiled only once it has earned it") {
  const auto compiled_loops = [](int trips, int blocks, const char* who) {
    const std::string text = fmt::format(
        ".blocks {}\n.cores {}\nspecial r2, block_id\nmov r1, 0\n{}\nloop:\nadd r1, r1, 1\nblt r1, "
        "{}, loop\nend:",
        blocks, blocks, who, trips);
    return run_assembly(text, {}, "", {.threads = 1, .compile_after = 100'000}).compiled_loops;
  };
  CHECK(compiled_loops(40'000, 1, "") == 0);
  CHECK(compiled_loops(60'000, 1, "") == 1);
  CHECK(compiled_loops(4'000, 16, "") == 1);
  CHECK(compiled_loops(4'000, 16, "bne r2, 0, end") == 0);
  // It is known to be hot long before the limit.
  CHECK(run_assembly("loop:\nadd r1, r1, 1\nblt r1, 60000, loop", {}, "",
                     {.instruction_limit = 5'000, .compile_after = 100'000})
            .compiled_loops == 1);
}

TEST_CASE("a recurrence reads back what it has just stored") {
  const Outcome outcome = run_all_ways(R"(.output y u64 2000
    st.u64 @y, 0, 1
    st.u64 @y, 8, 1
    mov %at, 16
  loop:
    add %here, @y, %at
    ld.u64 %a, %here, -8
    ld.u64 %b, %here, -16
    add %a, %a, %b
    st.u64 %here, 0, %a
    add %at, %at, 8
    blt %at, 16000, loop)");
  std::vector<uint64_t> expected{1, 1};
  while (expected.size() < 2000) {
    expected.push_back(expected.back() + expected[expected.size() - 2]);
  }
  CHECK(outcome.values<uint64_t>("y") == expected);
  CHECK(outcome.summary() == "");
}

TEST_CASE("scattered stores leave exactly the other elements unwritten") {
  // 7 is coprime to 4096, so 4095 trips reach every element but 7 * 4095 % 4096.
  const Outcome outcome = run_all_ways(R"(.output y u16 4096
    mov %i, 0
  loop:
    mul %at, %i, 14
    and %at, %at, 8191
    st.u16 @y, %at, %i
    add %i, %i, 1
    blt %i, 4095, loop)");
  REQUIRE(outcome.summary() == "6: error unwritten-output\n");
  CHECK(outcome.findings[0].message.find("elements 4089 (2 B)") != std::string::npos);
  CHECK(outcome.values<uint16_t>("y")[14] == 2);
}

TEST_CASE("a loop's accesses are checked on every trip") {
  const std::string walk = R"(.input x i32 100
    .buffer a ub 0 512
    copy.i32 @a, @x, length=8
    barrier all
    {}
    mov %at, 0
  loop:
    ld.i32 %value, {}, %at
    beq %value, 0, end
    add %at, %at, 4
    blt %at, 404, loop
  end:)";
  const auto run = [&](const char* before, const char* buffer) {
    return run_all_ways(fmt::format(fmt::runtime(walk), before, buffer)).summary();
  };
  CHECK(run("", "@x") == "8: error out-of-bounds\n");
  CHECK(run("", "@a") == "9: error uninitialized\n");
  CHECK(run("copy.i32 @a+256, @x, length=5", "@a") == "8: error race\n");
}

TEST_CASE("instructions are counted through loops and calls") {
  const Outcome outcome = run_all_ways(R"(mov r1, 0
  loop:
    call twice
    blt r1, 10, loop
    print "%d of %5.2f%%\n", r1, f64(2.5)
    exit
  twice:
    add r1, r1, 2
    ret)");
  CHECK(outcome.executions == std::vector<int64_t>{1, 5, 5, 1, 1, 5, 5});
  CHECK(outcome.instructions.scalar == 23);
  CHECK(outcome.printed == "10 of  2.50%\n");
}

TEST_CASE("the instruction limit holds on both sides") {
  const std::string text = "mov r1, 0\nloop:\nadd r1, r1, 1\nblt r1, 1000, loop";
  for (const int64_t after : {int64_t{0}, INT64_MAX}) {
    CHECK(
        run_assembly(text, {}, "", {.instruction_limit = 2001, .compile_after = after}).summary() ==
        "");
    CHECK(
        !run_assembly(text, {}, "", {.instruction_limit = 1990, .compile_after = after}).completed);
  }
}

TEST_CASE("blocks outnumber cores, and each starts afresh") {
  const Outcome outcome = run_assembly(R"(.blocks 7
    .cores 3
    .output y i64 7x8 zeroed
    special %block, block_id
    special %core, core_id
    mul %at, %block, 64
    add %count, %count, 1
    mul %core, %core, %count
    st @y, %at, %core)");
  for (size_t block = 0; block < 7; ++block) {
    CHECK(outcome.values<int64_t>("y")[8 * block] == block % 3);
  }
  CHECK(outcome.summary() == "");
}

TEST_CASE("a store to an input changes only the kernel's copy") {
  const Outcome outcome = run_assembly(R"(.input x i32 2
    .output y i32 1
    st.i32 @x, 4, 9
    ld.i32 r1, @x, 4
    st.i32 @y, 0, r1)",
                                       {{"x", bytes_of<int32_t>({1, 2})}});
  CHECK(outcome.values<int32_t>("x") == std::vector{1, 2});
  CHECK(outcome.values<int32_t>("y") == std::vector{9});
}

TEST_CASE("a huge tensor is allocated only where it is touched") {
  const Outcome outcome = run_assembly(R"(.workspace w i64 17179869184
    .output y i64 1
    st @w, 100000000000, 42
    ld r1, @w, 100000000000
    st @y, 0, r1)");
  CHECK(outcome.values<int64_t>("y") == std::vector<int64_t>{42});
  CHECK(outcome.summary() == "");
}

}  // namespace
}  // namespace npusim::test
