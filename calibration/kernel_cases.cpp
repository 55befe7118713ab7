#include "calibration/kernel_cases.h"

#include <fmt/format.h>

#include "isa/assembly/assembly.h"
#include "isa/chip/timing.h"
#include "isa/errors.h"
#include "sim/simulate.h"

namespace npusim::calibration {
namespace {

using Role = PublishedFigure::Role;

constexpr const char* kHuawei =
    "measured by Huawei: mirror-cann/asc-devkit 82b89a15, "
    "examples/01_simd_cpp_api/05_best_practices";
constexpr const char* kPaper =
    "measured by Tang and Wang, JPDC 175 (2023), taken from summaries; the chip file holds these "
    "figures, so they test only that the model returns them";
constexpr const char* kSophgo =
    "Sophgo's cost model, not silicon: sophgo/torch-tpu 1520996de6, libcmodel_firmware.so";
constexpr const char* kTutorial =
    "measured in CambriconECO/BANGC_Gemm_Tutorial f158e79afb; fitted to these two points and not "
    "validated";

PublishedFigure task(double microseconds, std::string fits = {}) {
  return {"total",
          "us",
          microseconds,
          Role::total,
          [](const Observation& run) { return run.microseconds(run.task()); },
          std::move(fits)};
}

PublishedFigure busy(const char* pipe, double microseconds, Role role, std::string fits = {}) {
  return {fmt::format("{} busy", pipe),
          "us",
          microseconds,
          role,
          [=](const Observation& run) { return run.microseconds(run.busy(pipe)); },
          std::move(fits)};
}

/// z = x + y in tiles of 4096 float16 values on one core. `compute` finds the tiles loaded.
std::string tiled_add(int tiles, std::string_view compute) {
  return fmt::format(R"(
.cores 1
.workspace x f16 {0}x4096 zeroed
.workspace y f16 {0}x4096 zeroed
.workspace z f16 {0}x4096
.buffer a ub 0 8192
.buffer b ub 32768 8192
.buffer c ub 65536 8192
  mov %at, 0
tile:
  beq %at, 0, load
  wait_flag v, mte2, 0
load:
  add %from, @x, %at
  copy.f16 @a, %from, length=256
  add %from, @y, %at
  copy.f16 @b, %from, length=256
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  beq %at, 0, compute
  wait_flag mte3, v, 0
compute:
{2}
  add %to, @z, %at
  add %at, %at, 8192
  beq %at, {1}, store
  set_flag v, mte2, 0
store:
  set_flag v, mte3, 0
  wait_flag v, mte3, 0
  copy.f16 %to, @c, length=256
  beq %at, {1}, end
  set_flag mte3, v, 0
  jump tile
end:
  barrier all
)",
                     tiles, tiles * 8192, compute);
}

void add_tiled_adds(std::vector<KernelCase>& cases) {
  constexpr int kTiles = 16384;
  constexpr int kVectorScale = 16;
  constexpr int kScalarScale = 128;
  const PublishedFigure launch{
      "launch",
      "us",
      6909.6 - 6909.14,
      Role::other,
      [](const Observation& run) { return run.microseconds(run.task() - run.core()); },
      "launch.cycles"};
  cases.push_back({"add-vector",
                   "ascend910b",
                   kHuawei,
                   tiled_add(kTiles / kVectorScale, "vadd.f16 @c, @a, @b, total=4096"),
                   {launch, busy("v", 761.65, Role::main_pipe, "vector.latency_cycles"),
                    busy("mte3", 2613.205, Role::main_pipe, "dma.store.latency_cycles"),
                    busy("mte2", 6208.762, Role::main_pipe), busy("s", 231.166, Role::other),
                    task(6909.6, "dma.load.latency_cycles")},
                   kVectorScale});
  // The vendor's compiler adds flags of its own here; where it puts them is not published.
  constexpr std::string_view kScalarLoop = R"(
  set_flag v, s, 0
  wait_flag v, s, 0
  mov %i, 0
element:
  ld.f16 %p, @a, %i
  ld.f16 %q, @b, %i
  cvt.f32.f16 %p, %p
  cvt.f32.f16 %q, %q
  add.f32 %p, %p, %q
  cvt.f16.f32 %p, %p
  st.f16 @c, %i, %p
  add %i, %i, 2
  blt %i, 8192, element
  set_flag s, v, 0
  wait_flag s, v, 0)";
  cases.push_back(
      {"add-scalar",
       "ascend910b",
       kHuawei,
       tiled_add(kTiles / kScalarScale, kScalarLoop),
       {busy("s", 1233742.494, Role::main_pipe), busy("mte2", 5916.341, Role::main_pipe),
        busy("mte3", 2485.465, Role::main_pipe), task(1239689.1, "memory.ub.load_cycles")},
       kScalarScale});
}

