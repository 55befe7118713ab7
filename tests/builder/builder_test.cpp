#include <doctest/doctest.h>

#include "isa/errors.h"
#include "isa/numbers.h"
#include "tests/builder/harness.h"

namespace npusim::builder_tests {
namespace {

using doctest::Contains;

/// Moves 64 words.
void copy(Builder& b, const Array& to, const Array& from) {
  b.emit(Opcode::copy, DType::i32, {to.address, from.address}, {{Field::length, 8}});
}

void twice(Builder& b, const Array& to, const Array& from) {
  b.emit(Opcode::vadd, DType::i32, {to.address, from.address, from.address});
}

std::vector<int64_t> addresses(const Program& program) {
  std::vector<int64_t> result;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode == Opcode::alloc) {
      result.push_back(instruction.operands[1].value);
    }
  }
  return result;
}

TEST_CASE("constants fold with C's rules") {
  CHECK((Value(-7) / 2).known() == -3);
  CHECK((Value(-7) % 2).known() == -1);
  CHECK(round_up(33, 32).known() == 64);
  CHECK((cast(200, DType::u8) + 100).known() == 44);
  CHECK((cast(-1, DType::i32) < cast(1, DType::u32)).known() == 0);
  CHECK((cast(1, DType::i16) + cast(1, DType::i32)).type == DType::i32);
  CHECK((cast(1, DType::i64) * 0.5).type == DType::f32);
  CHECK(cast(-2.9, DType::i32).known() == -2);
  CHECK(reinterpret(cast(-1.0, DType::f32), DType::i32).known() == int32_t{-0x40800000});
  CHECK_THROWS_WITH_AS(Value(1) / 0, Contains("division by zero"), InputError);
  CHECK_THROWS_WITH_AS(Value(1.5) & 1, Contains("'and'"), InputError);
}

TEST_CASE("registers compute what constants fold to") {
  const auto formula = [](const Value& a, const Value& b) {
    const Value narrow = cast(a, DType::i8) * cast(b, DType::u8);
    const Value bits = reinterpret(cast(a, DType::f32) / 4, DType::i32);
    return cast(select(a < b, a * 8 - b / 3, (a ^ b) % 7) + narrow + bits + min(a, b), DType::i32);
  };
  Builder b("formula", chip());
  const Array data = data_tensor(b, 1);
  const Value left = b.argument({.name = "a"});
  b.store(data, 0, formula(left, b.argument({.name = "b"})));
  const Program program = b.finish();
  for (const int64_t x : {-300, -1, 0, 77}) {
    for (const int64_t y : {-5, 0, 1000}) {
      std::vector<int32_t> result(1);
      run(program, chip(), result, {to_register(x), to_register(y)});
      CHECK(result[0] == formula(cast(x, DType::i64), cast(y, DType::i64)).known());
    }
  }
}

TEST_CASE("constant control flow leaves no instruction") {
  Builder b("folded", chip());
  const Array data = data_tensor(b, 4);
  b.for_range(3, 4, [&](const Value& index) {
    b.if_then(index == 3, [&] { b.store(data, index, 1); }, [] { FAIL("traced"); });
  });
  b.begin_for(5, 5);
  b.store(data, 0, 2);
  b.end();
  CHECK(b.finish().instructions.size() == 1);
}

TEST_CASE("a result keeps its value when its variable changes") {
  Builder b("swap", chip());
  const Array data = data_tensor(b, 3);
  const Value n = b.variable(DType::i32, b.load(data));
  const Value steps = b.variable(DType::i32, 0);
  const Value before = n + 0;
  const Value was_large = n > 20;
  b.while_loop([&] { return n != 1; },
               [&] {
                 b.assign(n, select(n % 2 == 0, n / 2, n * 3 + 1));
                 b.assign(steps, steps + 1);
               });
  b.store(data, 0, before);
  b.store(data, 1, steps);
  b.if_then(was_large, [&] { b.store(data, 2, 1); });
  std::vector<int32_t> words{27, 0, 0};
  CHECK(findings_of(run(b.finish(), chip(), words)) == "");
  // The Collatz sequence of 27 has 111 steps.
  CHECK(words == std::vector<int32_t>{27, 111, 1});
}

TEST_CASE("sibling scopes share addresses, and copies of a loop body do not") {
  Builder b("scopes", chip());
  b.buffer("outer", DType::u8, 1);
  b.scope([&] { b.buffer("first", DType::u8, 100); });
  b.for_range(0, 9, [&](const Value&) { b.scope([&] { b.buffer("inner", DType::u8, 64); }); },
              {.copies = 3});
  const Array late = b.buffer("late", DType::u8, 8);
  b.buffer("shared", DType::u8, 8, {.shares = late.address.buffer});
  b.buffer("fixed", DType::u8, 8, {.address = 64});
  CHECK(addresses(b.finish()) == std::vector<int64_t>{32, 32, 96, 160, 32, 32, 64});
}

TEST_CASE("buffers may fill the memory, and one byte more is a finding") {
  const int64_t bytes = chip().memories[chip().vector_memory].bytes;
  for (const int64_t excess : {0, 1}) {
    Builder b("full", chip());
    const Array data = data_tensor(b, 64);
    const Array tile = b.buffer("tile", DType::i32, 64);
    b.buffer("rest", DType::u8, bytes - 256 + excess);
    copy(b, tile, data);
    std::vector<int32_t> words(64);
    const Simulation simulation = run(b.finish(), chip(), words);
    REQUIRE(simulation.findings.size() == excess);
    CHECK((excess == 0 || simulation.findings[0].kind == FindingKind::memory_overflow));
  }
}

