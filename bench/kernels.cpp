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
  Shape ragged;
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
     {17'000'003},
     [](const Tensor& x, const Tensor& y, const Tensor& result) {
       add(x.as<Half>().data(), y.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"absadd",
     "",
     {1, 18, 14, 14},
     {1 << 24},
     {17'000'003},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       absadd(x.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"split-sub-concat",
     "",
     {1, 32, 32, 3},
     {7, 672, 1280, 3},
     {7, 671, 1283, 3},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       subtract_means(x.as<Half>().data(), result.as<Half>().data(), x.elements());
     }},
    {"reverse",
     "0",
     {16, 256},
     {4096, 4096},
     {4099, 4147},
     [](const Tensor& x, const Tensor&, const Tensor& result) {
       reverse_tensor(x, result, false);
     }},
    {"reverse",
     "1",
     {16, 256},
     {4096, 4096},
     {4099, 4147},
     [](const Tensor& x, const Tensor&, const Tensor& result) { reverse_tensor(x, result, true); }},
};

/// One job on one chip, at one size.
struct Trial {
  const Case& job;
  std::string chip;
  Tensor x;
  Tensor y = x.clone();

  [[nodiscard]] Job native() const {
    return [this] {
      const Tensor result(x.type(), x.shape());
      return timed([&] { job.native(x, y, result); })();
    };
  }
  [[nodiscard]] Job in_process(const std::string& tiling) const {
    api::Request request{
        .source = {.files = {job.kernel}}, .chip = chip, .verify = false, .launch = {.threads = 1}};
    request.set("tiling", tiling);
    if (!job.axes.empty()) {
      request.set("axes", job.axes);
    }
    request.tensor("x").input = x;
    if (job.kernel == "vadd") {
      request.tensor("y").input = y;
    }
    return simulated(request);
  }
  [[nodiscard]] Job as_command() const {
    const std::string arguments = fmt::format(
        "run {} --chip {} --dtype float16 --shape {} {} --threads 1 --no-verify --json | "
        "grep -oP 'simulate_seconds\": *\\K[^,}}]*'",
        job.kernel, chip, fmt::join(x.shape(), "x"), job.axes.empty() ? "" : "-p axes=" + job.axes);
    return [=] { return printed_seconds("build/npusim", arguments); };
  }
};

void run_case(const Case& job, const std::string& chip) {
  constexpr int kTries = 5;
  const auto print_ratios = [](const std::vector<Job>& jobs) {
    const std::vector<double> seconds = best_seconds(jobs, kTries);
    for (size_t i = 1; i < seconds.size(); ++i) {
      fmt::print(" {:.2f}x |", seconds[0] / seconds[i]);
    }
  };
  fmt::print("| {}{} | {} |", job.kernel, job.axes.empty() ? "" : " axes=" + job.axes, chip);
  const Trial large{job, chip, sample(DType::f16, job.large)};
  print_ratios({large.native(), large.in_process("static"), large.in_process("dynamic"),
                large.as_command()});
  const Trial ragged{job, chip, sample(DType::f16, job.ragged)};
  print_ratios({ragged.native(), ragged.in_process("static"), ragged.as_command()});
  fmt::print(" {:.0f} M/s |",
             static_cast<double>(large.x.elements()) / large.in_process("scalar")() / 1e6);
  const Trial small{job, chip, sample(DType::f16, job.small)};
  for (const std::string tiling : {"static", "dynamic", "scalar"}) {
    fmt::print(" {:.0f} us |", best_seconds({small.in_process(tiling)}, kTries)[0] * 1e6);
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace npusim::bench

int main(int argc, char** argv) {
  using namespace npusim::bench;
  table("Built-in kernels in float16: 16M elements against native code, and 4K elements",
        {"kernel", "chip", "static", "dynamic", "command", "ragged", "ragged command", "scalar",
         "small static", "small dynamic", "small scalar"});
  for (const Case& job : kCases) {
    for (const std::string chip : {"ascend310", "ascend910b", "bm1684x", "mlu270"}) {
      if (argc < 2 || (job.kernel + job.axes + chip).find(argv[1]) != std::string::npos) {
        run_case(job, chip);
      }
    }
  }
}
