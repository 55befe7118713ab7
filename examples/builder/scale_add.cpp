// z = a * x + y: a kernel outside npusim's tree. Usage: scale_add [NAME=VALUE]...
// such as `scale_add chip=mlu270 shape=1000000 tiling=dynamic a=0.5`.

#include <iostream>

#include "api/run.h"
#include "isa/errors.h"
#include "kernels/reference.h"
#include "kernels/tiles.h"

using namespace npusim;

namespace {

Program build(const Problem& problem) {
  Kernel kernel("scale-add", problem);
  const Array x = kernel.input("x");
  const Array y = kernel.input("y", x);
  const Array z = kernel.output("z", x);
  const double a = problem.parameters.number("a");

  Tiles tiles(kernel, kernel.elements(x), {.buffers = {"x", "y", "z"}, .scratch = {"scaled"}});
  tiles.for_each(
      [&](const Tile& tile) {
        tile.load("x", x);
        tile.load("y", y);
      },
      [&](const Tile& tile) {
        tile.map(Opcode::vmuls, "scaled", {"x"}, a);
        tile.map(Opcode::vadd, "z", {"scaled", "y"});
      },
      [&](const Tile& tile) { tile.store(z, "z"); });
  return kernel.finish();
}

void reference(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  const float a = rounded_to(DType::f32, problem.parameters.number("a"));
  fill_elementwise(problem, inputs, chunk, [a](auto at, int64_t) {
    return a * static_cast<float>(at(0)) + static_cast<float>(at(1));
  });
}

}  // namespace

int main(int argc, char** argv) try {
  register_operator({.name = "scale-add",
                     .summary = "z = a * x + y.",
                     .inputs = {"x", "y"},
                     .outputs = {"z"},
                     .parameters = with_tiling_parameters({{"a", "2", "The factor of x."}}),
                     .types = type_bit(DType::f32),
                     .default_input = {DType::f32, {100'000}},
                     .infer = like_inputs,
                     .global = build,
                     .reference = reference});

  api::Request request{.source = {.files = {"scale-add"}}};
  for (const std::string setting : std::span(argv + 1, argv + argc)) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw InputError("expected NAME=VALUE, not '" + setting + "'");
    }
    request.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  const api::Result result = api::run(request);
  std::cout << api::describe_findings(result.simulation.findings) << api::describe(result);
  return result.status == api::Status::ok ? 0 : 1;
} catch (const InputError& error) {
  std::cerr << "scale_add: " << error.what() << '\n';
  return 2;
}
