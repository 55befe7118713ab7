// y = max(x, 0).

#include <cmath>

#include "kernels/builtin.h"
#include "kernels/layer.h"
#include "kernels/reference.h"

namespace npusim {
namespace {

bool has_relu(const Problem& problem) {
  return problem.chip->support(Opcode::vrelu, problem.inputs[0].type) == Support::native;
}

void local(const Problem& problem, const LocalCall& call) {
  if (has_relu(problem) && !call.kernel.is_scalar()) {
    call.map(Opcode::vrelu, call.outputs[0], call.inputs);
  } else {
    call.map(Opcode::vmaxs, call.outputs[0], call.inputs, 0.0);
  }
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  // The vector unit lets a NaN through; the scalar maximum does not.
  const bool keeps_nan = problem.parameters.text("tiling") != "scalar";
  fill_elementwise(problem, inputs, chunk, [keeps_nan](auto at, int64_t) {
    const auto x = static_cast<float>(at(0));
    return x > 0 || (keeps_nan && std::isnan(x)) ? x : 0.0F;
  });
}

}  // namespace

Operator relu_operator() {
  return {.name = "relu",
          .summary = "y = max(x, 0).",
          .inputs = {"x"},
          .outputs = {"y"},
          .parameters = with_tiling_parameters(),
          .types = kVectorFloats,
          .default_input = {DType::f32, {1, 18, 14, 14}},
          .infer = like_inputs,
          .global = [](const Problem& posed) { return tile_local_layer(relu_operator(), posed); },
          .reference = reference,
          .local = local,
          .traits = elementwise_traits};
}

}  // namespace npusim
