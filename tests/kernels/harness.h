#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "api/run.h"

namespace npusim::kernel_tests {

inline api::Request request(const std::string& kernel, const api::Parameters& settings) {
  api::Request result{.source = {.files = {kernel}}};
  for (const auto& [name, value] : settings) {
    result.set(name, value);
  }
  return result;
}

/// The command that repeats a run.
inline std::string command(const std::string& kernel, const api::Parameters& settings) {
  std::string text = "npusim run " + kernel;
  for (const auto& [name, value] : settings) {
    const bool is_option = name == "chip" || name == "shape" || name == "dtype" || name == "cores";
    text += is_option ? " --" + name + " " + value : " -p " + name + "=" + value;
  }
  return text;
}

/// Requires that the run has no finding and that its output equals the reference.
inline api::Result run_clean(const std::string& kernel, const api::Parameters& settings) {
  INFO(command(kernel, settings));
  api::Result result = api::run(request(kernel, settings));
  REQUIRE(api::describe_findings(result.simulation.findings) == "");
  REQUIRE(result.failure == "");
  REQUIRE(result.checks.size() == 1);
  return result;
}

}  // namespace npusim::kernel_tests