/// Only what lies between the two readings of the counter.
KernelCase bank_case(std::string name, int second_source, int destination, double microseconds) {
  constexpr double kInferredClockMhz = 1800;
  const std::string assembly = fmt::format(R"(
.cores 1
.buffer a ub 0 16384 zeroed
.buffer b ub {} 16384 zeroed
.buffer c ub {} 16384
  mov %i, 0
again:
  vadd.f32 @c, @a, @b, repeat=64
  barrier v
  add %i, %i, 1
  blt %i, 1000, again
  barrier all
)",
                                           second_source, destination);
  const PublishedFigure loop{"total at 1800 MHz", "us", microseconds, Role::total,
                             [](const Observation& run) { return run.microseconds(run.core()); }};
  return {std::move(name), "ascend910b", kHuawei, assembly, {loop}, 1, kInferredClockMhz};
}

/// Each of 48 cores reads 256 rows of a 12288 x 12288 float16 matrix, tile by tile.
KernelCase matrix_read(std::string name, int rows, int columns,
                       std::vector<PublishedFigure> figures) {
  constexpr int kPitch = 24576;
  const std::string assembly =
      fmt::format(R"(
.cores 48
.workspace matrix f16 12288x12288 zeroed
.buffer tile ub 0 {tile}
  special %row, block_id
  mul %row, %row, {share}
  add %row, %row, @matrix
  add %end, %row, {share}
down:
  mov %at, %row
  add %last, %row, {pitch}
across:
  copy_pad.f16 @tile, %at, bursts={rows}, length={width}, gap=(0, {gap})
  add %at, %at, {width}
  blt %at, %last, across
  add %row, %row, {step}
  blt %row, %end, down
  barrier all
)",
                  fmt::arg("tile", rows * columns * 2), fmt::arg("share", 256 * kPitch),
                  fmt::arg("pitch", kPitch), fmt::arg("rows", rows), fmt::arg("width", columns * 2),
                  fmt::arg("gap", kPitch - columns * 2), fmt::arg("step", rows * kPitch));
  return {std::move(name), "ascend910b", kHuawei, assembly, std::move(figures)};
}

void add_matrix_reads(std::vector<KernelCase>& cases) {
  // The cores' summed cycles, less their MTE2 time. npusim counts it as part of the launch.
  const auto start_up = [](double summed_cycles, double mte2, std::string fits) {
    return PublishedFigure{"start-up of 48 cores",
                           "us",
                           summed_cycles / 48 / 1850 - mte2,
                           Role::other,
                           [](const Observation& run) {
                             const auto further = static_cast<double>(
                                 run.timing.launch_cycles - run.chip.timing->launch_cycles);
                             return run.microseconds(further + run.core() - run.busy("mte2"));
                           },
                           std::move(fits)};
  };
  cases.push_back(
      matrix_read("read-large", 64, 1024,
                  {start_up(18563430, 202.657, "launch.cycles_per_core"),
                   busy("mte2", 202.657, Role::main_pipe), task(215.82, "dram.gb_per_s")}));
  cases.push_back(
      matrix_read("read-small", 1, 64,
                  {start_up(49222116, 548.161, ""), busy("mte2", 548.161, Role::main_pipe),
                   task(564.84, "dma.least_cycles")}));
}

