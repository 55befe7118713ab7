// Loads of whole fractals, and of squares that are transposed on their way.

#include <fmt/format.h>

#include "sim/ops/matrix/setup.h"
#include "sim/ops/matrix/squares.h"
#include "sim/ops/structured/family.h"
#include "sim/view/walk.h"

namespace npusim::matrix {
namespace {

struct Squares {
  /// Of an element; 0 if nothing is transposed.
  int bits = 0;
  int64_t count = 0;
  /// In bytes.
  PerView pitch{};
  int64_t jump = 0;

  void transpose(std::byte* to, const std::byte* from) const {
    for (int64_t i = 0; i < count; ++i) {
      transpose_square(bits, from + i * pitch[1], to + i * pitch[0], jump);
    }
  }
};

void check_transpose(Setup& setup, int bits) {
  const Operation& operation = setup.operation;
  if (operation.opcode == Opcode::load2d &&
      (bits != 16 || operation.views[1].memory == kGlobalMemory)) {
    setup.resolver.unsupported("load2d transposes only 16-bit elements that are on the chip");
  }
  const MemoryId right = setup.chip.matrix.right_memory;
  if (bits == 4 && (setup.size != 1 || operation.views[0].memory != right)) {
    setup.resolver.unsupported(fmt::format("int4 is transposed only as i8, and only into {}",
                                           setup.chip.memories[right].name));
  }
}

void resolve_fractals(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  Squares plan{.count = setup.setting(Field::repeat, 1, 0, k8Bits)};
  if (plan.count == 0) {
    return;
  }
  setup.add_ends();
  int64_t parts = 1;
  if (operation.opcode == Opcode::load2d_transpose || setup.is_set(Field::transpose)) {
    plan.bits = setup.is_set(Field::nibbles) ? 4 : 8 * setup.size;
    check_transpose(setup, plan.bits);
    parts = square_fractals(plan.bits);
  }
  plan.pitch = {setup.setting(Field::step, parts, 1, k16Bits + 1) * kFractalBytes,
                setup.setting(Field::step, 1, -k16Bits, k16Bits, 1) * parts * kFractalBytes};
  plan.jump = setup.setting(Field::jump, 1, 1, k16Bits + 1) * kFractalBytes;
  JointPiece piece;
  append_piece(operation.all_views(),
               piece.then(plan.count, plan.pitch)
                   .then(parts, {plan.jump, kFractalBytes})
                   .then(kFractalBytes / setup.size, {setup.size, setup.size}));
  for (View& view : operation.views) {
    setup.seal(view);
  }
  if (parts > 1) {
    setup.require_distinct(operation.views[0]);
  }
  operation.repeats = plan.count;
  operation.elements = operation.views[0].elements;
  operation.plan = plan;
}

int64_t run_fractals(const Operation& operation, OperationContext& context) {
  const auto& plan = plan_of<Squares>(operation);
  // A source that starts between two marks may be a short row, with an old mark behind it.
  const View& source = operation.views[1];
  note_strips(operation.views[0],
              holds_strips(source) && positions_of(source).begin % kFractalBytes == 0);
  if (plan.bits == 0) {
    copy_views(operation, context.scratch);
  } else {
    plan.transpose(operation.views[0].host, operation.views[1].host);
  }
  return kNoOverflow;
}

int64_t mark_fractals(structured::Arrays& marks) {
  Squares dense = plan_of<Squares>(marks.operation);
  if (dense.bits == 0) {
    return structured::run_move(marks);
  }
  dense.pitch.fill(square_fractals(dense.bits) * kFractalBytes);
  dense.jump = kFractalBytes;
  dense.transpose(marks.write(0), marks.read(1));
  return kNoOverflow;
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kLoad2d{matrix::resolve_fractals, matrix::run_fractals,
                                        structured::spread_by<matrix::mark_fractals>,
                                        kTransferCost};

}  // namespace npusim
