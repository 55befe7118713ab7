#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "api/run.h"
#include "isa/errors.h"

namespace npusim {

/// Any other exception is a crash.
void unless_refused(const auto& work) try { work(); } catch (const InputError&) {
  return;
}

/// Calls `work` for each line, and goes on after one that is refused.
void for_each_line(std::string_view text, const auto& work) {
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    unless_refused([&] { work(line); });
  }
}

/// Quiet, and on one thread. The path starts at the project's root.
inline api::Request short_run(const char* file) {
  api::Request request{.kernel = api::open_kernel({.files = {file}})};
  request.launch = {.threads = 1, .instruction_limit = 2000};
  request.launch.print = [](int, std::string_view) {};
  return request;
}

}  // namespace npusim