void add_ascend310(std::vector<KernelCase>& cases) {
  const auto rate = [](double gb_per_s, double bytes) {
    return PublishedFigure{"rate", "GB/s", gb_per_s, Role::total, [=](const Observation& run) {
                             return bytes / 1000 / run.microseconds(run.core());
                           }};
  };
  constexpr int kRounds = 64;
  constexpr int kBytes = 32768;
  const auto loop = [&](int cores, std::string_view body) {
    return fmt::format(R"(
.cores {0}
.workspace x u8 {1} zeroed
.workspace y u8 2x{1}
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
  cases.push_back({"launch, 1 core", "ascend310", kPaper, ".cores 1\nexit", {task(2.3545)}});
  cases.push_back({"launch, 2 cores", "ascend310", kPaper, ".cores 2\nexit", {task(2.2935)}});
  cases.push_back({"UB copy, 1 core", "ascend310", kPaper, loop(1, kCopy), {rate(174.06, kMoved)}});
  cases.push_back(
      {"UB copy, 2 cores", "ascend310", kPaper, loop(2, kCopy), {rate(348.16, 2 * kMoved)}});
  cases.push_back({"load and store", "ascend310", kPaper, loop(2, kBoth), {rate(42, 4 * kMoved)}});
}

void add_bm1684x(std::vector<KernelCase>& cases) {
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
.workspace x f32 {0} zeroed
.workspace y f32 {0}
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
      return PublishedFigure{fmt::format("{} busy", name), "cycles", cycles, Role::main_pipe,
                             [=](const Observation& run) { return run.busy(name); }};
    };
    cases.push_back(
        {"absadd " + size,
         "bm1684x",
         kSophgo,
         assembly,
         {pipe("gdma", load + store),
          pipe("bdc", 2 * compute),
          {"total", "cycles", load + store + 2 * compute, Role::total, &Observation::task}}});
  }
}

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

void add_mlu270(std::vector<KernelCase>& cases) {
  constexpr int kScale = 64;
  constexpr std::string_view kInNram = R"(
.buffer a nram 0 131072 zeroed
.buffer b nram 131072 131072 zeroed
.buffer c nram 262144 131072)";
  constexpr std::string_view kInGdram = R"(
.workspace a f16 256x256 zeroed
.workspace b f16 256x256 zeroed
.workspace c f16 256x256)";
  constexpr std::string_view kKahanSum = R"(
  sub.f16 %x, %x, %lost
  add.f16 %next, %sum, %x
  sub.f16 %lost, %next, %sum
  sub.f16 %lost, %lost, %x
  mov.f16 %sum, %next)";
  cases.push_back({"gemm_NRAM",
                   "mlu270",
                   kTutorial,
                   scalar_gemm(256 / kScale, kInNram, kKahanSum),
                   {task(1311530, "scalar.float_cycles")},
                   kScale});
  cases.push_back({"gemm_GDRAM",
                   "mlu270",
                   kTutorial,
                   scalar_gemm(256 / kScale, kInGdram, "add.f16 %sum, %sum, %x"),
                   {task(4193760, "memory.gm.load_cycles")},
                   kScale});
}

template <class Read>
double mean_over_cores(const Observation& run, Read read) {
  double sum = 0;
  for (const CoreTiming& core : run.timing.cores) {
    sum += static_cast<double>(read(core));
  }
  return run.scale * sum / static_cast<double>(run.timing.cores.size());
}

}  // namespace

double Observation::task() const {
  return static_cast<double>(timing.launch_cycles) +
         scale * static_cast<double>(timing.cycles - timing.launch_cycles);
}

double Observation::core() const {
  return mean_over_cores(*this, [](const CoreTiming& core) { return core.cycles; });
}

double Observation::busy(std::string_view pipe) const {
  const PipeId id = chip.pipe_id(pipe);
  return mean_over_cores(*this, [&](const CoreTiming& core) { return core.pipes[id].busy; });
}

std::vector<double> KernelCase::simulate(const Chip& on) const {
  Chip clocked = on;
  clocked.clock_mhz = clock_mhz == 0 ? on.clock_mhz : clock_mhz;
  Simulation simulation = npusim::simulate(assemble(assembly, name), clocked, {});
  if (!simulation.completed) {
    throw InputError(
        fmt::format("{} cannot run on {}: {}", name, on.name, simulation.findings.back().message));
  }
  const Observation run{clocked, std::move(simulation.timing), scale};
  std::vector<double> values;
  values.reserve(figures.size());
  for (const PublishedFigure& figure : figures) {
    values.push_back(figure.read(run));
  }
  return values;
}

std::vector<KernelCase> kernel_cases() {
  std::vector<KernelCase> cases;
  add_tiled_adds(cases);
  cases.push_back(bank_case("bank-clear", 0x10100, 0x20000, 47.80));
  cases.push_back(bank_case("bank-clash", 0x4000, 0x10000, 83.34));
  add_matrix_reads(cases);
  add_ascend310(cases);
  add_bm1684x(cases);
  add_mlu270(cases);
  return cases;
}

}  // namespace npusim::calibration
