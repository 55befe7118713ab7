// Kernels on the 910B's cube cores. With the unit flag the profiler counts waiting as FIX time, so
// that is left out.

#include <fmt/format.h>

#include <algorithm>

#include "calibration/published/gemm.h"
#include "calibration/published/published.h"

namespace npusim::calibration {
namespace {

using Group = KernelCase::Group;

/// Each core takes a block of C, and walks its tiles downwards or to the right. The cores' blocks
/// go down C first.
Gemm in_blocks(Gemm gemm, int64_t rows, int64_t columns, bool walks_down) {
  for (int64_t left = 0; left < gemm.n; left += columns) {
    for (int64_t top = 0; top < gemm.m; top += rows) {
      std::vector<Gemm::Tile>& tiles = gemm.tiles.emplace_back();
      for (int64_t row = top; row < top + rows; row += gemm.tile_m) {
        for (int64_t column = left; column < std::min(gemm.n, left + columns);
             column += gemm.tile_n) {
          tiles.push_back({row, column});
        }
      }
      if (walks_down) {
        std::ranges::stable_sort(tiles, {}, &Gemm::Tile::column);
      }
    }
  }
  return gemm;
}

/// Tiles are dealt to the cores in turn, from bands of three rows of tiles. Every second band runs
/// backwards.
Gemm in_bands(Gemm gemm, size_t cores) {
  gemm.uses_load3d = false;
  gemm.tiles.resize(cores);
  const int64_t across = (gemm.n + gemm.tile_n - 1) / gemm.tile_n;
  size_t dealt = 0;
  for (int64_t band = 0, top = 0; top < gemm.m; ++band, top += 3 * gemm.tile_m) {
    for (int64_t step = 0; step < across; ++step) {
      const int64_t column = (band % 2 == 0 ? step : across - 1 - step) * gemm.tile_n;
      for (int64_t row = top; row < std::min(gemm.m, top + 3 * gemm.tile_m); row += gemm.tile_m) {
        gemm.tiles[dealt++ % cores].push_back({row, column});
      }
    }
  }
  return gemm;
}

void add_square_products(std::vector<KernelCase>& cases) {
  const auto add = [&](const char* name, const char* family, Group group,
                       Gemm gemm) -> KernelCase& {
    // The library's kernels count for little, so the first quarter of each stands for the whole.
    const int scale = group == Group::library ? 4 : 1;
    for (std::vector<Gemm::Tile>& tiles : gemm.tiles) {
      tiles.resize(tiles.size() / scale);
    }
    return cases.emplace_back(KernelCase{name, family, group, "8192 cubed", kHuaweiSamples,
                                         running(gemm.assembly(), scale)});
  };
  constexpr const char* kLibrary = "the Matmul library";
  constexpr int64_t kSize = 8192;
  const Gemm shallow{
      .m = kSize, .n = kSize, .k = kSize, .a_chunk = 64, .b_chunk = 64, .buffers = 1, .ahead = 0};
  Gemm deep =
      in_blocks({.m = kSize, .n = kSize, .k = kSize, .a_chunk = 512, .requests_b_first = true},
                2048, 1536, true);
  add("gemm-hand", "product by hand", Group::matrix, deep)
      .total(4121.16)
      .busy("m", 3081.664)
      .busy("mte1", 2538.348)
      .busy("mte2", 3552.248);
  add("gemm-one-core", kLibrary, Group::library, in_blocks(shallow, kSize, kSize, true))
      .total(249467.08)
      .busy("m", 81477.188)
      .busy("mte1", 52003.703)
      .busy("mte2", 195613.432);
  add("gemm-shallow", kLibrary, Group::library, in_blocks(shallow, 2048, 1536, true))
      .total(12283.84)
      .busy("m", 3394.884)
      .busy("mte1", 2166.824)
      .busy("mte2", 8616.671);
  deep.uses_unit_flag = false;
  add("gemm-deep", kLibrary, Group::library, deep)
      .total(4156.76)
      .busy("m", 3352.087)
      .busy("mte1", 2750.454)
      .busy("mte2", 3778.555)
      .busy("fix", 47.853);
}

/// The pipes' times are published as shares. The card's clock is not; this takes the 910B1's.
void add_pto(std::vector<KernelCase>& cases) {
  struct Run {
    int64_t size;
    double total, m, mte1, mte2, fix;
  };
  for (const auto& [size, total, m, mte1, mte2, fix] :
       {Run{1536, 38.8, 0.545, 0.422, 0.722, 0.077}, {6144, 1506.0, 0.867, 0.681, 0.952, 0.031}}) {
    const Gemm gemm{
        .m = size, .n = size, .k = size, .result_type = "f32", .ahead = 0, .uses_unit_flag = false};
    cases
        .emplace_back(KernelCase{fmt::format("pto-{}", size), "PTO", Group::matrix, "",
                                 "hw-native-sys/pto-isa 3186c381",
                                 running(in_blocks(gemm, size / 4, size / 6, false).assembly())})
        .total(total)
        .busy("m", m * total)
        .busy("mte1", mte1 * total)
        .busy("mte2", mte2 * total)
        .busy("fix", fix * total);
  }
}

/// The card is not named; 20 cores suggest a 910B3.
void add_catlass(std::vector<KernelCase>& cases) {
  const auto add = [&](const char* name, const char* work, const Gemm& gemm, size_t cores,
                       double total) {
    cases
        .emplace_back(KernelCase{
            name, "CATLASS", Group::matrix, work, "hicann/catlass 0dfcf9df",
            running(in_bands(gemm, cores).assembly(), 1, cores == 20 ? "ascend910b3" : "")})
        .total(total);
  };
  Gemm gemm{.m = 1024, .n = 576, .k = 6144, .preloads = true};
  add("catlass-uneven", "1024x576", gemm, 20, 72.5);
  std::swap(gemm.tile_m, gemm.tile_n);
  add("catlass-even", "1024x576", gemm, 20, 48.6);
  add("catlass-thin", "",
      {.m = 20, .n = 6144, .k = 16384, .b_layout = Gemm::Layout::nz, .preloads = true}, 20, 181.4);
  add("catlass-row", "",
      {.m = 1, .n = 768, .k = 5120, .type = "f32", .result_type = "f32", .tile_n = 128}, 24, 36.3);
}

/// Loosely described, and their times include the library's start-up.
void add_wide_products(std::vector<KernelCase>& cases) {
  const auto add = [&](const char* name, const char* work, Gemm gemm, int cores, double total) {
    gemm.m = 128;
    gemm.n = 30720;
    gemm.result_type = "f32";
    gemm.b_layout = Gemm::Layout::k_by_n;
    cases
        .emplace_back(KernelCase{name, "wide products", Group::library, work, kHuaweiSamples,
                                 running(in_blocks(gemm, gemm.m, gemm.n / cores, false).assembly(),
                                         1, cores == 20 ? "ascend910b3" : "")})
        .total(total);
  };
  add("wide-small-copies", "wide",
      {.k = 1024, .a_chunk = 64, .b_chunk = 64, .buffers = 4, .ahead = 0}, 24, 83.68);
  add("wide-large-copies", "wide", {.k = 1024, .uses_unit_flag = false}, 24, 53.4);
  add("wide-serial", "flat", {.k = 64, .a_chunk = 64, .b_chunk = 64, .uses_unit_flag = false}, 20,
      37.39);
  add("wide-unit-flag", "flat", {.k = 64, .a_chunk = 64, .b_chunk = 64}, 20, 34.66);
}

/// Each vector core dequantises every second slice of a tile, and applies an activation.
constexpr const char* kDequantise = R"(
.input scales f32 8192
.output y f16 8192x8192
.buffer ub ub 0 196608
  entry vector
  special %core, block_id
  special %part, sub_block_id
  xor %part, %part, 1
  mul %slot, %core, 131072
  add %slot, %slot, @c
  shl %tile, %core, 2
  mov %id, 0
  set_flag v, mte2, 0
  set_flag v, mte2, 1
  set_flag mte3, v, 0
  set_flag mte3, v, 1
vector_tile:
  copy.f32 @ub, @scales, length=32
  wait_core_flag 5
  mul %row, %part, 24
slice:
  sub %rows, 128, %row
  min %rows, %rows, 24
  shl %count, %rows, 8
  shl %blocks, %rows, 5
  shl %from, %row, 10
  add %from, %from, %slot
  mul %in, %id, 0x6000
  add %in, %in, @ub+0xc00
  mul %out, %id, 0x3000
  add %out, %out, @ub+0xcc00
  wait_flag v, mte2, %id
  copy.i32 %in, %from, length=%blocks
  copy.f32 @ub+0x800, @scales, length=3
  set_flag mte2, v, %id
  wait_flag mte2, v, %id
  vbcb.f32 @ub+0x24c00, @ub+0x800, repeat=3
  barrier v
  vcopy.f32 @ub+0x18c00, @ub+0x24c00, total=%count
  barrier v
  vconv.f32.i32 @ub+0x12c00, %in, total=%count
  set_flag v, mte2, %id
  barrier v
  mov %t, 0
columns:
  vmul.f32 @ub+0x12c00, @ub+0x12c00, @ub, repeat=%rows, rep=(32, 32, 0)
  add %t, %t, 1
  blt %t, 4, columns
  barrier v
  vmul.f32 @ub+0x1ec00, @ub+0x12c00, @ub+0x18c00, total=%count
  barrier v
  vmuls.f32 @ub+0x24c00, @ub+0x1ec00, -1.702, total=%count
  barrier v
  vexp.f32 @ub+0x24c00, @ub+0x24c00, total=%count
  barrier v
  vadds.f32 @ub+0x24c00, @ub+0x24c00, 1, total=%count
  barrier v
  vdiv.f32 @ub+0x12c00, @ub+0x1ec00, @ub+0x24c00, total=%count
  barrier v
  wait_flag mte3, v, %id
  vconv.f16.f32 %out, @ub+0x12c00, total=%count
  set_flag v, mte3, %id
  wait_flag v, mte3, %id
  shr %to, %tile, 5
  shl %to, %to, 7
  add %to, %to, %row
  shl %to, %to, 5
  and %t, %tile, 31
  add %to, %to, %t
  shl %to, %to, 9
  add %to, %to, @y
  copy.f16 %to, %out, bursts=%rows, length=16, gap=(496, 0)
  set_flag mte3, v, %id
  xor %id, %id, 1
  add %row, %row, 48
  blt %row, 128, slice
  set_core_flag mte2, 2, 3
  add %tile, %tile, 1
  and %t, %tile, 3
  bne %t, 0, vector_tile
  add %tile, %tile, 92
  blt %tile, 2048, vector_tile
  barrier all)";

/// Blocks of four tiles go to the cores in turn. Every 1024 rows have their own B.
KernelCase fused_quantised() {
  constexpr int kCores = 24;
  Gemm gemm{.m = 8192,
            .n = 8192,
            .k = 1024,
            .type = "i8",
            .result_type = "i32",
            .b_layout = Gemm::Layout::nz,
            .b_matrices = 8,
            .step = 128,
            .a_chunk = 1024,
            .b_chunk = 512,
            .vector_code = kDequantise};
  gemm.tiles.resize(kCores);
  for (int64_t tile = 0; tile < 2048; ++tile) {
    gemm.tiles[tile / 4 % kCores].push_back(
        {tile / 32 * 128, tile % 32 * 256, tile / 256, tile % 4 != 0});
  }
  return KernelCase{"fused-quantised",       "mixed", Group::library, "", kHuaweiSamples,
                    running(gemm.assembly())}
      .total(353.887)
      .busy("m", 192.612, "cube")
      .busy("mte1", 170.031, "cube")
      .busy("mte2", 160.396, "cube")
      .busy("v", 235.871, "vector")
      .busy("mte2", 107.715, "vector")
      .busy("mte3", 56.494, "vector");
}

}  // namespace

std::vector<KernelCase> ascend910b_matrix_cases() {
  std::vector<KernelCase> cases;
  add_square_products(cases);
  add_pto(cases);
  add_catlass(cases);
  add_wide_products(cases);
  cases.push_back(fused_quantised());
  return cases;
}

}  // namespace npusim::calibration
