// c = a b. Each kind of matrix unit has its kernel in a file beside this one.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "isa/errors.h"
#include "isa/literals.h"
#include "kernels/builtin.h"
#include "kernels/matrix/cube.h"
#include "kernels/matrix/reference.h"

namespace npusim::matrix {
namespace {

constexpr TypeSet kFactorTypes = kVectorFloats | type_bit(DType::i8);

/// The kernels sum floats in float32, which the smallest chips cannot.
TypeSet factor_types(const Chip& chip) {
  TypeSet types = 0;
  for (const ProductRate& rate : chip.matrix.rates) {
    for (const ProductTypes& product : rate.types) {
      const DType type = stored_type(product.left);
      types |= is_float(type) && product.result != sums_of(type) ? 0 : type_bit(type);
    }
  }
  return types & kFactorTypes;
}

DType result_type(const Problem& problem) {
  const DType type = problem.inputs[0].type;
  const std::string& text = problem.parameters.text("out");
  const DType result =
      text == "auto" ? sums_of(type) : at_place("out", [&] { return parse_dtype(text); });
  std::vector<std::string_view> valid{name_of(sums_of(type))};
  for (const DType narrow : {DType::f16, DType::bf16}) {
    if (is_float(type) && contains(factor_types(*problem.chip), narrow)) {
      valid.push_back(name_of(narrow));
    }
  }
  if (std::ranges::count(valid, name_of(result)) == 0) {
    throw InputError(fmt::format("out={}: {} on {} gives only {}", text, name_of(type),
                                 problem.chip->name, fmt::join(valid, ", ")));
  }
  return result;
}

std::vector<TensorType> infer_product(const Problem& problem) {
  const TensorType& a = problem.inputs[0];
  const TensorType& b = problem.inputs[1];
  if (a.type != b.type || a.shape.size() != 2 || b.shape.size() != 2 || a.shape[1] != b.shape[0] ||
      a.shape[1] == 0) {
    throw InputError(
        fmt::format("matmul takes a [M, K] and b [K, N] of one type, with K above 0, not {} and {}",
                    format_hint(a), format_hint(b)));
  }
  return {{result_type(problem), {a.shape[0], b.shape[1]}}};
}

/// One shape stands for both inputs: MxKxN, MxK with N = K, or one extent for all three.
Shape factor_shape(size_t input, const Shape& given) {
  if (given.empty() || given.size() > 3) {
    return given;
  }
  const auto extent = [&](size_t axis) { return given[std::min(axis, given.size() - 1)]; };
  return {extent(input), extent(input + 1)};
}

Program build_product(const Problem& problem) {
  Kernel kernel("matmul", problem);
  const TensorType c = infer_product(problem)[0];
  const Tile size{c.shape[0], c.shape[1], problem.inputs[0].shape[1]};
  const Array a = kernel.input("a");
  const Array b = kernel.input("b");
  const Matmul matmul{{kernel.tensor("c", Buffer::Role::output, c.type, c.shape), size.n},
                      {a, size.k},
                      {b, size.n},
                      size};
  const Chip& chip = kernel.chip();
  if (size.m * size.n == 0) {
    kernel.program().grid.blocks = 1;
  } else if (chip.form == Form::tensor) {
    multiply_in_lanes(kernel, matmul);
  } else if (chip.form == Form::flat) {
    multiply_by_convolution(kernel, matmul);
  } else if (cube_kind(chip) != nullptr) {
    multiply_on_cube_cores(kernel, matmul);
  } else {
    multiply_on_shared_cores(kernel, matmul);
  }
  return kernel.finish();
}

void expect_product(const Problem& problem, InputBytes inputs, const Chunk& chunk) {
  // float32 holds a sum of so many products of bytes exactly.
  constexpr int64_t kExactTerms = 1024;
  const DType type = problem.inputs[0].type;
  const int64_t k = problem.inputs[1].shape[0];
  const int64_t n = problem.inputs[1].shape[1];
  const HostMatrix a{inputs[0].data(), type, k};
  const HostMatrix b{inputs[1].data(), type, n};
  fill_rows(chunk, result_type(problem), n, problem.chip->saturates_float16,
            [&](int64_t top, int64_t rows) {
              std::vector<double> sums(rows * n);
              const int64_t most = is_float(type) ? k : kExactTerms;
              for (int64_t first = 0; first < k; first += most) {
                const std::vector<float> part = host_product(a.from(top, first), b.from(first, 0),
                                                             rows, std::min(most, k - first), n);
                std::ranges::transform(sums, part, sums.begin(), std::plus{});
              }
              return sums;
            });
}

}  // namespace
}  // namespace npusim::matrix

namespace npusim {

Operator matmul_operator() {
  return {.name = "matmul",
          .summary = "c = a b, for a [M, K] and b [K, N], on the matrix unit.",
          .inputs = {"a", "b"},
          .outputs = {"c"},
          .parameters = matrix::with_tile(
              "MxNxK of one product; auto suits the chip.",
              {"out", "auto", "The type of c; auto is float32, or int32 for int8."},
              [](const Problem& problem) {
                const Shape& b = problem.inputs[1].shape;
                return Shape{problem.inputs[0].shape[0], b[1], b[0]};
              }),
          .types = matrix::kFactorTypes,
          .default_input = {DType::f16, {256, 256}},
          .infer = matrix::infer_product,
          .global = matrix::build_product,
          .reference = matrix::expect_product,
          .shape_beside = matrix::factor_shape,
          .types_on = matrix::factor_types,
          .reference_chunk_bytes = matrix::kReferenceBytes};
}

}  // namespace npusim
