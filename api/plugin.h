#pragma once

// Shared libraries that add operators. A plugin has one file with this:
//
//   NPUSIM_PLUGIN(operators) { operators.push_back({.name = "mine", ...}); }

#include <vector>

#include "kernels/operator.h"
#include "sources/plugins.h"

namespace npusim::api {

using sources::load_listed_plugins;
using sources::load_plugin;

}  // namespace npusim::api

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a parameter.
#define NPUSIM_PLUGIN(operators)                                                                   \
  extern "C"                                                                                       \
      [[gnu::visibility("default")]] const npusim::sources::PluginVersion npusim_plugin_version{}; \
  extern "C" [[gnu::visibility("default")]] void npusim_plugin(                                    \
      std::vector<npusim::Operator>& operators)
// NOLINTEND(bugprone-macro-parentheses)
