// Figures for the chips that no independent kernel time checks.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "calibration/published/published.h"

namespace npusim::calibration {
namespace {

using Role = Figure::Role;
using enum KernelCase::Group;

constexpr const char* kPaper =
    "measured by Tang and Wang, JPDC 175 (2023), taken from summaries; the chip file holds these "
    "figures, so they test only that the model returns them";
constexpr const char* kSophgo =
    "Sophgo's cost model, not silicon: sophgo/torch-tpu 1520996de6, libcmodel_firmware.so";
constexpr const char* kTutorial = "measured in CambriconECO/BANGC_Gemm_Tutorial f158e79afb";

/// Some rows of a 256 x 256 x 256 float16 product on the scalar unit, indexed as its source is.
std::string scalar_gemm(int rows, std::string_view buffers, std::string_view accumulate) {
  return fmt::format(R"(
.cores 1
{}
  mov %row, 0
row:
  mov %column, 0
column:
  mov.f16 %sum, 0
  mov.f16 %lost, 0
  mov %t, 0
term:
  add %p, %row, %t
  shl %p, %p, 1
  ld.f16 %x, @a, %p
  mul %p, %t, 256
  add %p, %p, %column
  shl %p, %p, 1
  ld.f16 %y, @b, %p
  mul.f16 %x, %x, %y
{}
  add %t, %t, 1
  blt %t, 256, term
  add %p, %row, %column
  shl %p, %p, 1
  st.f16 @c, %p, %sum
  add %column, %column, 1
  blt %column, 256, column
  add %row, %row, 256
  blt %row, {}, row
)",
                     buffers, accumulate, rows * 256);
}

}  // namespace

std::vector<KernelCase> ascend310_cases() {
  const auto rate = [](double gb_per_s, double bytes) {
    return Figure{"rate", "GB/s", gb_per_s, Role::total, [=](const Observation& run) {
                    return bytes / 1000 / run.microseconds(run.core());
                  }};
  };
  constexpr int kRounds = 64;
  constexpr int kBytes = 32768;
  const auto loop = [&](int cores, std::string_view body) {
    return fmt::format(R"(
.cores {0}
.input x u8 {1}
.output y u8 2x{1}
.buffer a ub 0 {1} zeroed
.buffer b ub 65536 {1} zeroed
  special %to, block_id
  mul %to, %to, {1}
  add %to, %to, @y
  mov %i, 0
again:
{2}
  add %i, %i, 1
  blt %i, {3}, again
)",
                       cores, kBytes, body, kRounds);
  };
  constexpr std::string_view kCopy = "copy.u8 @b, @a, length=1024";
  constexpr std::string_view kBoth = "copy.u8 @a, @x, length=1024\ncopy.u8 %to, @b, length=1024";
  constexpr double kMoved = kRounds * kBytes;
  std::vector<KernelCase> cases;
  const auto add = [&](const char* name, const std::string& assembly) -> KernelCase& {
    return cases.emplace_back(KernelCase{name, "", circular, "", kPaper, running(assembly)});
  };
  add("launch, 1 core", ".cores 1\nexit").total(2.3545);
  add("launch, 2 cores", ".cores 2\nexit").total(2.2935);
  add("UB copy, 1 core", loop(1, kCopy)).figures = {rate(174.06, kMoved)};
  add("UB copy, 2 cores", loop(2, kCopy)).figures = {rate(348.16, 2 * kMoved)};
  add("load and store", loop(2, kBoth)).figures = {rate(42, 4 * kMoved)};
  return cases;
}

std::vector<KernelCase> bm1684x_cases() {
  std::vector<KernelCase> cases;
  struct AbsAdd {
    std::array<int, 4> shape;
    double load, store, compute;
  };
  constexpr std::array<AbsAdd, 8> kPublished{{{{1, 18, 14, 14}, 261, 344, 13},
                                              {{1, 64, 128, 128}, 77648, 102354, 1024},
                                              {{1, 64, 1, 1024}, 4853, 6397, 64},
                                              {{1, 1, 1, 64}, 18, 24, 4},
                                              {{1, 1, 1, 1024}, 303, 399, 64},
                                              {{1, 1, 1, 4096}, 303, 399, 256},
                                              {{1, 64, 1, 1}, 1213, 1599, 1},
                                              {{1, 64, 1, 16}, 1213, 1599, 1}}};
  for (const auto& [shape, load, store, compute] : kPublished) {
    const std::string size = fmt::to_string(fmt::join(shape, "x"));
    const std::string assembly = fmt::format(R"(
.input x f32 {0}
.output y f32 {0}
.buffer a lmem 0 65536
.buffer b lmem 65536 65536
.buffer c lmem 131072 65536
  copy.f32 @a, @x, shape=({1})
  vabs.f32 @b, @a, shape=({1})
  vadds.f32 @c, @b, 1.23, shape=({1})
  copy.f32 @y, @c, shape=({1})
)",
                                             size, fmt::join(shape, ", "));
    const auto pipe = [](const char* name, double cycles) {
      return Figure{fmt::format("{} busy", name), "cycles", cycles, Role::main_pipe,
                    [=](const Observation& run) { return run.busy(name); }};
    };
    cases.push_back(
        {"absadd " + size,
         "",
         circular,
         "",
         kSophgo,
         running(assembly),
         {{"total", "cycles", load + store + 2 * compute, Role::total, &Observation::task},
          pipe("gdma", load + store),
          pipe("bdc", 2 * compute)}});
  }
  return cases;
}

std::vector<KernelCase> mlu270_cases() {
  constexpr int kScale = 64;
  constexpr std::string_view kInNram = R"(
.buffer a nram 0 131072 zeroed
.buffer b nram 131072 131072 zeroed
.buffer c nram 262144 131072)";
  constexpr std::string_view kInGdram = R"(
.input a f16 256x256
.input b f16 256x256
.output c f16 256x256)";
  constexpr std::string_view kKahanSum = R"(
  sub.f16 %x, %x, %lost
  add.f16 %next, %sum, %x
  sub.f16 %lost, %next, %sum
  sub.f16 %lost, %lost, %x
  mov.f16 %sum, %next)";
  const auto gemm = [](const char* name, std::string_view buffers, std::string_view accumulate) {
    return KernelCase{
        name, name,      vector_and_dma,
        "",   kTutorial, running(scalar_gemm(256 / kScale, buffers, accumulate), kScale)};
  };
  return {gemm("gemm_NRAM", kInNram, kKahanSum).total(1311530),
          gemm("gemm_GDRAM", kInGdram, "add.f16 %sum, %sum, %x").total(4193760)};
}

}  // namespace npusim::calibration
