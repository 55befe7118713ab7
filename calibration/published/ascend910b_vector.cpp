// Kernels on the 910B's vector cores. A pipe's time is given only where the rebuilt kernel has the
// vendor's instructions for it, so seldom for the scalar unit.

#include <fmt/format.h>

#include "calibration/instruction_cases.h"
#include "calibration/published/published.h"
#include "isa/chip/timing.h"

namespace npusim::calibration {
namespace {

using namespace fmt::literals;

KernelCase& add_case(std::vector<KernelCase>& cases, const char* name, const char* family,
                     const char* work, std::function<Observation(const Chip&)> observe) {
  return cases.emplace_back(KernelCase{name, family, KernelCase::Group::vector_and_dma, work,
                                       kHuaweiSamples, std::move(observe)});
}

/// z = x + y in float16, over rows of 8192 elements that the cores share out.
struct TiledAdd {
  int cores = 1;
  int rows = 8192;
  int tile_bytes = 8192;
  /// From x's tile to y's, and on to z's.
  int spacing = 32768;
  int buffers = 1;
  int bypass = 0;
  /// It finds its operands at %a, %b and %c.
  std::string compute = "vadd.f16 %c, %a, %b, total=%elements";

  [[nodiscard]] std::string assembly() const {
    return fmt::format(R"(
.cores {cores}
.input x f16 {rows}x8192
.input y f16 {rows}x8192
.output z f16 {rows}x8192
.buffer tiles ub 0 196608
  special %core, block_id
  mul %at, %core, {share}
  min %longer, %core, {rest}
  add %at, %at, %longer
  setlt %end, %core, {rest}
  add %end, %end, {share}
  add %end, %end, %at
  mul %at, %at, 16384
  mul %end, %end, 16384
  mov %id, {last}
prime:
  set_flag v, mte2, %id
  set_flag mte3, v, %id
  sub %id, %id, 1
  ble 0, %id, prime
  mov %id, 0
tile:
  sub %elements, %end, %at
  min %elements, %elements, {tile}
  shr %blocks, %elements, 5
  shr %elements, %elements, 1
  mul %a, %id, {set}
  add %a, %a, @tiles
  add %b, %a, {spacing}
  add %c, %b, {spacing}
  add %x, @x, %at
  add %y, @y, %at
  add %z, @z, %at
  wait_flag v, mte2, %id
  copy.f16 %a, %x, length=%blocks, bypass={bypass}
  copy.f16 %b, %y, length=%blocks, bypass={bypass}
  set_flag mte2, v, %id
  wait_flag mte2, v, %id
  wait_flag mte3, v, %id
{compute}
  set_flag v, mte2, %id
  set_flag v, mte3, %id
  wait_flag v, mte3, %id
  copy.f16 %z, %c, length=%blocks
  set_flag mte3, v, %id
  xor %id, %id, {last}
  add %at, %at, {tile}
  blt %at, %end, tile
  barrier all
)",
                       "cores"_a = cores, "rows"_a = rows, "share"_a = rows / cores,
                       "rest"_a = rows % cores, "last"_a = buffers - 1, "tile"_a = tile_bytes,
                       "spacing"_a = spacing, "set"_a = 3 * spacing, "bypass"_a = bypass,
                       "compute"_a = compute);
  }
};

/// The vendor's compiler adds flags of its own here; where it puts them is not published.
constexpr const char* kScalarAdd = R"(
  set_flag v, s, 0
  wait_flag v, s, 0
  mov %i, 0
element:
  ld.f16 %p, %a, %i
  ld.f16 %q, %b, %i
  cvt.f32.f16 %p, %p
  cvt.f32.f16 %q, %q
  add.f32 %p, %p, %q
  cvt.f16.f32 %p, %p
  st.f16 %c, %i, %p
  add %i, %i, 2
  blt %i, 8192, element
  set_flag s, v, 0
  wait_flag s, v, 0)";

/// What a kernel takes beyond the time of its loads, or of its slowest core.
Figure gap(const char* quantity, double microseconds, double (*cycles)(const Observation&)) {
  return {quantity, "us", microseconds, Figure::Role::other,
          [=](const Observation& run) { return run.microseconds(cycles(run)); }};
}

Figure launch_gap(double task, double core) {
  return gap("launch", task - core,
             [](const Observation& run) { return static_cast<double>(run.timing.launch_cycles); });
}

/// The profiler counts the cores' start-up in their time, and npusim in the launch.
Figure start_up_gap(double core, double loads) {
  return gap("start-up of the cores", core - loads, [](const Observation& run) {
    return static_cast<double>(run.timing.launch_cycles - run.chip.timing->launch_cycles) +
           run.core() - run.busy("mte2");
  });
}

