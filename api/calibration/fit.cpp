#include "api/calibration/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <map>
#include <utility>

#include "api/calibration/kernel_cases.h"
#include "isa/chip_parameters.h"
#include "isa/chip_timing.h"
#include "isa/errors.h"

namespace npusim::calibration {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();
/// Smaller gains in mean error are noise.
constexpr double kLeastGain = 1e-5;

using Cases = std::vector<const InstructionCase*>;

struct Knob {
  std::string name{};
  double value = 0;

  /// Cycles are whole, except a DMA engine's least; rates keep three digits.
  [[nodiscard]] bool is_whole() const {
    return name.find("cycles") != std::string::npos && name != "dma.least_cycles";
  }
  [[nodiscard]] double rounded(double exact) const {
    return is_whole() ? std::round(exact) : std::stod(fmt::format("{:.3g}", exact));
  }
  /// By a share of its value, and by at least 1 if it is whole.
  [[nodiscard]] double moved(double share) const {
    const double next = rounded(share > 0 ? value * (1 + share) : value / (1 - share));
    return next == value && is_whole() ? value + std::copysign(1, share) : next;
  }
};

Knob knob_of(const Chip& chip, const std::string& name) {
  const std::vector<ChipParameter> parameters = chip_parameters(chip);
  return {name, std::stod(std::ranges::find(parameters, name, &ChipParameter::name)->value)};
}

Chip with_knob(const Chip& chip, const Knob& knob, std::string_view source) {
  return with_parameter(chip, knob.name, fmt::format("{}", knob.value), Origin::fitted, source);
}

/// A pattern search over a few parameters that the same rows depend on.
class Search {
 public:
  Search(const Chip& chip, const std::vector<std::string>& names, Cases cases, const Poll& poll)
      : chip_(chip), cases_(std::move(cases)), poll_(poll) {
    for (const std::string& name : names) {
      knobs_.push_back(knob_of(chip, name));
    }
  }

  Chip run(std::string_view source) {
    const std::vector<Knob> start = knobs_;
    best_ = error_of(knobs_);
    // Long steps first, to cross ranges in which another cost hides a parameter.
    for (double before = kImpossible; best_ < before;) {
      before = best_;
      for (double step = kLongestStep; step > kFinestStep; step /= 2) {
        while (move_one(step) || move_two(step)) {
        }
      }
    }
    Chip fitted = chip_;
    for (size_t i = 0; i < knobs_.size(); ++i) {
      if (knobs_[i].value != start[i].value || is_pinned(i)) {
        fitted = with_knob(fitted, knobs_[i], source);
      }
    }
    return fitted;
  }

 private:
  static constexpr double kLongestStep = 4;
  static constexpr double kFinestStep = 0.005;

  double error_of(const std::vector<Knob>& knobs) {
    std::vector<double> point(knobs.size());
    std::ranges::transform(knobs, point.begin(), &Knob::value);
    const auto [known, is_new] = errors_.try_emplace(point, kImpossible);
    if (!is_new) {
      return known->second;
    }
    poll_();
    Chip trial = chip_;
    try {
      for (const Knob& knob : knobs) {
        trial = with_knob(trial, knob, "");
      }
    } catch (const InputError&) {
      return kImpossible;
    }
    double sum = 0;
    for (const InstructionCase* test : cases_) {
      sum += std::abs(std::log(test->simulate(trial) / test->row.time));
    }
    return known->second = sum / static_cast<double>(cases_.size());
  }

  [[nodiscard]] static std::vector<Knob> moved(std::vector<Knob> knobs, size_t i, double share) {
    knobs[i].value = knobs[i].moved(share);
    return knobs;
  }

  bool accept(const std::vector<Knob>& knobs) {
    const double error = error_of(knobs);
    if (error >= best_ - kLeastGain) {
      return false;
    }
    best_ = error;
    knobs_ = knobs;
    return true;
  }

  bool move_one(double step) {
    bool has_moved = false;
    for (size_t i = knobs_.size(); i-- > 0;) {
      has_moved |= accept(moved(knobs_, i, step)) || accept(moved(knobs_, i, -step));
    }
    return has_moved;
  }

  /// The first parameter is a fixed cost, which trades against the rate in the second along a
  /// valley of any slope.
  bool move_two(double step) {
    if (knobs_.size() < 2) {
      return false;
    }
    for (const double second : {step, -step}) {
      // A higher rate, or fewer cycles for each vector, goes with a higher fixed cost.
      const double direction = knobs_[1].is_whole() ? -second : second;
      for (const double slope : {1.0, 0.5, 0.25, 0.125}) {
        if (accept(moved(moved(knobs_, 0, slope * direction), 1, second))) {
          return true;
        }
      }
    }
    return false;
  }

  /// Whether the rows rule out both a larger and a smaller value.
  bool is_pinned(size_t i) {
    constexpr double kProbe = 0.25;
    return error_of(moved(knobs_, i, kProbe)) > best_ + kLeastGain &&
           error_of(moved(knobs_, i, -kProbe)) > best_ + kLeastGain;
  }

