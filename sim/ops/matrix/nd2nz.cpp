// The copy that cuts row-major matrices into strips.

#include <cstring>

#include "sim/ops/copies.h"
#include "sim/ops/elementwise.h"
#include "sim/ops/matrix/setup.h"

namespace npusim::matrix {
namespace {

struct Strips {
  int64_t matrices = 0;
  int64_t rows = 0;
  int64_t row_bytes = 0;
  /// In bytes, for the destination and the source.
  PerView matrix_pitch{};
  PerView row_pitch{};
  int64_t strip_pitch = 0;
};

/// A third view has the zeros after each row.
void resolve_strips(Resolver& resolver, Operation& operation) {
  constexpr int64_t kMostRows = 16384;
  Setup setup(resolver, operation);
  const int64_t size = setup.size;
  const int64_t columns = setup.setting(Field::size, 0, 0, k16Bits, 1);
  Strips plan{.matrices = setup.setting(Field::matrices, 1, 0, k12Bits),
              .rows = setup.setting(Field::size, 0, 0, kMostRows),
              .row_bytes = columns * size};
  if (plan.matrices * plan.rows * columns == 0) {
    return;
  }
  // Kernels leave anything in a stride that is never taken.
  const auto stride = [&](int64_t count, Field field, int64_t fallback, int64_t most, size_t item) {
    return count > 1 ? setup.setting(field, fallback, 0, most, item) : 0;
  };
  plan.matrix_pitch = {stride(plan.matrices, Field::matrix_stride, 0, k16Bits, 0) * size,
                       stride(plan.matrices, Field::matrix_stride, 0, k16Bits, 1) * size};
  plan.row_pitch = {stride(plan.rows, Field::row_stride, 1, kMostRows, 0) * kBlockBytes,
                    stride(plan.rows, Field::row_stride, columns, k16Bits, 1) * size};
  plan.strip_pitch =
      stride(divide_up(plan.row_bytes, kBlockBytes), Field::strip_stride, plan.rows, kMostRows, 0) *
      kBlockBytes;
  setup.add_ends();
  const int64_t blocks = plan.row_bytes / kBlockBytes;
  const int64_t rest = plan.row_bytes % kBlockBytes;
  const auto add_blocks = [&](int64_t first, int64_t count, int64_t bytes) {
    JointPiece piece;
    piece.offset = {first * plan.strip_pitch, first * kBlockBytes};
    append_piece(operation.all_views(), piece.then(plan.matrices, plan.matrix_pitch)
                                            .then(plan.rows, plan.row_pitch)
                                            .then(count, {plan.strip_pitch, kBlockBytes})
                                            .then(bytes / size, {size, size}));
  };
  add_blocks(0, blocks, kBlockBytes);
  add_blocks(blocks, 1, rest);
  if (rest != 0) {
    add_piece(resolver.add_view(operation, 0, Access::write, setup.size),
              blocks * plan.strip_pitch + rest,
              {{plan.matrices, plan.matrix_pitch[0]},
               {plan.rows, plan.row_pitch[0]},
               {(kBlockBytes - rest) / size, size}});
  }
  for (View& view : operation.views) {
    setup.seal(view);
  }
  setup.require_distinct(operation.views[0]);
  operation.repeats = plan.matrices * plan.rows;
  operation.elements = operation.repeats * columns;
  operation.plan = plan;
}

/// Strips lie a power of two apart, as rows do, and so share sets in the host's caches. Taking a
/// few rows at a time touches each line once.
void copy_strips(const Strips plan, std::byte* to, const std::byte* from) {
  constexpr int64_t kBand = 4;
  constexpr int64_t kAhead = 2 * kBand;
  const int64_t whole_bytes = plan.row_bytes / kBlockBytes * kBlockBytes;
  for (int64_t top = 0; top < plan.rows; top += kBand) {
    const int64_t bottom = std::min(plan.rows, top + kBand);
    const int64_t ahead = bottom + kAhead <= plan.rows ? kAhead * plan.row_pitch[1] : 0;
    std::byte* strip = to;
    for (int64_t at = 0; at < whole_bytes; at += kBlockBytes, strip += plan.strip_pitch) {
      for (int64_t row = top; row < bottom; ++row) {
        const std::byte* const block = from + row * plan.row_pitch[1] + at;
        __builtin_prefetch(block + ahead);
        std::memcpy(strip + row * plan.row_pitch[0], block, kBlockBytes);
      }
    }
    for (int64_t row = top; row < bottom && whole_bytes < plan.row_bytes; ++row) {
      std::memcpy(strip + row * plan.row_pitch[0], from + row * plan.row_pitch[1] + whole_bytes,
                  plan.row_bytes - whole_bytes);
    }
  }
}

int64_t run_strips(const Operation& operation, OperationContext& context) {
  const auto& plan = plan_of<Strips>(operation);
  const View& to = operation.views[0];
  const View& from = operation.views[1];
  note_strips(to, plan.strip_pitch > kBlockBytes);
  if (operation.views.size() > 2) {
    context.scratch.assign(operation.views[2].elements * to.element_bytes, {});
    scatter(operation.views[2], context.scratch.data());
  }
  if (!is_on_host(from)) {
    copy_views(operation, context.scratch);
    return kNoOverflow;
  }
  for (int64_t i = 0; i < plan.matrices; ++i) {
    copy_strips(plan, to.host + i * plan.matrix_pitch[0], from.host + i * plan.matrix_pitch[1]);
  }
  return kNoOverflow;
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kNdToNz{matrix::resolve_strips, matrix::run_strips,
                                        spread_elementwise, kTransferCost};

}  // namespace npusim
