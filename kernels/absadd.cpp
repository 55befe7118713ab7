// y = |x| + b.

#include <cmath>

#include "kernels/builtin.h"
#include "kernels/reference.h"
#include "kernels/tiles.h"

namespace npusim {
namespace {

Program build(const Problem& problem) {
  Kernel kernel("absadd", problem);
  const Array x = kernel.input("x");
  const Array y = kernel.output("y", x);
  const double b = problem.parameters.number("b");

  Tiles tiles(kernel, kernel.elements(x),
              {.buffers = {"x", "y"}, .scratch = {"magnitude"}, .separate_banks = true});
  tiles.for_each([&](const Tile& tile) { tile.load("x", x); },
                 [&](const Tile& tile) {
                   tile.map(Opcode::vabs, "magnitude", {"x"});
                   tile.map(Opcode::vadds, "y", {"magnitude"}, b);
                 },
                 [&](const Tile& tile) { tile.store(y, "y"); });
  return kernel.finish();
}

std::vector<TensorType> infer(const Problem& problem) {
  element_values(problem, "b");
  return like_inputs(problem);
}

void local(const Problem& problem, const LocalCall& call) {
  call.map(Opcode::vabs, call.outputs[0], call.inputs);
  call.map(Opcode::vadds, call.outputs[0], call.outputs, problem.parameters.number("b"));
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float b = rounded_to(problem.inputs[0].type, problem.parameters.number("b"));
  fill_elementwise(problem, inputs, chunk,
                   [b](auto at, int64_t) { return std::fabs(static_cast<float>(at(0))) + b; });
}

}  // namespace

Operator absadd_operator() {
  return {.name = "absadd",
          .summary = "y = |x| + b.",
          .inputs = {"x"},
          .outputs = {"y"},
          .parameters = with_tiling_parameters({{"b", "1.23", "The number to add."}}),
          .types = kVectorFloats,
          .default_input = {DType::f32, {1, 18, 14, 14}},
          .infer = infer,
          .global = build,
          .reference = reference,
          .local = local,
          .traits = elementwise_traits};
}

}  // namespace npusim
