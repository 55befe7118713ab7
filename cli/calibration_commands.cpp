// `npusim validate` and `npusim fit`.

#include <fmt/format.h>

#include <filesystem>
#include <optional>

#include "calibration/fit.h"
#include "calibration/validation.h"
#include "cli/command.h"
#include "files/input_file.h"
#include "files/output_file.h"
#include "isa/chip/parameters.h"
#include "isa/errors.h"
#include "traces/text.h"

namespace npusim::cli {
namespace {

constexpr const char* kMeasuredChip = "ascend910b";

constexpr api::RunOption kChipOption{"chip", "NAME|FILE", once,
                                     "the chip that was measured (default: ascend910b)"};
constexpr api::RunOption kCardOption{
    "card", "NAME", once, "take the rows with this `chip` cell (default: the commonest)"};

Chip chip_of(const Call& call) {
  return load_chip(call.has("chip") ? call.get("chip") : kMeasuredChip);
}

std::optional<calibration::Measurements> measurements_of(const Call& call) {
  if (call.operands.size() > 1) {
    throw InputError(fmt::format("unexpected '{}': give one CSV file at most", call.operands[1]));
  }
  if (call.operands.empty()) {
    if (call.has("card") || call.has("rows")) {
      throw InputError("--card and --rows need a CSV file of measurements");
    }
    return std::nullopt;
  }
  const std::string& path = call.operands.front();
  return calibration::parse_measurements(as_text(read_bytes(path)), path, call.get("card"));
}

int validate(const Call& call) {
  const auto measurements = measurements_of(call);
  const Chip chip = chip_of(call);
  calibration::Validation validation;
  if (measurements) {
    validation.add_rows(*measurements, chip, check_interrupt);
  }
  validation.add_kernels(call.has("chip") || measurements ? &chip : nullptr, check_interrupt);
  print_text(call.has("json") ? validation.json() : validation.text(call.has("rows")));
  return kExitOk;
}

std::string changes(const Chip& before, const Chip& after) {
  traces::Table table{"<parameter", "before", "fitted"};
  const std::vector<ChipParameter> old_values = chip_parameters(before);
  const std::vector<ChipParameter> new_values = chip_parameters(after);
  for (size_t i = 0; i < new_values.size(); ++i) {
    if (new_values[i].value != old_values[i].value) {
      table.add_row(
          {traces::printable(new_values[i].name), old_values[i].value, new_values[i].value});
    }
  }
  return std::ranges::equal(old_values, new_values, {}, &ChipParameter::value,
                            &ChipParameter::value)
             ? "No parameter changed.\n"
             : table.text();
}

int fit(const Call& call) {
  const auto measurements = measurements_of(call);
  if (!measurements && !call.has("kernels")) {
    throw InputError("fit needs a CSV file of measurements, or --kernels");
  }
  if (!call.has("out")) {
    throw InputError("fit needs --out FILE, the chip file to write");
  }
  std::error_code ignored;
  if (measurements && std::filesystem::equivalent(measurements->file, call.get("out"), ignored)) {
    throw InputError(fmt::format("--out {} would overwrite the measurements", call.get("out")));
  }
  const Chip start = chip_of(call);
  OutputFile file(call.get("out"));
  Chip chip =
      measurements ? calibration::fit_to_rows(start, *measurements, check_interrupt) : start;
  if (call.has("kernels")) {
    chip = calibration::fit_to_kernels(chip, check_interrupt);
  }
  chip = with_parameter(
      chip, "grounding",
      measurements ? "fitted to instruction measurements" : "fitted to published kernels");
  calibration::Validation validation;
  if (measurements) {
    validation.add_rows(*measurements, chip, check_interrupt);
  }
  file.stream() << chip_file_text(chip);
  file.commit();
  print_text(changes(start, chip) + "\n" + validation.text(false));
  return kExitOk;
}

}  // namespace

const Command kValidateCommand{"validate",
                               "[CSV]",
                               "Set simulated times against published ones, and your measurements.",
                               {kChipOption,
                                kCardOption,
                                {"rows", nullptr, once, "print each row of the CSV file"},
                                kJsonOption},
                               validate};

const Command kFitCommand{
    "fit",
    "[CSV]",
    "Fit a chip file to measurements of single instructions.",
    {kChipOption,
     kCardOption,
     {"out,o", "FILE", once, "the chip file to write"},
     {"kernels", nullptr, once, "also fit to the published kernel times that validate lists"}},
    fit};

}  // namespace npusim::cli
