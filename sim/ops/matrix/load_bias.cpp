// The copy of a bias to where a product's sums start from.

#include <fmt/format.h>

#include "sim/ops/elementwise.h"
#include "sim/ops/matrix/setup.h"
#include "sim/ops/structured/family.h"

namespace npusim::matrix {
namespace {

void resolve_bias(Resolver& resolver, Operation& operation) {
  Setup setup(resolver, operation);
  operation.repeats = setup.setting(Field::bursts, 1, 0, k12Bits);
  const int64_t groups = setup.setting(Field::length, 1, 0, k16Bits);
  if (operation.repeats * groups == 0) {
    return;
  }
  const bool widens = operation.type == DType::f32 && operation.source_type == DType::f16;
  setup.add_ends();
  const bool fills_tiles = operation.views[0].memory == setup.chip.matrix.result_memory;
  if ((operation.type != operation.source_type && !widens) || (!fills_tiles && setup.size != 4)) {
    resolver.unsupported(fmt::format("load_bias cannot make {} from {}", name_of(operation.type),
                                     name_of(operation.source_type)));
  }
  const int64_t rows = fills_tiles ? kSide : 1;
  const PerView sizes = element_sizes(operation.all_views());
  const PerView group{rows * kSide * sizes[0], kSide * sizes[1]};
  const PerView pitch{
      (groups + setup.setting(Field::gap, 0, 0, k16Bits, 0)) * group[0],
      groups * group[1] + setup.setting(Field::gap, 0, 0, k16Bits, 1) * kBlockBytes};
  JointPiece piece;
  append_piece(operation.all_views(), piece.then(operation.repeats, pitch)
                                          .then(groups, group)
                                          .then(rows, {kSide * sizes[0], 0})
                                          .then(kSide, sizes));
  setup.seal(operation.views[0], group[0]);
  setup.seal(operation.views[1]);
  operation.elements = operation.views[0].elements;
}

int64_t run_bias(structured::Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.type == operation.source_type) {
    return structured::run_move(arrays);
  }
  const structured::ElementStep widen(operation, Opcode::vconv, operation.type,
                                      operation.source_type);
  return widen(arrays.write(0), arrays.read(1), nullptr, operation.elements);
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

const OperationFamily families::kLoadBias{
    matrix::resolve_bias, structured::run_by<matrix::run_bias>, spread_elementwise, kTransferCost};

}  // namespace npusim
