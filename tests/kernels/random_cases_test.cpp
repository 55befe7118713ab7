#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <random>
#include <ranges>

#include "isa/literals.h"
#include "tests/kernels/harness.h"

namespace npusim::kernel_tests {
namespace {

const std::vector<std::string> kTenTypes{"int8",   "uint8", "int16",  "uint16",  "int32",
                                         "uint32", "int64", "uint64", "float16", "float32"};
const std::vector<std::string> kFloatTypes{"float16", "float32"};

class Cases {
 public:
  explicit Cases(unsigned seed) : random_(seed) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(std::ssize(choices))];
  }

  /// Small and large extents are equally likely; a few shapes are empty.
  Shape shape(int rank, int64_t most_elements) {
    Shape result(rank);
    int64_t room = 1 + most_elements / (int64_t{1} << below(below(12) + 1));
    for (int64_t& extent : result) {
      extent = &extent == &result.back() ? room : 1 + below(1 + (room >> below(16)) / 2 + 2);
      room = std::max<int64_t>(room / extent, 1);
      extent = below(3) == 0 && extent > 64 ? extent / 64 * 64 : extent;
    }
    std::ranges::shuffle(result, random_);
    if (rank > 0 && below(40) == 0) {
      result[below(rank)] = 0;
    }
    return result;
  }

  /// Runs random cases on each chip in each tiling. `own` gives the kernel's part of a case.
  void check(const std::string& kernel, int repeats, const std::function<api::Parameters()>& own) {
    for (const std::string& chip : builtin_chip_names()) {
      for (const std::string tiling : {"static", "dynamic", "scalar"}) {
        for (int repeat = 0; repeat < (tiling == "scalar" ? repeats / 3 : repeats); ++repeat) {
          api::Parameters settings = own();
          settings.insert(settings.end(),
                          {{"chip", chip},
                           {"tiling", tiling},
                           {"cores", std::to_string(1 + below(api::shared_chip(chip)->cores))},
                           {"tile", below(2) == 0 ? "auto" : std::to_string(1 + below(3000))},
                           {"buffers", one_of({"1", "2", "2"})}});
          run_clean(kernel, settings);
        }
      }
    }
  }

 private:
  std::mt19937 random_;
};

