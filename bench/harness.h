#pragma once

// What the benchmarks share: each figure is the best of several tries, taken turn about with the
// figure that it is compared with.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <vector>

#include "api/run.h"

namespace npusim::bench {

/// Does a job once, and returns its seconds.
using Job = std::function<double()>;

template <class Work>
Job timed(Work work) {
  return [work] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

/// The time of executing, checking and timing. The last result goes to `kept`.
inline Job simulated(const api::Request& request, api::Result* kept = nullptr) {
  return [=] {
    api::Result result = api::run(request);
    if (result.status != api::Status::ok || !result.simulation.findings.empty()) {
      throw std::runtime_error("a benchmark's kernel is at fault");
    }
    const double seconds = result.simulation.seconds;
    if (kept != nullptr) {
      *kept = std::move(result);
    }
    return seconds;
  };
}

/// Of a program that prints its own time; NaN if there is no command.
inline double printed_seconds(const std::string& command, const std::string& arguments) {
  if (command.empty()) {
    return NAN;
  }
  FILE* pipe = popen((command + " " + arguments).c_str(), "r");
  double seconds = 0;
  if (pipe == nullptr || std::fscanf(pipe, "%lf", &seconds) != 1 || pclose(pipe) != 0) {
    throw std::runtime_error(command + " failed");
  }
  return seconds;
}

inline std::vector<double> best_seconds(const std::vector<Job>& jobs, int tries = 7) {
  std::vector<double> best(jobs.size(), HUGE_VAL);
  for (int attempt = 0; attempt < tries; ++attempt) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      best[i] = std::min(best[i], jobs[i]());
    }
  }
  return best;
}

inline void table(std::string_view title, const std::vector<std::string_view>& columns) {
  fmt::print("\n## {}\n\n| {} |\n|{}|\n", title, fmt::join(columns, " | "),
             fmt::join(std::vector<std::string_view>(columns.size(), "---"), "|"));
}

}  // namespace npusim::bench
