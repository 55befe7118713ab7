// Each built-in kernel, chip family and tiling against the same job in native code, on one thread.
// An argument picks the jobs whose name holds it.

#include "bench/harness.h"
#include "bench/native.h"

namespace npusim::bench {
namespace {

using Half = hwy::float16_t;

struct Case {
  std::string kernel;
  std::string axes;
  Shape small;
  Shape large;
  std::function<void(const Tensor& x, const Tensor& y, const Tensor& result)> native;
};

void reverse_tensor(const Tensor& x, const Tensor& result, bool last_axis) {
  reverse(x.as<uint16_t>().data(), result.as<uint16_t>().data(), x.shape()[0], x.shape()[1],
          last_axis);
}

const std::vector<Case> kCases{
    {"vadd",
     "",
     {4, 1024},
     {1 << 24},
     [](const Tensor& x, const Tensor& y, const Tensor& result) {
       add(x.as<Half>().data(), y.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"absadd",
     "",
     {1, 18, 14, 14},
     {1 << 24},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       absadd(x.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"split-sub-concat",
     "",
     {1, 32, 32, 3},
     {7, 672, 1280, 3},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       subtract_means(x.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"reverse",
     "0",
     {16, 256},
     {4096, 4096},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       reverse_tensor(x, result, false);
     }},
    {"reverse",
     "1",
     {16, 256},
     {4096, 4096},
     [](const Tensor& x, const Tensor&, const Tensor& result) { reverse_tensor(x, result, true); }},
};

void run_case(const Case& job, const std::string& chip) {
  fmt::print("| {}{} | {} |", job.kernel, job.axes.empty() ? "" : " axes=" + job.axes, chip);
  for (const bool is_large : {true, false}) {
    const Tensor x = sample(DType::f16, is_large ? job.large : job.small);
    const Tensor y = x.clone();
    const Job native = [&] {
      const Tensor result(x.type(), x.shape());
      return timed([&] { job.native(x, y, result); })();
    };
    for (const std::string tiling : {"static", "dynamic", "scalar"}) {
      api::Request request{.source = {.files = {job.kernel}},
                           .chip = chip,
                           .verify = false,
                           .launch = {.threads = 1}};
      request.set("tiling", tiling);
      if (!job.axes.empty()) {
        request.set("axes", job.axes);
      }
      request.tensor("x").input = x;
      if (job.kernel == "vadd") {
        request.tensor("y").input = y;
      }
      const auto seconds =
          best_seconds({simulated(request), native}, is_large && tiling == "scalar" ? 1 : 5);
      if (!is_large) {
        fmt::print(" {:.0f} us |", seconds[0] * 1e6);
      } else if (tiling == "scalar") {
        fmt::print(" {:.0f} M/s |", static_cast<double>(x.elements()) / seconds[0] / 1e6);
      } else {
        fmt::print(" {:.2f}x |", seconds[1] / seconds[0]);
      }
    }
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace npusim::bench

int main(int argc, char** argv) {
  using namespace npusim::bench;
  table("Built-in kernels in float16: 16M elements against native code, and 4K elements",
        {"kernel", "chip", "static", "dynamic", "scalar", "small static", "small dynamic",
         "small scalar"});
  for (const Case& job : kCases) {
    for (const std::string chip : {"ascend310", "ascend910b", "bm1684x", "mlu270"}) {
      if (argc < 2 || (job.kernel + job.axes + chip).find(argv[1]) != std::string::npos) {
        run_case(job, chip);
      }
    }
  }
}
