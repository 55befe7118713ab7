#include "kernels/operator.h"

#include "isa/errors.h"
#include "tests/kernels/harness.h"

namespace npusim::kernel_tests {
namespace {

using doctest::Contains;

template <class T>
std::vector<T> expected(const std::string& name, const TensorType& type,
                        const std::vector<T>& input,
                        const std::map<std::string, std::string>& parameters = {}) {
  const Operator& op = find_operator(name);
  const Problem problem =
      op.pose(*api::shared_chip("ascend310"), std::vector(op.inputs.size(), type), parameters);
  const std::vector inputs(op.inputs.size(), std::as_bytes(std::span(input)));
  std::vector<T> output(input.size());
  // Two chunks, the second of which starts within a row.
  const auto bytes = std::as_writable_bytes(std::span(output));
  op.reference(problem, inputs, {0, 0, bytes.first(sizeof(T))});
  op.reference(problem, inputs, {0, 1, bytes.subspan(sizeof(T))});
  return output;
}

TEST_CASE("the references give known values") {
  CHECK(expected<int8_t>("vadd", {DType::i8, {2}}, {3, 100}) == std::vector<int8_t>{6, -56});
  // 1 + 1 is 2, and 65504 + 65504 saturates.
  CHECK(expected<uint16_t>("vadd", {DType::f16, {2}}, {0x3c00, 0x7bff}) ==
        std::vector<uint16_t>{0x4000, 0x7bff});
  CHECK(expected<float>("absadd", {DType::f32, {2}}, {-2, 3}, {{"b", "0.5"}}) ==
        std::vector<float>{2.5, 3.5});
  CHECK(expected<float>("split-sub-concat", {DType::f32, {2, 2}}, {5, 6, 7, 8},
                        {{"means", "[1, 10]"}}) == std::vector<float>{4, -4, 6, -2});
  const std::vector<int32_t> six{0, 1, 2, 3, 4, 5};
  CHECK(expected("reverse", {DType::i32, {2, 3}}, six, {{"axes", "0"}}) ==
        std::vector<int32_t>{3, 4, 5, 0, 1, 2});
  CHECK(expected("reverse", {DType::i32, {2, 3}}, six, {{"axes", "-1"}}) ==
        std::vector<int32_t>{2, 1, 0, 5, 4, 3});
  CHECK(expected("reverse", {DType::i32, {2, 3}}, six, {{"axes", ""}}) == six);
}

TEST_CASE("bad parameters are refused with the values and the valid range") {
  const auto refused = [](const std::string& kernel, const api::Parameters& settings,
                          const char* message) {
    CHECK_THROWS_WITH_AS(api::lower(request(kernel, settings)), Contains(message), InputError);
  };
  refused("reverse", {{"shape", "2x3"}, {"axes", "0,2"}},
          "axis 2 is outside the valid range for rank 2, -2 to 1");
  refused("reverse", {{"shape", "2x3"}, {"axes", "1,-1"}}, "axis 1 is named twice");
  refused("reverse", {{"axes", "last"}}, "axes=last");
  refused("reverse", {{"shape", "1x1x1x1x1x1x1x1x2"}}, "9 dimensions; the valid range is 0 to 8");
  refused("split-sub-concat", {{"means", "1,2"}}, "has 2 values, but x has 3 channels");
  refused("absadd", {{"dtype", "int32"}}, "is int32; the valid types are float16");
  refused("absadd", {{"b", "1,23"}}, "expected one number");
  refused("vadd", {{"tile", "0"}}, "tile=0 is outside the valid range, 1 to");
  refused("vadd", {{"tiling", "dinamic"}}, "did you mean 'dynamic'");
  refused("vadd", {{"buffers", "3"}}, "value of buffers");
  refused("vadd", {{"pad", "8"}}, "no multiple of 32");
  refused("vadd", {{"tilling", "static"}}, "tiling");
  // Six buffers share 253,952 bytes: 1,322 blocks of 16 elements each.
  refused("vadd", {{"tile", "21153"}}, "the valid range is 1 to 21152");
  run_clean("vadd", {{"tile", "21152"}, {"shape", "100000"}});
}

TEST_CASE("inputs of different shapes are refused") {
  CHECK_THROWS_WITH_AS(static_cast<void>(find_operator("vadd").pose(
                           *api::shared_chip("ascend310"), {{DType::f16, {4}}, {DType::f16, {5}}})),
                       Contains("float16 4 and float16 5"), InputError);
}

TEST_CASE("a registered operator runs like a built-in one") {
  Operator copy = find_operator("absadd");
  CHECK_THROWS_WITH_AS(register_operator(copy), Contains("already"), InputError);
  copy.name = "absadd-again";
  register_operator(copy);
  CHECK(run_clean("absadd-again", {}).cycles == run_clean("absadd", {}).cycles);
}

}  // namespace
}  // namespace npusim::kernel_tests
