#pragma once

// The CSV files of Huawei's profilers: a row for each launch of a kernel.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "calibration/kernel_case.h"

namespace npusim::calibration {

class Profile {
 public:
  /// Throws InputError with file and line.
  Profile(std::string_view text, std::string file);

  /// Whether the text has a profiler's column of durations.
  static bool is_profile(std::string_view text);

  [[nodiscard]] std::vector<std::string> names() const;
  /// The medians over the launches of "NAME", or over those like the one at "NAME@LINE". The caller
  /// adds how to simulate it. Throws InputError.
  [[nodiscard]] KernelCase case_of(const std::string& choice) const;

 private:
  struct Row {
    uint32_t line = 0;
    std::string name{};
    /// Its shapes, types and blocks.
    std::string size{};
    /// The duration, then each pipe's time or 0.
    std::vector<double> microseconds{};
  };

  std::string file_;
  std::vector<Row> rows_{};
};

}  // namespace npusim::calibration