TEST_CASE("vadd on random cases") {
  Cases cases(1);
  cases.check("vadd", 18, [&]() -> api::Parameters {
    return {{"shape", format_shape(cases.shape(static_cast<int>(cases.below(4)), 100'000))},
            {"dtype", cases.one_of(kTenTypes)},
            {"l2", cases.one_of({"use", "bypass"})},
            {"inplace", cases.one_of({"0", "1"})},
            {"pad", cases.one_of({"auto", "0", "256"})}};
  });
}

TEST_CASE("absadd on random cases") {
  Cases cases(2);
  cases.check("absadd", 9, [&]() -> api::Parameters {
    return {{"shape", format_shape(cases.shape(4, 200'000))},
            {"dtype", cases.one_of(kFloatTypes)},
            {"b", cases.one_of({"1.23", "-0.5", "0"})}};
  });
}

TEST_CASE("reverse on random cases") {
  Cases cases(3);
  cases.check("reverse", 60, [&]() -> api::Parameters {
    const auto rank = static_cast<int>(cases.below(2) == 0 ? cases.below(9) : 1 + cases.below(3));
    std::vector<int> axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (cases.below(2) == 0) {
        axes.push_back(cases.below(2) == 0 ? axis : axis - rank);
      }
    }
    return {{"shape", format_shape(cases.shape(rank, 60'000))},
            {"dtype", cases.one_of(kTenTypes)},
            {"axes", fmt::to_string(fmt::join(axes, ","))}};
  });
}

TEST_CASE("split-sub-concat on random cases") {
  Cases cases(4);
  cases.check("split-sub-concat", 18, [&]() -> api::Parameters {
    const std::string fused = cases.one_of({"0", "1"});
    std::vector<double> means(1 + cases.below(cases.below(2) == 0 ? 5 : fused == "0" ? 40 : 300));
    std::ranges::generate(means, [&] { return static_cast<double>(cases.below(25600)) / 100; });
    Shape shape = cases.shape(3, 60'000 / std::ssize(means));
    shape.push_back(std::ssize(means));
    return {{"shape", format_shape(shape)},
            {"dtype", cases.one_of(kFloatTypes)},
            {"means", fmt::to_string(fmt::join(means, ","))},
            {"fill", cases.one_of({"unrolled", "modulo"})},
            {"fused", fused}};
  });
}

TEST_CASE("split-sub-concat takes more channels than a table can hold") {
  const std::string means = fmt::to_string(fmt::join(std::views::iota(0, 1001), ","));
  for (const std::string& chip : builtin_chip_names()) {
    for (const std::string fused : {"0", "1"}) {
      run_clean("split-sub-concat", {{"chip", chip},
                                     {"cores", "1"},
                                     {"shape", "1x9x7x1001"},
                                     {"means", means},
                                     {"fused", fused}});
    }
  }
}

TEST_CASE("reverse by each of its methods") {
  const std::vector<std::pair<std::string, std::string>> shapes_and_axes{
      {"3x40001", "0"},
      {"70x192", "0"},
      {"5x70x33", "1"},
      {"3x40001", "1"},
      {"900x37", "1"},
      {"3x999x3", "1"},
      {"3x999x3", "0,2"},
      {"4001x31", "1"},
      {"4001x15", "0"},
      {"999x2x3", "0,2"},
      {"3x2x3x2x3x2x3x2", "1,3,5,7"}};
  for (const std::string& chip : builtin_chip_names()) {
    for (const auto& [shape, axes] : shapes_and_axes) {
      for (const std::string dtype : {"uint8", "float16", "float32", "int64"}) {
        const std::string tiling = dtype == "uint8" || dtype == "float32" ? "dynamic" : "static";
        run_clean("reverse", {{"chip", chip},
                              {"shape", shape},
                              {"axes", axes},
                              {"dtype", dtype},
                              {"tiling", tiling}});
      }
    }
  }
}

TEST_CASE("vadd at the edges of blocks, tiles and shares") {
  for (const std::string& chip : builtin_chip_names()) {
    for (const int elements : {0, 1, 15, 16, 17, 255, 256, 257, 511, 513, 1023, 1024, 1025, 1537}) {
      for (const std::string tiling : {"static", "dynamic", "scalar"}) {
        run_clean("vadd", {{"chip", chip},
                           {"shape", std::to_string(elements)},
                           {"tiling", tiling},
                           {"tile", "256"}});
      }
    }
  }
}

TEST_CASE("every float16 value, infinities and NaNs too, matches the reference in each tiling") {
  const Tensor all(DType::f16, {1 << 16, 1});
  std::iota(all.as<uint16_t>().begin(), all.as<uint16_t>().end(), 0);
  for (const std::string& chip : builtin_chip_names()) {
    for (const std::string kernel : {"vadd", "absadd", "split-sub-concat"}) {
      for (const std::string tiling : {"static", "scalar"}) {
        api::Request asked = request(kernel, {{"chip", chip}, {"tiling", tiling}});
        asked.tensor("x").input = all;
        if (kernel == "vadd") {
          asked.tensor("y").input = all;
        } else if (kernel == "split-sub-concat") {
          asked.set("means", "20000");
        }
        INFO(kernel, " on ", chip, ", ", tiling);
        CHECK(api::run(asked).failure == "");
      }
    }
  }
}

TEST_CASE("one dynamic program runs many shapes") {
  const std::vector<std::pair<std::string, std::string>> shapes_and_axes{
      {"3", "0"},         {"1x1x3", "-1"},   {"700x3", "0"},
      {"5x333x3", "1,2"}, {"9x4001x3", "0"}, {"2x2x2x2x2x2x2x3", "0,2,4,6"},
      {"0x3", "0"},       {"40000x3", "0,1"}};
  for (const std::string& chip : builtin_chip_names()) {
    for (const std::string kernel : {"vadd", "absadd", "reverse", "split-sub-concat"}) {
      const api::Parameters common{{"chip", chip}, {"tiling", "dynamic"}, {"dtype", "float16"}};
      const auto first = api::lower(request(kernel, common));
      for (const auto& [shape, axes] : shapes_and_axes) {
        api::Parameters settings = common;
        settings.emplace_back("shape", shape);
        if (kernel == "reverse") {
          settings.emplace_back("axes", axes);
        }
        // The program already holds its chip and tiling.
        api::Request again = request(kernel, {settings.begin() + 2, settings.end()});
        again.kernel = api::program_kernel(first);
        const api::Result reused = api::run(again);
        INFO(command(kernel, settings));
        REQUIRE(reused.simulation.findings.empty());
        CHECK(std::ranges::equal(reused.outputs.at(0).second.bytes(),
                                 run_clean(kernel, settings).outputs.at(0).second.bytes()));
      }
    }
  }
}

}  // namespace
}  // namespace npusim::kernel_tests