  const Chip& chip_;
  Cases cases_;
  const Poll& poll_;
  std::vector<Knob> knobs_{};
  std::map<std::vector<double>, double> errors_{};
  double best_ = kImpossible;
};

template <class Wanted>
Cases training_cases(const InstructionCases& rebuilt, Wanted wanted) {
  Cases cases;
  for (const InstructionCase& test : rebuilt.cases) {
    if (!test.row.is_held_out && wanted(test)) {
      cases.push_back(&test);
    }
  }
  return cases;
}

/// The vector rows whose cycles this set-up parameter adds to.
Cases cases_of_class(const InstructionCases& rebuilt, const Chip& chip, const std::string& setup) {
  const Chip probe = with_knob(chip, {setup, knob_of(chip, setup).value == 0 ? 1.0 : 0.0}, "");
  return training_cases(rebuilt, [&](const InstructionCase& test) {
    if (test.row.is_transfer()) {
      return false;
    }
    const Instruction& instruction = test.program.instructions.front();
    const auto setup_on = [&](const Chip& on) {
      const DType source =
          info(instruction.opcode).has_source_type() ? instruction.source_type : instruction.type;
      return on.timing->vector.rate(instruction.opcode, instruction.type, source).setup_cycles;
    };
    return setup_on(probe) != setup_on(chip);
  });
}

/// By the secant method, since each figure is close to linear in its parameter or its inverse.
Knob solve(const KernelCase& test, size_t figure, const Chip& chip, const Poll& poll) {
  constexpr int kMostSteps = 8;
  constexpr double kFirstStep = 0.1;
  std::map<double, double> misses;
  Knob knob = knob_of(chip, test.figures[figure].fits);
  const auto miss_at = [&](double value) {
    if (!misses.contains(value)) {
      poll();
      misses[value] = test.simulate(with_knob(chip, {knob.name, value}, ""))[figure] -
                      test.figures[figure].value;
    }
    return misses[value];
  };
  double before = knob.moved(kFirstStep);
  for (int step = 0; step < kMostSteps && miss_at(knob.value) != miss_at(before); ++step) {
    const double slope = (miss_at(knob.value) - miss_at(before)) / (knob.value - before);
    const double next =
        knob.rounded(std::max(knob.value - miss_at(knob.value) / slope, knob.value / 4));
    before = std::exchange(knob.value, next);
  }
  knob.value = std::ranges::min_element(misses, {}, [](const auto& miss) {
                 return std::abs(miss.second);
               })->first;
  return knob;
}

}  // namespace

Chip fit_to_rows(const Chip& start, const Measurements& measurements, const Poll& poll) {
  const InstructionCases rebuilt = rebuild(measurements, start);
  const std::string source = std::filesystem::path(measurements.file).filename();
  Chip chip = start;
  const auto fit = [&](const std::vector<std::string>& names, Cases cases) {
    if (!cases.empty()) {
      chip = Search(chip, names, std::move(cases), poll).run(source);
    }
  };
  // The floor and the rates hide each other in short instructions, so the floor is fitted twice.
  const auto fit_floor = [&] {
    fit({"vector.least_cycles"}, training_cases(rebuilt, [](const InstructionCase& test) {
          return !test.row.is_transfer() && test.row.size == 1;
        }));
  };
  fit_floor();
  fit({"vector.partial_block_cycles"}, training_cases(rebuilt, [](const InstructionCase& test) {
        return test.row.instruction.starts_with("vcmp");
      }));
  constexpr std::string_view kSetup = "setup_cycles";
  for (const ChipParameter& parameter : chip_parameters(start)) {
    if (parameter.name.ends_with(kSetup)) {
      fit({parameter.name,
           parameter.name.substr(0, parameter.name.size() - kSetup.size()) + "cycles"},
          cases_of_class(rebuilt, chip, parameter.name));
    }
  }
  fit_floor();
  const bool has_cache = chip.timing->shared.cache_bytes > 0;
  for (const bool is_load : {true, false}) {
    const std::string path = is_load ? "dma.load." : "dma.store.";
    const char* shared = is_load ? "cache.read_gb_per_s" : "cache.write_gb_per_s";
    fit({path + (has_cache ? "cached_latency_cycles" : "latency_cycles"), path + "bytes_per_cycle",
         has_cache ? shared : "dram.gb_per_s"},
        training_cases(rebuilt, [&](const InstructionCase& test) {
          return test.row.is_transfer() && test.row.is_load() == is_load;
        }));
  }
  return chip;
}

Chip fit_to_kernels(const Chip& start, const Poll& poll) {
  Chip chip = start;
  std::vector<KernelCase> cases = kernel_cases();
  std::erase_if(cases, [&](const KernelCase& test) { return test.chip != start.builtin; });
  bool has_fitted = false;
  // A second pass lets the first figures see the later ones' parameters.
  for (int pass = 0; pass < 2; ++pass) {
    for (const KernelCase& test : cases) {
      for (size_t figure = 0; figure < test.figures.size(); ++figure) {
        if (!test.figures[figure].fits.empty()) {
          chip = with_knob(chip, solve(test, figure, chip, poll),
                           fmt::format("{}, {}", test.name, test.figures[figure].quantity));
          has_fitted = true;
        }
      }
    }
  }
  if (!has_fitted) {
    throw InputError(fmt::format("no published kernel sets a parameter of {}", start.name));
  }
  return chip;
}

}  // namespace npusim::calibration
