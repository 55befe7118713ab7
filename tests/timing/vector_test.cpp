#include "tests/timing/harness.h"

namespace npusim::timing_tests {
namespace {

const std::string kBuffer = ".buffer u ub 0 196608 zeroed\n";
constexpr int kRepeats = 16;

/// An add with its operands at these UB addresses.
InstructionTiming add_at(int destination, int first, int second, const char* settings = "") {
  static const Chip chip = load_chip("ascend910b");
  return time_of(chip, kBuffer + fmt::format("vadd.f16 @u+{}, @u+{}, @u+{}, repeat={}{}",
                                             destination, first, second, kRepeats, settings))
      .instructions[0];
}

TEST_CASE("a vector instruction takes its repeats and the latency, which streaming hides") {
  for (const char* latency : {"0", "22", "50"}) {
    const Chip chip = changed(load_chip("ascend910b"), {{"vector.latency_cycles", latency}});
    const VectorTiming& vector = chip.timing->vector;
    const auto per_repeat =
        static_cast<int64_t>(vector.rate(Opcode::vexp, DType::f16, DType::f16).cycles);
    const std::string exp = "vexp.f16 @u+65536, @u, repeat=10\n";
    const int64_t work = 10 * per_repeat;
    CHECK(busy(chip, "v", kBuffer + exp) == work + vector.latency_cycles);
    CHECK(busy(chip, "v", kBuffer + times(5, exp)) == 5 * work + vector.latency_cycles);
    CHECK(busy(chip, "v", kBuffer + times(5, exp + "barrier v\n")) ==
          5 * (work + vector.latency_cycles));
  }
}

TEST_CASE("short vector instructions take the least time") {
  const Chip chip = load_chip("ascend910b");
  const VectorTiming& vector = chip.timing->vector;
  for (int64_t repeats = vector.least_cycles - 1; repeats <= vector.least_cycles + 1; ++repeats) {
    const std::string abs = fmt::format("vabs.f32 @u+65536, @u, repeat={}\n", repeats);
    CHECK(busy(chip, "v", kBuffer + times(4, abs)) ==
          4 * std::max(repeats, vector.least_cycles) + vector.latency_cycles);
  }
}

TEST_CASE("two sources conflict unless they lie half the bank groups apart") {
  CHECK(add_at(131072, 0, 65536 + 256).conflict_cycles == 0);
  for (const int offset : {0, 32, 224, 288, 480}) {
    const InstructionTiming add = add_at(131072, 0, 65536 + offset);
    CHECK(add.conflict_cycles == kRepeats);
    CHECK(add.conflict_operands == std::array<uint8_t, 2>{1, 2});
    CHECK(
        add_at(131072, 0, 65536 + offset + static_cast<int>(add.conflict_offset)).conflict_cycles ==
        0);
  }
  // One block that both sources name is read once, and a mask leaves blocks unread.
  CHECK(add_at(131072, 0, 0).conflict_cycles == 0);
  CHECK(add_at(131072, 0, 65536 + 128, ", mask=64").conflict_cycles == 0);
  CHECK(add_at(131072, 0, 65536 + 128, ", mask=65").conflict_cycles == kRepeats);
  // A source that stands still meets the other in every second repeat.
  CHECK(add_at(131072, 0, 65536, ", rep=(8, 8, 0)").conflict_cycles == kRepeats / 2);
}

TEST_CASE("a block stride costs a cycle for each block in the fullest group") {
  const Chip chip = load_chip("ascend910b");
  for (const auto& [stride, cycles] :
       {std::pair{0, 1}, {1, 1}, {2, 1}, {3, 1}, {4, 2}, {8, 4}, {16, 8}, {17, 1}}) {
    const int64_t expected = kRepeats * cycles + chip.timing->vector.latency_cycles;
    const auto copy = [&](int to, int from) {
      return busy(chip, "v",
                  kBuffer + fmt::format("vabs.f16 @u+65536, @u, repeat={}, blk=({}, {})", kRepeats,
                                        to, from));
    };
    CHECK(copy(1, stride) == expected);
    CHECK(copy(std::max(stride, 1), 1) == expected);
  }
}

TEST_CASE("a write conflicts with a read that shares some of its banks, but not all") {
  CHECK(add_at(16384, 0, 8192 + 256).conflict_cycles == 0);
  CHECK(add_at(65536 + 32, 0, 8192 + 256).conflict_cycles == 0);
  const InstructionTiming add = add_at(16384 + 32, 0, 8192 + 256);
  CHECK(add.conflict_cycles ==
        std::ceil(kRepeats * load_chip("ascend910b").timing->vector.read_write_conflict_cycles));
  CHECK(add.conflict_operands[1] == 0);
  CHECK(add_at(16384 + 32 + static_cast<int>(add.conflict_offset), 0, 8192 + 256).conflict_cycles ==
        0);
}

TEST_CASE("a comparison pays for bits that end inside a block") {
  const Chip chip = load_chip("ascend910b");
  const VectorTiming& vector = chip.timing->vector;
  const auto compare = [&](int repeats) {
    return busy(chip, "v",
                kBuffer + fmt::format("vcmps_lt.f32 @u+65536, @u, 0, repeat={}", repeats)) -
           vector.latency_cycles;
  };
  REQUIRE(vector.partial_block_cycles > 0);
  CHECK(compare(8) == 8);
  CHECK(compare(9) == 9 + vector.partial_block_cycles);
}

TEST_CASE("tensor form counts channels by lane, strides and work in place") {
  const Chip chip = load_chip("bm1684x");
  const auto abs = [&](const std::string& operands) {
    return busy(chip, "bdc", ".buffer m lmem 0 65536 zeroed\nvabs.f32 " + operands);
  };
  CHECK(abs("@m+32768, @m, shape=(1, 64, 1, 16)") == 1);
  CHECK(abs("@m+32768, @m, shape=(1, 64, 1, 17)") == 2);
  CHECK(abs("@m+32768, @m, shape=(3, 65, 2, 16)") == 3 * 2 * 2);
  CHECK(abs("@m+294912, @m+262144, shape=(1, 64, 1, 16)") == 2);
  CHECK(abs("@m, @m, shape=(1, 64, 4, 16)") == 2 * 4);
  CHECK(abs("@m+32768, @m, shape=(1, 1, 1, 32), stride1=(0, 0, 0, 3)") == 3 * 2);
}

TEST_CASE("an instruction in a loop costs what its current addresses make it") {
  const Chip chip = load_chip("bm1684x");
  const std::string loop = R"(.buffer m lmem 0 65536 zeroed
    mov %at, 0
  again:
    add %from, @m, %at
    vabs.f32 @m+16384, %from, shape=(1, 64, 4, 16)
    add %at, %at, 8192
    blt %at, 40960, again
  )";
  // The third of the five rounds works in place.
  CHECK(busy(chip, "bdc", loop) == 4 * 4 + 2 * 4);
}

TEST_CASE("an ordered pipe does not overlap its instructions") {
  const Chip chip = load_chip("mlu270");
  const std::string add = "vadd.f32 @n, @n+4096, @n+8192, count=320\n";
  CHECK(busy(chip, "compute", ".buffer n nram 0 16384 zeroed\n" + times(3, add)) ==
        3 * (320 * 4 / chip.vector_bytes + chip.timing->vector.latency_cycles));
}

TEST_CASE("scalar instructions cost what the chip says") {
  const Chip chip = load_chip("ascend910b");
  const ScalarTiming& scalar = chip.timing->scalar;
  const auto cycles = [&](const char* line) {
    return core_cycles(chip, kBuffer + ".workspace g i32 8 zeroed\nmov r0, 1\n" + line) -
           scalar.alu_cycles;
  };
  CHECK(cycles("mul r0, r0, 3") == scalar.multiply_cycles);
  CHECK(cycles("rem r0, r0, 3") == scalar.divide_cycles);
  CHECK(cycles("add.f32 r0, r0, r0") == scalar.float_cycles);
  CHECK(cycles("add.f16 r0, r0, r0") == scalar.float_cycles + 3 * scalar.convert_cycles);
  CHECK(cycles("beq r0, 0, end\nend:") == scalar.alu_cycles);
  CHECK(cycles("beq r0, 1, end\nmov r0, 2\nend:") ==
        scalar.alu_cycles + scalar.taken_branch_cycles);
  CHECK(cycles("ld.i32 r0, @u, 0") == chip.timing->memories[chip.vector_memory].load_cycles);
  CHECK(cycles("st.i32 @g, 0, r0") == chip.timing->memories[kGlobalMemory].store_cycles);
}

}  // namespace
}  // namespace npusim::timing_tests
