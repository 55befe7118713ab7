#include "calibration/published/gemm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/types.h"

namespace npusim::calibration {
namespace {

using namespace fmt::literals;

/// The program reads its tiles from a table. A row has the offsets of A (-1 if it is kept), B and
/// C, then the tile's rows and columns.
constexpr int64_t kRowBytes = 40;

/// The bytes from the start of B to a row and column.
int64_t b_offset(const Gemm& gemm, int64_t row, int64_t column) {
  const int64_t size = size_of(parse_dtype(gemm.type));
  switch (gemm.b_layout) {
    case Gemm::Layout::n_by_k: return (column * gemm.k + row) * size;
    case Gemm::Layout::k_by_n: return (row * gemm.n + column) * size;
    default: return column * gemm.k * size + row * 32;
  }
}

std::string tile_table(const Gemm& gemm) {
  const int64_t size = size_of(parse_dtype(gemm.type));
  std::vector<int64_t> starts{0};
  std::vector<int64_t> rows;
  for (const std::vector<Gemm::Tile>& tiles : gemm.tiles) {
    const int64_t slot = (std::ssize(starts) - 1) * gemm.tile_m * gemm.tile_n;
    for (const auto& [row, column, matrix, keeps_a] : tiles) {
      rows.insert(rows.end(),
                  {keeps_a ? -1 : row * gemm.k * size,
                   matrix * gemm.k * gemm.n * size + b_offset(gemm, 0, column),
                   (gemm.vector_code.empty() ? row * gemm.n + column : slot) *
                       size_of(parse_dtype(gemm.result_type)),
                   std::min(gemm.tile_m, gemm.m - row), std::min(gemm.tile_n, gemm.n - column)});
    }
    starts.push_back(starts.back() + std::ssize(tiles) * kRowBytes);
  }
  return fmt::format(
      ".buffer starts stack 0 512\n.data starts i64 {}\n"
      ".buffer tiles stack 512 {}\n.data tiles i64 {}",
      fmt::join(starts, ", "), starts.back(), fmt::join(rows, ", "));
}

/// The code that moves one operand through L1. Its requests have a place of their own in the table.
struct Stream {
  const Gemm& gemm;
  bool is_b;

  [[nodiscard]] std::string code(std::string_view text) const {
    const int64_t size = size_of(parse_dtype(gemm.type));
    const int64_t chunk = is_b ? gemm.b_chunk : gemm.a_chunk;
    return fmt::format(fmt::runtime(text), "x"_a = is_b ? 'b' : 'a', "in_chunk"_a = chunk - 1,
                       "chunks"_a = gemm.k / chunk, "last_buffer"_a = gemm.buffers - 1,
                       "first_id"_a = is_b ? gemm.buffers : 0, "offset"_a = is_b ? 8 : 0,
                       "extent"_a = is_b ? 32 : 24, "row"_a = kRowBytes,
                       "advance"_a = is_b ? b_offset(gemm, chunk, 0) : chunk * size,
                       "copy"_a = copy(chunk, size));
  }

  [[nodiscard]] std::string copy(int64_t chunk, int64_t size) const {
    if (is_b && gemm.b_layout == Gemm::Layout::nz) {
      return fmt::format(
          "div %count, %count, {}\ncopy.{} @l1, %from, bursts=%count, length={}, gap=(0, {})",
          32 / size, gemm.type, chunk, gemm.k - chunk);
    }
    return is_b && gemm.b_layout == Gemm::Layout::k_by_n
               ? fmt::format("nd2nz.{} @l1, %from, size=({}, %count), row_stride=(1, {})",
                             gemm.type, chunk, gemm.n)
               : fmt::format("nd2nz.{} @l1, %from, size=(%count, {}), row_stride=(1, {})",
                             gemm.type, chunk, gemm.k);
  }
};

constexpr std::string_view kStart = R"(
  mov %{x}_tile, %tile
  mov %{x}_chunk, 0
  mov %{x}_requested, 0
  mov %{x}_used, 0)";

constexpr std::string_view kRequest = R"(
  and %t, %k, {in_chunk}
  bne %t, 0, {x}_requested
  add %t, %{x}_used, %lead
  blt %t, %{x}_requested, {x}_requested
  ble %limit, %{x}_tile, {x}_requested
  and %id, %{x}_requested, {last_buffer}
  add %id, %id, {first_id}
  wait_flag mte1, mte2, %id
  ld.i64 %from, @tiles+{offset}, %{x}_tile
  blt %from, 0, {x}_copied
  ld.i64 %count, @tiles+{extent}, %{x}_tile
  add %t, %{x}_chunk, %rotation
  rem %t, %t, {chunks}
  mul %t, %t, {advance}
  add %from, %from, %t
  add %from, %from, @{x}
  {copy}
{x}_copied:
  set_flag mte2, mte1, %id
  add %{x}_requested, %{x}_requested, 1
  add %{x}_chunk, %{x}_chunk, 1
  blt %{x}_chunk, {chunks}, {x}_requested
  mov %{x}_chunk, 0
  add %{x}_tile, %{x}_tile, {row}
{x}_requested:)";

constexpr std::string_view kAwait = R"(
  and %t, %k, {in_chunk}
  bne %t, 0, {x}_ready
  and %{x}_id, %{x}_used, {last_buffer}
  add %{x}_id, %{x}_id, {first_id}
  wait_flag mte2, mte1, %{x}_id
  add %{x}_used, %{x}_used, 1
{x}_ready:)";

