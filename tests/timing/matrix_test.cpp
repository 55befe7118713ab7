// Each expected time is a formula in the chip's parameters.

#include "tests/timing/harness.h"

namespace npusim::timing_tests {
namespace {

const std::string kCube = R"(
.kinds cube=1
.workspace g f16 4096x4096 zeroed
.buffer staged l1 0 262144 zeroed
.buffer a l0a 0 65536 zeroed
.buffer b l0b 0 65536 zeroed
.buffer c l0c 0 131072 zeroed
)";

double value_of(const Chip& chip, const std::string& name) {
  const std::vector<ChipParameter> all = chip_parameters(chip);
  const auto found = std::ranges::find(all, name, &ChipParameter::name);
  REQUIRE_MESSAGE(found != all.end(), name);
  return std::stod(found->value);
}

/// The cycles that one more such instruction adds to a stream of them.
double streamed(const Chip& chip, const char* pipe, const std::string& head,
                const std::string& line) {
  return static_cast<double>(busy(chip, pipe, head + times(24, line + "\n")) -
                             busy(chip, pipe, head + times(16, line + "\n"))) /
         8;
}

TEST_CASE("mmad takes a step for each product of fractals") {
  const Chip chip = changed(load_chip("ascend910b"), {{"product.byte.cycles", "3"}});
  const double setup = value_of(chip, "matrix.setup_cycles");
  const auto check = [&](const char* suffixes, const char* more, const std::string& product,
                         int depth) {
    const std::string line =
        fmt::format("mmad.{} @c, @a, @b, 0, size=(100, 60, 33){}", suffixes, more);
    const double steps =
        7 * 3 * std::ceil(60.0 / depth) * value_of(chip, "product." + product + ".cycles");
    INFO(line);
    CHECK(streamed(chip, "m", kCube, line) == steps + setup);
    CHECK(busy(chip, "m", kCube + line) == steps + setup + value_of(chip, "matrix.latency_cycles"));
  };
  check("f32.f16", "", "half", 16);
  check("f32.bf16", "", "half", 16);
  check("i32.i8", "", "byte", 32);
  check("i32.i8", ", nibbles=1", "nibble", 64);
  check("f32.f32", "", "single", 8);
  check("f32.f32", ", hf32=1", "hf32", 8);
}

TEST_CASE("each route on the chip has its own rate") {
  const Chip chip = load_chip("ascend910b");
  const auto check = [&](const std::string& unit, const char* pipe, const std::string& line,
                         int bytes) {
    const std::string head = kCube + ".buffer bias bt 0 1024\n.buffer scales fb 0 2048\n";
    const double each = bytes / value_of(chip, "unit." + unit + ".bytes_per_cycle") +
                        value_of(chip, "unit." + unit + ".setup_cycles");
    INFO(line);
    CHECK(streamed(chip, pipe, head, line) == each);
    CHECK(busy(chip, pipe, head + line) ==
          each + value_of(chip, "unit." + unit + ".latency_cycles"));
  };
  check("load_a", "mte1", "load2d.f16 @a, @staged, repeat=32", 16384);
  check("load_b", "mte1", "load2d.f16 @b, @staged, repeat=32, transpose=1", 16384);
  check("load_b", "mte1", "load2d_transpose.i8 @b, @staged, repeat=16", 16384);
  check("bias_in", "mte1", "load_bias.f32.f32 @bias, @staged, length=16", 1024);
  check("table_in", "fix", "copy.u8 @scales, @staged, length=32", 1024);
  check("sums_to_l1", "fix", "fixpipe.f16.f32 @staged, @c, 0, size=(64, 64)", 16384);
}

TEST_CASE("each route to and from global memory has its own rate") {
  // With no wait for an answer, only the port's rate is left.
  const Chip chip = changed(
      load_chip("ascend910b"),
      {{"dma.outstanding_requests", "100000"}, {"unit.fetch_nz.outstanding_requests", "100000"}});
  const auto check = [&](const std::string& unit, const char* pipe, const std::string& line) {
    INFO(line);
    CHECK(
        streamed(chip, pipe, kCube, line) ==
        doctest::Approx(65536 / value_of(chip, "unit." + unit + ".bytes_per_cycle")).epsilon(0.01));
  };
  check("copy_l1", "mte2", "copy.f16 @staged, @g, length=2048");
  check("fetch_l0", "mte2", "load2d.f16 @a, @g, repeat=128");
  check("fetch_nz", "mte2", "nd2nz.f16 @staged, @g, size=(128, 256), row_stride=(1, 4096)");
  check("sums_out", "fix", "fixpipe.f16.f32 @g, @c, 0, size=(128, 256), layout=1, row_stride=4096");
  CHECK(streamed(chip, "fix", kCube, "fixpipe.f16.f32 @g, @c, 0, size=(16, 16)") ==
        value_of(chip, "unit.sums_out.least_cycles"));
}

TEST_CASE("load3d reads more slowly at wider steps, and across rows of the image") {
  const Chip chip = load_chip("ascend910b");
  const double read = value_of(chip, "matrix.window_cycles");
  const auto per_fractal = [&](const char* to, int width, int step) {
    const std::string line = fmt::format(
        "load3d.f16 @{}, @staged, image=(16, {}), channels=16, step=(1, {}), size=(64, 16)", to,
        width, step);
    return (streamed(chip, "mte1", kCube, line) - value_of(chip, "unit.load_a.setup_cycles")) / 4;
  };
  CHECK(per_fractal("a", 64, 1) == 512 / value_of(chip, "unit.load_a.bytes_per_cycle"));
  CHECK(per_fractal("b", 64, 1) == 512 / value_of(chip, "unit.load_b.bytes_per_cycle"));
  CHECK(per_fractal("a", 256, 4) == 4 * read);
  CHECK(per_fractal("a", 192, 3) == 8 * read);
  CHECK(per_fractal("a", 4, 1) == read + 4);
}

TEST_CASE("with the unit flag a store overlaps the last product, and the next product the store") {
  const Chip chip = load_chip("ascend910b");
  const std::string product = "mmad.f32.f16 @c, @a, @b, 0, size=(128, 64, 256)";
  const std::string store = "fixpipe.f32.f32 @g, @c, 0, size=(128, 256), layout=1";
  const int64_t multiplying = busy(chip, "m", kCube + product);
  const int64_t storing = busy(chip, "fix", kCube + store);
  const std::string both = product + ", unit_flag=3\n" + store + ", unit_flag=3\n";
  const int64_t lag = chip.matrix.latency_cycles;
  const int64_t once = core_cycles(chip, kCube + both);
  REQUIRE(storing > multiplying);
  CHECK(once == chip.timing->scalar.issue_cycles + lag + storing);
  // The second product ends `lag` after the store.
  CHECK(core_cycles(chip, kCube + both + product + ", unit_flag=2") == once + lag);
}

TEST_CASE("the BM1684X's products follow the vendor's cost model") {
  const Chip chip = load_chip("bm1684x");
  const auto cycles = [&](const std::string& line) {
    return busy(chip, "bdc", ".buffer m lmem 0 262144 zeroed\n" + line);
  };
  const auto steps = [&](const std::string& product, double m, double k, double n) {
    const auto of = [&](const char* key) {
      return value_of(chip, "product." + product + "." + key);
    };
    return std::ceil(m / of("rows")) * std::ceil(k / of("depth")) * std::ceil(n / of("columns"));
  };
  CHECK(cycles("mm2.f32.f16 @m, @m+65536, @m+131072, size=(65, 70, 30)") ==
        steps("mm2_half", 65, 70, 30));
  CHECK(cycles("mm.f32.f32 @m, @m+65536, @m+131072, @m+196608, size=(3, 20, 100), widths=(16, 20), "
               "accumulate=1") == 3 * steps("mm_word", 5, 20 + 2, 20));
  CHECK(cycles("conv.i32.i8 @m, @m+65536, @m+131072, 0, shape=(2, 70, 5, 5), filters=65, "
               "window=(3, 3)") == 2 * 9 * steps("conv_byte", 65, 70, 9));
}

TEST_CASE("the MLU270 makes 4096 products of bytes in a cycle, or half as many of 16 bits") {
  const Chip chip = load_chip("mlu270");
  const auto cycles = [&](const char* type) {
    return busy(
               chip, "compute",
               fmt::format(".buffer n nram 0 65536 zeroed\n.buffer w wram 0 32768 zeroed\n"
                           "conv.f32.{} @n, @n+32768, @w, 0, count=128, image=(10, 1), filters=128",
                           type)) -
           chip.matrix.setup_cycles;
  };
  CHECK(cycles("i8") == 10 * 128 * 128 / 4096);
  CHECK(cycles("i16") == 10 * 128 * 128 / 2048);
}

}  // namespace
}  // namespace npusim::timing_tests
