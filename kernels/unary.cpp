// The element-wise operators of one float tensor: relu, absadd and ceil_add.

#include <cmath>

#include "kernels/builtin.h"
#include "kernels/reference.h"
#include "kernels/tiles.h"

namespace npusim {
namespace {

void relu_local(const Problem& problem, const LocalCall& call) {
  if (problem.chip->support(Opcode::vrelu, problem.inputs[0].type) == Support::native &&
      !call.kernel.is_scalar()) {
    call.map(Opcode::vrelu, call.outputs[0], call.inputs);
  } else {
    call.map(Opcode::vmaxs, call.outputs[0], call.inputs, 0.0);
  }
}

void relu_reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  // The vector unit lets a NaN through; the scalar maximum does not.
  const bool keeps_nan = problem.parameters.text("tiling") != "scalar";
  fill_elementwise(problem, inputs, chunk, [keeps_nan](auto at, int64_t) {
    const auto x = static_cast<float>(at(0));
    return x > 0 || (keeps_nan && std::isnan(x)) ? x : 0.0F;
  });
}

Program absadd_build(const Problem& problem) {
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

void absadd_local(const Problem& problem, const LocalCall& call) {
  call.map(Opcode::vabs, call.outputs[0], call.inputs);
  call.map(Opcode::vadds, call.outputs[0], call.outputs, problem.parameters.number("b"));
}

void absadd_reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float b = rounded_to(problem.inputs[0].type, problem.parameters.number("b"));
  fill_elementwise(problem, inputs, chunk,
                   [b](auto at, int64_t) { return std::fabs(static_cast<float>(at(0))) + b; });
}

void ceil_add_local(const Problem& problem, const LocalCall& call) {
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

void ceil_add_reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float b = rounded_to(problem.inputs[0].type, problem.parameters.number("b"));
  // Where float16 saturates, the rounding already turns a NaN into 0.
  const bool drops_nan = problem.chip->saturates_float16 && problem.inputs[0].type == DType::f16;
  fill_elementwise(problem, inputs, chunk, [b, drops_nan](auto at, int64_t) {
    const auto x = static_cast<float>(at(0));
    return (drops_nan && std::isnan(x) ? 0 : std::ceil(x)) + b;
  });
}

/// Adds what the three have in common. Unless it has a global layer, it tiles its local one.
Operator unary(Operator op) {
  op.inputs = {"x"};
  op.outputs = {"y"};
  op.infer = [own = op.parameters](const Problem& problem) {
    for (const Parameter& parameter : own) {
      element_values(problem, parameter.name);
    }
    return like_inputs(problem);
  };
  op.parameters = with_tiling_parameters(op.parameters);
  op.types = kVectorFloats;
  op.default_input = {DType::f32, {1, 18, 14, 14}};
  op.traits = elementwise_traits;
  if (!op.global) {
    op.global = [tiled = op](const Problem& problem) { return tile_local_layer(tiled, problem); };
  }
  return op;
}

Parameter addend() { return {"b", "1.23", "The number to add."}; }

}  // namespace

Operator relu_operator() {
  return unary({.name = "relu",
                .summary = "y = max(x, 0).",
                .reference = relu_reference,
                .local = relu_local});
}

Operator absadd_operator() {
  return unary({.name = "absadd",
                .summary = "y = |x| + b.",
                .parameters = {addend()},
                .global = absadd_build,
                .reference = absadd_reference,
                .local = absadd_local});
}

Operator ceil_add_operator() {
  return unary({.name = "ceil_add",
                .summary = "y = ceil(x) + b.",
                .parameters = {addend()},
                .reference = ceil_add_reference,
                .local = ceil_add_local});
}

}  // namespace npusim