void add_adds(std::vector<KernelCase>& cases) {
  constexpr int kScalarScale = 256;
  constexpr const char* kOne = "adds on one core";
  constexpr const char* kMany = "adds on 48 cores";
  add_case(cases, "add-scalar", "scalar add", "add",
           running(TiledAdd{.rows = 8192 / kScalarScale, .compute = kScalarAdd}.assembly(),
                   kScalarScale))
      .total(1239689.1)
      .busy("s", 1233742.494)
      .busy("mte2", 5916.341)
      .busy("mte3", 2485.465)
      .figures.push_back(launch_gap(1239689.1, 1239688.63));
  add_case(cases, "add-vector", kOne, "add", running(TiledAdd{}.assembly()))
      .total(6909.6)
      .busy("v", 761.65)
      .busy("mte2", 6208.762)
      .busy("mte3", 2613.205)
      .figures.push_back(launch_gap(6909.6, 6909.14));
  add_case(cases, "add-single-buffer", kMany, "add", running(TiledAdd{.cores = 48}.assembly()))
      .total(306.58)
      .busy("v", 15.885)
      .busy("mte2", 215.485)
      .busy("mte3", 54.33);
  TiledAdd doubled{.cores = 48, .tile_bytes = 32768, .buffers = 2};
  add_case(cases, "add-double-buffer", kMany, "add", running(doubled.assembly()))
      .total(264.02)
      .busy("v", 12.846)
      .busy("mte2", 250.528)
      .busy("mte3", 84.988)
      .figures.push_back(start_up_gap(257.56, 250.528));
  doubled.bypass = 1;
  add_case(cases, "add-bypass", kMany, "add", running(doubled.assembly()))
      .total(187.68)
      .busy("v", 12.846)
      .busy("mte2", 175.997)
      .busy("mte3", 160.291)
      .figures.push_back(start_up_gap(185.15, 175.997));

  TiledAdd eightfold{.cores = 8, .rows = 10240, .tile_bytes = 40960, .spacing = 40960};
  const std::string once = eightfold.compute;
  for (int more = 0; more < 7; ++more) {
    eightfold.compute += "\nbarrier v\n" + once;
  }
  add_case(cases, "add-eight-times", "add on a 910B4", "",
           running(eightfold.assembly(), 1, "ascend910b4"))
      .total(1378.09)
      .busy("v", 844.04)
      .busy("mte2", 509.35)
      .busy("mte3", 203.87)
      .figures.push_back(launch_gap(1378.09, 1377));
  cases.back().source = "measured by Huawei: Ascend/msopprof d6c29dfa";
}

/// One add of 64 repeats, 1000 times. The published counter gives whole cycles only at 1800 MHz.
void add_banks(std::vector<KernelCase>& cases) {
  struct Placement {
    const char* name;
    int second, destination, block_stride;
    double cycles;
  };
  for (const auto& [name, second, destination, block_stride, cycles] :
       {Placement{"bank-clear", 0x10100, 0x20000, 1, 86},
        {"bank-sources", 0x4000, 0x10000, 1, 150},
        {"bank-sources-apart", 0x10000, 0x14100, 1, 150},
        {"bank-write-slips", 0x10100, 0x4000, 1, 86},
        {"bank-write-meets", 0x10100, 0x4020, 1, 135},
        {"bank-in-place", 0x10100, 0x10100, 1, 86},
        {"bank-one-block", 0x10100, 0x10100, 0, 86}}) {
    const std::string assembly = fmt::format(R"(
.cores 1
.buffer ub ub 0 196608
  mov %i, 0
again:
  vadd.f32 @ub+{}, @ub, @ub+{}, repeat=64, blk=(1, {}, 1), rep=(8, 8, 8)
  barrier v
  add %i, %i, 1
  blt %i, 1000, again
  barrier all
)",
                                             destination, second, block_stride);
    add_case(cases, name, "banks", "banks", running(assembly))
        .figures.push_back({"each add", "cycles", cycles, Figure::Role::total,
                            [](const Observation& run) { return run.core() / 1000; }});
  }
}

/// Each of 48 cores reads 256 rows of a float16 matrix, tile by tile.
struct TiledRead {
  int tile_rows = 64;
  int tile_columns = 1024;
  int columns = 12288;
  /// With more than one, it reads each such part of the columns this many times.
  int parts = 1;
  int scale = 1;

