#include "calibration/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "traces/text.h"

namespace npusim::calibration {
namespace {

template <class Results, class Wanted>
void add_summary(std::vector<ErrorSummary>& summaries, const Results& results,
                 const std::string& chip, std::string figures, Wanted wanted) {
  std::vector<double> errors;
  for (const auto& result : results) {
    if (wanted(result)) {
      errors.push_back(result.error());
    }
  }
  if (!errors.empty()) {
    summaries.push_back(summarize(chip, std::move(figures), std::move(errors)));
  }
}

}  // namespace

ErrorSummary summarize(std::string chip, std::string figures, std::vector<double> errors) {
  for (double& error : errors) {
    error = std::abs(error);
  }
  std::ranges::sort(errors);
  const size_t count = errors.size();
  const auto percentile = [&](size_t percent) { return errors[(count * percent + 99) / 100 - 1]; };
  return {std::move(chip), std::move(figures),
          count,           std::reduce(errors.begin(), errors.end()) / static_cast<double>(count),
          percentile(50),  percentile(90),
          errors.back()};
}

void Validation::add_kernels(const Chip* only, const Poll& poll) {
  const std::vector<KernelCase> cases = kernel_cases();
  std::vector<std::string> builtins;
  for (const KernelCase& test : cases) {
    if (std::ranges::count(builtins, test.chip) == 0 &&
        (only == nullptr || only->builtin == test.chip)) {
      builtins.push_back(test.chip);
    }
  }
  if (builtins.empty()) {
    notes.push_back(fmt::format("No kernel times are published for {}.", only->name));
  }
  for (const std::string& builtin : builtins) {
    const Chip chip = only != nullptr ? *only : load_chip(builtin);
    for (const KernelCase& test : cases) {
      if (test.chip == builtin) {
        poll();
        const std::vector<double> values = test.simulate(chip);
        for (size_t i = 0; i < values.size(); ++i) {
          kernels.push_back({chip.name, test.name, test.source, test.figures[i], values[i]});
        }
      }
    }
    for (const auto role : {PublishedFigure::Role::total, PublishedFigure::Role::main_pipe}) {
      add_summary(summaries, kernels, chip.name,
                  role == PublishedFigure::Role::total ? "kernel totals" : "main pipes' busy time",
                  [&](const KernelResult& result) {
                    return result.chip == chip.name && result.published.role == role;
                  });
    }
  }
}

void Validation::add_rows(const Measurements& measurements, const Chip& chip, const Poll& poll) {
  const InstructionCases rebuilt = rebuild(measurements, chip);
  for (const InstructionCase& test : rebuilt.cases) {
    poll();
    rows.push_back({test.row, test.simulate(chip)});
  }
  for (const bool is_transfer : {false, true}) {
    for (const bool is_held_out : {false, true}) {
      add_summary(summaries, rows, chip.name,
                  fmt::format("{} rows, {}", is_transfer ? "transfer" : "vector",
                              is_held_out ? "held out" : "for fitting"),
                  [&](const RowResult& result) {
                    return result.measured.is_transfer() == is_transfer &&
                           result.measured.is_held_out == is_held_out;
                  });
    }
  }
  const auto leave_out = [&](int64_t count, const std::string& why) {
    if (count > 0) {
      notes.push_back(fmt::format("Left out: {} {}.", traces::counted(count, "row"), why));
    }
  };
  leave_out(measurements.other_cards, "of other cards than " + measurements.card);
  leave_out(measurements.doubtful, "of a quality other than ok");
  leave_out(rebuilt.unknown_rows, fmt::format("that npusim cannot rebuild on {}: {}", chip.name,
                                              fmt::join(rebuilt.unknown_names, ", ")));
}

}  // namespace npusim::calibration
