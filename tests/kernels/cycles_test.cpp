#include <algorithm>

#include "tests/kernels/harness.h"

namespace npusim::kernel_tests {
namespace {

TEST_CASE("large static kernels reach 85% of the DMA bound") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"vadd", "16777216"},
      {"absadd", "16777216"},
      {"reverse", "512x32771"},
      {"reverse", "4096x4096"},
      {"reverse", "4096x4097"},
      {"reverse", "32768x512"},
      {"split-sub-concat", "8x672x1280x3"}};
  for (const std::string& chip : builtin_chip_names()) {
    for (const auto& [kernel, shape] : cases) {
      const api::Parameters settings{{"chip", chip}, {"shape", shape}, {"dtype", "float16"}};
      api::Request asked = request(kernel, settings);
      asked.verify = false;
      const api::Result result = api::run(asked);
      const auto bytes = static_cast<double>(result.outputs.at(0).second.bytes().size());
      const Timing& timing = result.simulation.timing;
      const double bound = (kernel == "vadd" ? 3 : 2) * bytes / timing.peak_global_bytes_per_cycle;
      INFO(command(kernel, settings));
      CHECK(result.simulation.findings.empty());
      CHECK(std::ssize(timing.cores) == result.chip->cores);
      CHECK(bound / static_cast<double>(timing.cycles - timing.launch_cycles) >= 0.85);
    }
  }
}

TEST_CASE("on small shapes scalar tiling is slower than dynamic, and dynamic than static") {
  for (const std::string& chip : builtin_chip_names()) {
    for (const std::string kernel : {"vadd", "absadd", "reverse", "split-sub-concat"}) {
      const auto cycles = [&](const std::string& tiling) {
        return run_clean(kernel, {{"chip", chip}, {"shape", "4x16x32x3"}, {"tiling", tiling}})
            .cycles;
      };
      INFO(kernel, " on ", chip);
      CHECK(cycles("scalar") > cycles("dynamic"));
      CHECK(cycles("dynamic") > cycles("static"));
    }
  }
}

TEST_CASE("a modulo fill, separate passes and a single buffer each cost cycles") {
  for (const std::string& chip : builtin_chip_names()) {
    const auto cycles = [&](const std::string& name, const std::string& value) {
      return run_clean("split-sub-concat",
                       {{"chip", chip}, {"cores", "1"}, {"shape", "1x256x256x3"}, {name, value}})
          .cycles;
    };
    INFO(chip);
    const int64_t best = cycles("fill", "unrolled");
    CHECK(cycles("fill", "modulo") > best);
    CHECK(cycles("fused", "0") > 2 * best);
    CHECK(cycles("buffers", "1") > best);
  }
}

TEST_CASE("the default layouts have no bank conflict, and pad=0 has one") {
  const auto conflicts = [](const std::string& kernel, api::Parameters settings) {
    settings.emplace_back("shape", "1000000");
    int64_t cycles = 0;
    for (const InstructionTiming& each :
         run_clean(kernel, settings).simulation.timing.instructions) {
      cycles += each.conflict_cycles;
    }
    return cycles;
  };
  for (const std::string& chip : builtin_chip_names()) {
    INFO(chip);
    CHECK(conflicts("vadd", {{"chip", chip}}) == 0);
    CHECK(conflicts("absadd", {{"chip", chip}}) == 0);
  }
  CHECK(conflicts("vadd", {{"chip", "ascend910b"}, {"tile", "4096"}, {"pad", "0"}}) > 0);
  CHECK(conflicts("vadd", {{"chip", "ascend910b"}, {"tile", "4096"}, {"pad", "256"}}) == 0);
}

TEST_CASE("reverse uses every core though the first axis is short") {
  const api::Result result =
      run_clean("reverse", {{"chip", "mlu270"}, {"shape", "2x65536"}, {"axes", "0"}});
  CHECK(result.program->grid.blocks == result.chip->cores);
}

}  // namespace
}  // namespace npusim::kernel_tests
