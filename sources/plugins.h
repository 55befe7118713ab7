#pragma once

// Loads the shared libraries that api/plugin.h describes.

#include <string>
#include <vector>

#include "kernels/operator.h"

namespace npusim::sources {

/// What a plugin and npusim must agree on.
struct PluginVersion {
  /// Raised with each change to the headers that a plugin includes.
  int interface = 2;
  /// Catches most changes that did not raise it, and another standard library.
  size_t layout = sizeof(Operator) << 32 | sizeof(Program) << 16 | sizeof(Chip);

  bool operator==(const PluginVersion&) const = default;
};

/// Registers the library's operators, once however often it is named. Throws InputError.
void load_plugin(const std::string& path);
/// Loads each file, and each folder's .so files, that NPUSIM_PLUGIN_PATH lists.
void load_listed_plugins();
/// Their absolute paths.
std::vector<std::string> loaded_plugins();

}  // namespace npusim::sources
