// A plugin with one operator: y = x * x * a.

#include "api/plugin.h"
#include "kernels/layer.h"
#include "kernels/reference.h"

using namespace npusim;

namespace {

void local(const Problem& problem, const LocalCall& call) {
  const Slice& x = call.inputs[0];
  const Slice& y = call.outputs[0];
  call.map(Opcode::vmul, y, {x, x});
  call.map(Opcode::vmuls, y, {y}, problem.parameters.number("a"));
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float a = rounded_to(DType::f32, problem.parameters.number("a"));
  fill_elementwise(problem, inputs, chunk, [a](auto at, int64_t) {
    const auto x = static_cast<float>(at(0));
    return x * x * a;
  });
}

Operator square() {
  return {.name = "square",
          .summary = "y = x * x * a.",
          .inputs = {"x"},
          .outputs = {"y"},
          .parameters = with_tiling_parameters({{"a", "1", "The factor."}}),
          .types = type_bit(DType::f32),
          .default_input = {DType::f32, {100'000}},
          .infer = like_inputs,
          .global = [](const Problem& problem) { return tile_local_layer(square(), problem); },
          .reference = reference,
          .local = local,
          .traits = elementwise_traits};
}

}  // namespace

NPUSIM_PLUGIN(operators) { operators.push_back(square()); }
