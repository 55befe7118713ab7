#pragma once

// Shared libraries that add operators. A plugin has one file with this:
//
//   NPUSIM_PLUGIN(operators) { operators.push_back({.name = "mine", ...}); }

#include <string>
#include <vector>

#include "kernels/operator.h"

namespace npusim::api {

/// What a plugin and npusim must agree on.
struct PluginVersion {
  /// Raised with each change to the headers that a plugin includes.
  int interface = 1;
  /// Catches most changes that did not raise it, and another standard library.
  size_t layout = sizeof(Operator) << 32 | sizeof(Program) << 16 | sizeof(Chip);

  bool operator==(const PluginVersion&) const = default;
};

/// Registers the library's operators, once however often it is named. Throws InputError.
void load_plugin(const std::string& path);
/// Loads each file, and each folder's .so files, that NPUSIM_PLUGIN_PATH lists.
void load_listed_plugins();

}  // namespace npusim::api

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a parameter.
#define NPUSIM_PLUGIN(operators)                                                               \
  extern "C"                                                                                   \
      [[gnu::visibility("default")]] const npusim::api::PluginVersion npusim_plugin_version{}; \
  extern "C" [[gnu::visibility("default")]] void npusim_plugin(                                \
      std::vector<npusim::Operator>& operators)
// NOLINTEND(bugprone-macro-parentheses)
