// y = ceil(x) + b.

#include <cmath>

#include "kernels/builtin.h"
#include "kernels/layer.h"
#include "kernels/reference.h"

namespace npusim {
namespace {

void local(const Problem& problem, const LocalCall& call) {
  Kernel& kernel = call.kernel;
  const Slice& x = call.inputs[0];
  const Slice& y = call.outputs[0];
  const DType type = x.data.type;
  if (kernel.chip().form == Form::tensor && !kernel.is_scalar()) {
    kernel.emit(Opcode::vround, {type, type, Rounding::ceil}, {y.data.address, x.data.address},
                {{Field::shape, {1, y.channels, y.height, y.width}}});
  } else {
    // The other vector units round only on the way to an integer type, whose range is too small.
    kernel.for_range(0, y.height * y.width, [&](const Value& index) {
      const Value wide = cast(kernel.load(x.data, index), DType::f32);
      kernel.store(y.data, index,
                   kernel.emit(Opcode::round, {DType::f32, DType::f32, Rounding::ceil}, {wide}));
    });
  }
  call.map(Opcode::vadds, y, {y}, problem.parameters.number("b"));
}

std::vector<TensorType> infer(const Problem& problem) {
  element_values(problem, "b");
  return like_inputs(problem);
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float b = rounded_to(problem.inputs[0].type, problem.parameters.number("b"));
  // Where float16 saturates, the rounding already turns a NaN into 0.
  const bool drops_nan = problem.chip->saturates_float16 && problem.inputs[0].type == DType::f16;
  fill_elementwise(problem, inputs, chunk, [b, drops_nan](auto at, int64_t) {
    const auto x = static_cast<float>(at(0));
    return (drops_nan && std::isnan(x) ? 0 : std::ceil(x)) + b;
  });
}

}  // namespace

Operator ceil_add_operator() {
  return {
      .name = "ceil_add",
      .summary = "y = ceil(x) + b.",
      .inputs = {"x"},
      .outputs = {"y"},
      .parameters = with_tiling_parameters({{"b", "1.23", "The number to add."}}),
      .types = kVectorFloats,
      .default_input = {DType::f32, {1, 18, 14, 14}},
      .infer = infer,
      .global = [](const Problem& posed) { return tile_local_layer(ceil_add_operator(), posed); },
      .reference = reference,
      .local = local,
      .traits = elementwise_traits};
}

}  // namespace npusim