TEST_CASE("two copies of a loop overlap DMA with compute") {
  constexpr int kTrips = 41;
  const auto cycles = [&](int copies) {
    Builder b("double", chip());
    const Array data = data_tensor(b, int64_t{kTrips} * 64);
    b.assume_disjoint(data);
    const auto trip = [&](const Value& index) {
      const Array in = b.buffer("in", DType::i32, 64);
      const Array out = b.buffer("out", DType::i32, 64);
      copy(b, in, data + index * 64);
      twice(b, in, in);
      twice(b, out, in);
      copy(b, data + index * 64, out);
    };
    b.for_range(0, kTrips, trip, {.copies = copies});
    std::vector<int32_t> words(size_t{kTrips} * 64, 3);
    const Simulation simulation = run(b.finish(), chip(), words);
    CHECK(findings_of(simulation) == "");
    CHECK(std::ranges::count(words, 12) == std::ssize(words));
    return simulation.timing.cycles - simulation.timing.launch_cycles;
  };
  CHECK(cycles(2) < cycles(1) * 0.75);
}

TEST_CASE("constant ranges that do not overlap need no barrier") {
  Builder b("halves", chip());
  const Array tile = b.buffer("tile", DType::i32, 256);
  twice(b, tile, tile);
  twice(b, tile + 64, tile + 64);
  CHECK(count(b.finish(), Opcode::barrier) == 0);
  twice(b, tile + 128, tile + 56);
  CHECK(count(b.finish(), Opcode::barrier) == 1);
}

TEST_CASE("a scope without synchronisation is ordered only against its surroundings") {
  Builder b("manual", chip());
  const Array data = data_tensor(b, 64);
  const Array tile = b.buffer("tile", DType::i32, 64);
  copy(b, tile, data);
  b.begin_scope(false);
  twice(b, tile, tile);
  copy(b, data, tile);
  b.end();
  std::vector<int32_t> words(64);
  const Simulation simulation = run(b.finish(), chip(), words);
  REQUIRE(simulation.findings.size() == 1);
  CHECK(simulation.findings[0].kind == FindingKind::race);
  CHECK(simulation.findings[0].site.file == "tests/builder/builder_test.cpp");
}

TEST_CASE("automatic flags avoid the ids that the kernel uses") {
  Builder b("mixed", chip());
  const Array data = data_tensor(b, 64);
  const Array tile = b.buffer("tile", DType::i32, 64);
  const std::vector<Value> flag{b.text("MTE2"), b.text("V"), 0};
  b.emit(Opcode::set_flag, {}, flag);
  copy(b, tile, data);
  twice(b, tile, tile);
  b.emit(Opcode::wait_flag, {}, flag);
  std::vector<int32_t> words(64);
  CHECK(findings_of(run(b.finish(), chip(), words)) == "");
}

TEST_CASE("an address of unknown origin is ordered against everything") {
  Builder b("pointer", chip());
  const Array data = data_tensor(b, 64);
  const Array tile = b.buffer("tile", DType::i32, 64);
  const Value pointer = b.variable(DType::i64);
  b.assign(pointer, tile.address);
  copy(b, {pointer, DType::i32}, data);
  twice(b, tile, tile);
  copy(b, data, {pointer, DType::i32});
  std::vector<int32_t> words(64, 4);
  CHECK(findings_of(run(b.finish(), chip(), words)) == "");
  CHECK(words[63] == 8);
}

TEST_CASE("ten thousand calls on thousands of buffers lower to a program of that size") {
  Builder b("long", chip());
  const Array data = data_tensor(b, 64);
  for (int call = 0; call < 10'000; call += 4) {
    b.scope([&] {
      const Array tile = b.buffer("tile", DType::i32, 64);
      copy(b, tile, data);
      b.store(tile, 5, b.load(tile, 5) + 1);
      copy(b, data, tile);
    });
  }
  const Program program = b.finish();
  CHECK(program.instructions.size() < 50'000);
  std::vector<int32_t> words(64);
  CHECK(findings_of(run(program, chip(), words)) == "");
  CHECK(words[5] == 2500);
}

TEST_CASE("misuse names the kernel's line") {
  Builder b("wrong", chip());
  Array stale;
  b.scope([&] { stale = b.buffer("tile", DType::i32, 64); });
  b.set_location("kernel.py", 12);
  CHECK_THROWS_WITH_AS(
      b.load(stale), "kernel.py:12: buffer 'tile' is used after the end of its scope", InputError);
  CHECK_THROWS_WITH_AS(b.break_loop(), Contains("outside any loop"), InputError);
  CHECK_THROWS_WITH_AS(b.begin_else(), Contains("no open if"), InputError);
  CHECK_THROWS_WITH_AS(b.end(), Contains("to end"), InputError);
  CHECK_THROWS_WITH_AS(b.assign(1, 2), Contains("only a variable"), InputError);
  CHECK_THROWS_WITH_AS(b.buffer("odd", DType::u8, -1), Contains("-1 elements"), InputError);
  CHECK_THROWS_WITH_AS(b.emit(Opcode::vadd, DType::f16, {}), Contains("3 operands"), InputError);
  CHECK_THROWS_WITH_AS(b.emit(Opcode::jump), Contains("by itself"), InputError);
  CHECK_THROWS_WITH_AS(b.begin_for(0, 4, {.step = 0}), Contains("positive step"), InputError);
  b.begin_loop();
  b.set_location("kernel.py", 20);
  CHECK_THROWS_WITH_AS(static_cast<void>(b.finish()), Contains("kernel.py:12"), InputError);
}

}  // namespace
}  // namespace npusim::builder_tests
