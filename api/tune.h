#pragma once

// Finds the fastest point of a space that is too large to sweep.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/sweep.h"

namespace npusim::api {

struct Tuning {
  /// An axis with no values takes the kernel's own range. With no axes, all those ranges and the
  /// cores are searched, apart from what the request sets. `keep` is not read.
  Sweep sweep{};
  /// Each point of their product gets a search of its own.
  std::vector<Axis> each{};
  /// The points that each search may run; 0 for all of up to 64, or else a tenth, from 40 to 500.
  int64_t budget = 0;
  /// If set, it runs the points in place of this process, with Launch's `timing_only` and
  /// `cycle_limit` as given.
  std::function<std::vector<Result>(const std::vector<Parameters>& points, bool timing_only,
                                    std::optional<int64_t> cycle_limit)>
      elsewhere{};
};

struct Tuned {
  /// One for each search: its winner, checked in full, or else a point that failed.
  std::vector<Result> best{};
  /// For each search, how many other points are too close to the winner to trust the difference.
  std::vector<int64_t> close{};
  /// For each search, the time with the kernel's own values, if that was tried and is valid.
  std::vector<std::optional<double>> untuned_us{};
  /// All that were tried, with their figures.
  std::vector<Result> points{};
  /// Summed over the searches: the points that there are, that ran, that were stopped among those,
  /// and that did not fit.
  double space = 0;
  int64_t evaluated = 0;
  int64_t stopped = 0;
  int64_t skipped = 0;
  /// Why each of those that ran failed, by a finding or a wrong value.
  std::vector<std::string> failures{};
  std::vector<std::pair<std::string, std::string>> written{};
};

/// The same points in the same order, whatever the threads. Throws InputError.
Tuned tune(const Request& request, const Tuning& plan);

/// {"best": [...], "evaluated": N, ...}
std::string to_json(const Tuned& tuned);
std::string describe(const Tuned& tuned);

}  // namespace npusim::api
