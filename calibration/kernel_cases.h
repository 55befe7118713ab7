#pragma once

// Published whole-kernel figures, each with its kernel rebuilt as a program.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/chip.h"
#include "sim/timing/events.h"

namespace npusim::calibration {

/// One run of a case, scaled to the whole published kernel.
struct Observation {
  const Chip& chip;
  Timing timing;
  double scale;

  [[nodiscard]] double microseconds(double cycles) const { return cycles / chip.clock_mhz; }
  /// In cycles; the last two are means over the cores.
  [[nodiscard]] double task() const;
  [[nodiscard]] double core() const;
  [[nodiscard]] double busy(std::string_view pipe) const;
};

struct PublishedFigure {
  enum class Role : uint8_t { total, main_pipe, other };
  std::string quantity{};
  std::string unit{};
  double value = 0;
  Role role = Role::other;
  std::function<double(const Observation&)> read{};
  /// The parameter that was fitted to it, if any.
  std::string fits{};
};

struct KernelCase {
  std::string name{};
  std::string chip{};
  std::string source{};
  std::string assembly{};
  std::vector<PublishedFigure> figures{};
  /// A long kernel of equal iterations on one core is rebuilt with this many times fewer.
  double scale = 1;
  /// Where the figures were taken at another clock than the chip's.
  double clock_mhz = 0;

  /// A value for each figure.
  [[nodiscard]] std::vector<double> simulate(const Chip& on) const;
};

std::vector<KernelCase> kernel_cases();

}  // namespace npusim::calibration
