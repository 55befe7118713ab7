#pragma once

// Simulated times set against published and measured ones.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "calibration/instruction_cases.h"
#include "calibration/kernel_fit.h"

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
  std::string family{};
  KernelCase::Group group{};
  std::string work{};
  std::string source{};
  std::optional<UnitRole> bound{};
  Figure published{};
  double simulated = 0;
  /// By a fit without its family; nothing if there was none, or if the figure counts for nothing.
  std::optional<double> left_out{};
  /// As in Prediction.
  std::string own_parameter{};

  [[nodiscard]] double error() const { return simulated / published.value - 1; }
  [[nodiscard]] double left_out_error() const {
    return left_out.value_or(simulated) / published.value - 1;
  }
  [[nodiscard]] bool is_total() const { return published.role == Figure::Role::total; }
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
  /// On the rows that were left out, and on the order of versions.
  std::vector<std::string> notes{};

  /// Also refits `parameters`, if there are any, with each family left out.
  void add_kernels(const Chip& chip, std::span<const KernelCase> cases,
                   std::span<const std::string> parameters, const Poll& poll);
  void add_rows(const Measurements& measurements, const Chip& chip, const Poll& poll);

  /// With `each_row`, a line for each measurement; else one for each instruction that fits badly.
  [[nodiscard]] std::string text(bool each_row) const;
  [[nodiscard]] std::string json() const;
};

/// `errors` must not be empty.
ErrorSummary summarize(std::string chip, std::string figures, std::vector<double> errors);

}  // namespace npusim::calibration