constexpr std::string_view kRelease = R"(
  and %t, %k, {in_chunk}
  bne %t, 0, {x}_released
  set_flag mte1, mte2, %{x}_id
{x}_released:)";

}  // namespace

std::string Gemm::assembly() const {
  const int64_t strips = step * size_of(parse_dtype(type)) / 32;
  const bool is_mixed = !vector_code.empty();
  const Stream a{*this, false};
  const Stream b{*this, true};
  const std::string load_a =
      uses_load3d
          ? fmt::format("load3d.{0} @left, @l1, image=(1, %m), channels={1}, size=(%m, {1})", type,
                        step)
          : fmt::format(
                "mov %t, 0\nload_a:\nload2d.{} @left, @l1, repeat={}\n"
                "add %t, %t, 16\nblt %t, %m, load_a",
                type, strips);
  std::string load_b;
  for (int64_t strip = 0; strip < strips; ++strip) {
    load_b += fmt::format("load2d.{} @right, @l1, repeat=%fractals\n", type);
  }
  std::string store = fmt::format(
      "fixpipe.{}.{} %to, @sums, 0, size=(%rows, %n), layout=1, row_stride={}, unit_flag={}",
      result_type, type == "i8" ? "i32" : "f32", is_mixed ? tile_n : n, uses_unit_flag ? 3 : 0);
  if (!uses_unit_flag) {
    store = fmt::format(
        "set_flag m, fix, 0\nwait_flag m, fix, 0\n{}\nset_flag fix, m, 0\nwait_flag fix, m, 0",
        store);
  }
  if (is_mixed) {
    store = fmt::format(
        "beq %tile, %first, store\nwait_core_flag 3\nstore:\n{}\nset_core_flag fix, 2, 5", store);
  }
  return fmt::format(
      R"(
.kinds cube=1{vector_kind}
.cores {cores}
.input a {type} {m}x{k}
.input b {type} {b_matrices}x{k}x{n}
.output c {result_type} {m}x{n}
.buffer l1 l1 0 262144
.buffer left l0a 0 65536
.buffer right l0b 0 65536
.buffer sums l0c 0 131072
{table}
  entry cube
  special %core, block_id
  mul %rotation, %core, {preloads}
  shl %core, %core, 3
  ld.i64 %first, @starts, %core
  ld.i64 %end, @starts+8, %core
  mov %tile, %first
  beq %tile, %end, done
  mov %id, 0
prime:
  set_flag mte1, mte2, %id
  add %id, %id, 1
  blt %id, {ids}, prime
  set_flag m, mte1, 0
  set_flag m, mte1, 1
  mov %half, 0
{start}
tile:
  ld.i64 %rows, @tiles+24, %tile
  ld.i64 %n, @tiles+32, %tile
  add %m, %rows, 15
  and %m, %m, -16
  shr %fractals, %n, 4
  mul %area, %m, %fractals
  add %limit, %tile, {reach}
  min %limit, %limit, %end
  mov %k, 0
step:
  and %t, %k, {in_chunk}
  bne %t, 0, requested
  mov %lead, 0
request:
{requests}
  add %lead, %lead, 1
  ble %lead, {ahead}, request
requested:
  wait_flag m, mte1, %half
{await_a}
  {load_a}
{await_b}
  {load_b}
  setlt %accumulates, 0, %k
  add %k, %k, {step}
{releases}
  set_flag mte1, m, %half
  wait_flag mte1, m, %half
  setlt %flag, %k, {k}
  sub %flag, 3, %flag
  mul %flag, %flag, {uses_unit_flag}
  mmad.{sum_type}.{type} @sums, @left, @right, 0, size=(%m, {step}, %n), accumulate=%accumulates, unit_flag=%flag
  ble 160, %area, large
  barrier m
large:
  set_flag m, mte1, %half
  xor %half, %half, 1
  blt %k, {k}, step
  ld.i64 %to, @tiles+16, %tile
  add %to, %to, @c
{store}
  add %tile, %tile, {row}
  blt %tile, %end, tile
  {last_wait}
  barrier all
done:
{vector_code}
)",
      "vector_kind"_a = is_mixed ? ", vector=2" : "", "cores"_a = tiles.size(), "type"_a = type,
      "m"_a = m, "n"_a = n, "k"_a = k, "b_matrices"_a = b_matrices, "result_type"_a = result_type,
      "table"_a = tile_table(*this), "preloads"_a = int{preloads}, "ids"_a = 2 * buffers,
      "start"_a = a.code(kStart) + b.code(kStart), "reach"_a = (preloads ? 2 : 1) * kRowBytes,
      "in_chunk"_a = std::min(a_chunk, b_chunk) - 1,
      "requests"_a = requests_b_first ? b.code(kRequest) + a.code(kRequest)
                                      : a.code(kRequest) + b.code(kRequest),
      "ahead"_a = ahead, "await_a"_a = a.code(kAwait), "load_a"_a = load_a,
      "await_b"_a = b.code(kAwait), "load_b"_a = load_b, "step"_a = step,
      "releases"_a = a.code(kRelease) + b.code(kRelease), "uses_unit_flag"_a = int{uses_unit_flag},
      "sum_type"_a = type == "i8" ? "i32" : "f32", "store"_a = store, "row"_a = kRowBytes,
      "last_wait"_a = is_mixed ? "wait_core_flag 3" : "", "vector_code"_a = vector_code);
}

}  // namespace npusim::calibration
