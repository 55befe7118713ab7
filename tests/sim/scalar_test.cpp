#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

/// Asking for detail makes every scalar instruction take the careful path.
struct Stepping : Listener {
  [[nodiscard]] bool wants_detail() const override { return true; }
};

/// Runs on the interpreter's fast path and on the careful one, which must agree.
Outcome run_both_ways(const std::string& text, const std::string& chip = "") {
  INFO(text);
  Outcome fast = run_assembly(text, {}, chip);
  Stepping stepping;
  const Outcome careful = run_assembly(text, {}, chip, {.listeners = {&stepping}});
  REQUIRE(fast.tensors == careful.tensors);
  REQUIRE(fast.summary() == careful.summary());
  REQUIRE(fast.executions == careful.executions);
  REQUIRE(fast.timing.cycles == careful.timing.cycles);
  return fast;
}

TEST_CASE("random scalar loops give the same results on the fast and the careful path") {
  std::mt19937_64 random(1);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::array integer_ops{"add", "sub", "mul", "and", "or",
                               "xor", "shl", "shr", "min", "setlt"};
  const std::array integers{"i64", "u64", "i32", "u32", "i32", "u32", "i16", "u8"};
  const std::array floats{"f16", "f32", "f64"};
  for (int program = 0; program < 200; ++program) {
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
    run_both_ways(text + "add r9, r9, 8\nblt r9, 64, loop\n",
                  program % 2 == 0 ? "ascend310" : "mlu270");
  }
}

TEST_CASE("a recurrence reads back what it has just stored") {
  const Outcome outcome = run_both_ways(R"(.output y u64 2000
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
  const Outcome outcome = run_both_ways(R"(.output y u16 4096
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
    return run_both_ways(fmt::format(fmt::runtime(walk), before, buffer)).summary();
  };
  CHECK(run("", "@x") == "8: error out-of-bounds\n");
  CHECK(run("", "@a") == "9: error uninitialized\n");
  CHECK(run("copy.i32 @a+256, @x, length=5", "@a") == "8: error race\n");
}

TEST_CASE("instructions are counted through loops and calls") {
  const Outcome outcome = run_both_ways(R"(mov r1, 0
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
  CHECK(run_assembly(text, {}, "", {.instruction_limit = 2001}).summary() == "");
  CHECK(!run_assembly(text, {}, "", {.instruction_limit = 1990}).completed);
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