  [[nodiscard]] std::string assembly() const {
    return fmt::format(R"(
.cores 48
.input matrix f16 12288x{columns}
.buffer tile ub 0 131072
  special %top, block_id
  mul %top, %top, {share}
  add %top, %top, @matrix
  mov %pass, 0
pass:
  div %row, %pass, {parts}
  mul %row, %row, {part}
  add %row, %row, %top
  add %end, %row, {simulated}
down:
  mov %at, %row
  add %last, %row, {part}
across:
  sub %bytes, %last, %at
  min %bytes, %bytes, {width}
  sub %gap, {pitch}, %bytes
  copy_pad.f16 @tile, %at, bursts={rows}, length=%bytes, gap=(0, %gap)
  add %at, %at, %bytes
  blt %at, %last, across
  add %row, %row, {step}
  blt %row, %end, down
  add %pass, %pass, 1
  blt %pass, {passes}, pass
  barrier all
)",
                       "columns"_a = columns, "pitch"_a = 2 * columns, "share"_a = 512 * columns,
                       "simulated"_a = 512 * columns / scale, "parts"_a = parts,
                       "passes"_a = parts * parts, "part"_a = 2 * columns / parts,
                       "width"_a = 2 * tile_columns, "rows"_a = tile_rows,
                       "step"_a = 2 * columns * tile_rows);
  }
};

/// Every core reads all of a 6144 x 512 matrix past L2. Core c starts `shift` * c bands down.
std::string common_read(int shift) {
  return fmt::format(R"(
.cores 48
.input matrix f16 6144x512
.buffer tile ub 0 16384
  special %band, block_id
  mul %band, %band, {}
  add %end, %band, 48
band:
  rem %at, %band, 48
  mul %at, %at, 131072
  add %at, %at, @matrix
  add %last, %at, 1024
across:
  copy_pad.f16 @tile, %at, bursts=128, length=128, gap=(0, 896), bypass=1
  add %at, %at, 128
  blt %at, %last, across
  add %band, %band, 1
  blt %band, %end, band
  barrier all
)",
                     shift);
}

void add_reads(std::vector<KernelCase>& cases) {
  constexpr const char* kTiled = "tiled reads";
  constexpr const char* kCommon = "reads of one matrix";
  constexpr double kSummedCyclesInMicrosecond = 48 * 1850;
  constexpr int kScale = 16;
  add_case(cases, "read-rows", kTiled, "read",
           running(TiledRead{1, 64, 12288, 1, kScale}.assembly(), kScale))
      .total(564.84)
      .busy("mte2", 548.161)
      .figures.push_back(start_up_gap(49222116 / kSummedCyclesInMicrosecond, 548.161));
  add_case(cases, "read-narrow", kTiled, "read", running(TiledRead{.tile_columns = 64}.assembly()))
      .total(233.54)
      .busy("mte2", 220.772);
  add_case(cases, "read-wide", kTiled, "read", running(TiledRead{}.assembly()))
      .total(215.82)
      .busy("mte2", 202.657)
      .figures.push_back(start_up_gap(18563430 / kSummedCyclesInMicrosecond, 202.657));
  add_case(cases, "read-unaligned", kTiled, "read", running(TiledRead{.columns = 12287}.assembly()))
      .total(275.3)
      .busy("mte2", 259.047);
  add_case(cases, "read-four-times", "repeated read", "", running(TiledRead{.parts = 4}.assembly()))
      .total(365.74);
  add_case(cases, "read-together", kCommon, "common read", running(common_read(0)))
      .total(539.42)
      .busy("mte2", 474.717);
  add_case(cases, "read-staggered", kCommon, "common read", running(common_read(1)))
      .total(328.88)
      .busy("mte2", 307.38);
}

/// A long load among the single-instruction rows, so that a fit to kernels keeps them right.
KernelCase long_load() {
  const InstructionCase load{{.instruction = "gm_to_ub", .size = 99328, .time = 1185.02}};
  return {.name = "load-97-KiB",
          .group = KernelCase::Group::circular,
          .source = "measured by Huawei: Ascend/mskpp 065b75cc",
          .observe = [](const Chip& chip) { return Observation{chip, {}}; },
          .figures = {{"each copy", "ns", load.row.time, Figure::Role::total,
                       [=](const Observation& run) { return load.simulate(run.chip); }}}};
}

}  // namespace

std::vector<KernelCase> ascend910b_vector_cases() {
  std::vector<KernelCase> cases{long_load()};
  add_adds(cases);
  add_banks(cases);
  add_reads(cases);
  return cases;
}

}  // namespace npusim::calibration
