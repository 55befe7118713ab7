#pragma once

// Simulated times set against published and measured ones.

#include <optional>
#include <string>
#include <vector>

#include "calibration/instruction_cases.h"
#include "calibration/kernel_cases.h"

namespace npusim::calibration {

/// Of the sizes of relative errors.
struct ErrorSummary {
  std::string chip{};
  std::string figures{};
  size_t count = 0;
  double mean = 0;
  double median = 0;
  double percentile90 = 0;
  double worst = 0;
};

struct KernelResult {
  std::string chip{};
  std::string kernel{};
  std::string source{};
  PublishedFigure published{};
  double simulated = 0;

  [[nodiscard]] double error() const { return simulated / published.value - 1; }
};

struct RowResult {
  Measurement measured{};
  double simulated = 0;

  [[nodiscard]] double error() const { return simulated / measured.time - 1; }
};

struct Validation {
  std::vector<KernelResult> kernels{};
  std::vector<RowResult> rows{};
  std::vector<ErrorSummary> summaries{};
  /// On the rows that were left out.
  std::vector<std::string> notes{};

  /// Every published kernel on its built-in chip; or those of the chip that `only` extends, on it.
  void add_kernels(const Chip* only, const Poll& poll);
  void add_rows(const Measurements& measurements, const Chip& chip, const Poll& poll);

  /// With `each_row`, a line for each measurement; else one for each instruction that fits badly.
  [[nodiscard]] std::string text(bool each_row) const;
  [[nodiscard]] std::string json() const;
};

/// `errors` must not be empty.
ErrorSummary summarize(std::string chip, std::string figures, std::vector<double> errors);

}  // namespace npusim::calibration
