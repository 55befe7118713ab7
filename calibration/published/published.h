#pragma once

// Published whole-kernel figures, each with its kernel rebuilt as assembly.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calibration/kernel_case.h"

namespace npusim::calibration {

struct PublishedKernels {
  std::vector<KernelCase> cases{};
  /// Those of the chip that the cases set.
  std::vector<std::string> parameters{};
};

/// For a built-in chip, by name; nothing if none are published.
std::optional<PublishedKernels> published_kernels(std::string_view chip);

/// Those of the chip's parameters that single instructions say little about.
std::vector<std::string> fitted_by_kernels(const Chip& chip);

// The parts of those.
std::vector<KernelCase> ascend910b_vector_cases();
std::vector<KernelCase> ascend910b_matrix_cases();
std::vector<KernelCase> ascend310_cases();
std::vector<KernelCase> bm1684x_cases();
std::vector<KernelCase> mlu270_cases();

inline constexpr const char* kHuaweiSamples = "measured by Huawei: mirror-cann/asc-devkit 82b89a15";

/// For KernelCase::observe. With a `card`, the chip under test takes that 910B variant's clock,
/// cache and bandwidths, in proportion to the 910B1's.
std::function<Observation(const Chip&)> running(std::string assembly, double scale = 1,
                                                const std::string& card = {});

}  // namespace npusim::calibration
