#include "sources/plugins.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <filesystem>
#include <mutex>
#include <set>

#include "isa/errors.h"

namespace npusim::sources {
namespace {

void* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) {
    throw InputError(
        fmt::format("it lacks the symbol {}, which NPUSIM_PLUGIN of api/plugin.h defines", name));
  }
  return symbol;
}

std::vector<Operator> operators_of(void* library) {
  const auto& version = *static_cast<PluginVersion*>(find_symbol(library, "npusim_plugin_version"));
  if (const PluginVersion own; version != own) {
    throw InputError(fmt::format(
        "it was built for plugin interface {}.{:x}, but this npusim has {}.{:x}; build it again",
        version.interface, version.layout, own.interface, own.layout));
  }
  std::vector<Operator> added;
  reinterpret_cast<void (*)(std::vector<Operator>&)>(find_symbol(library, "npusim_plugin"))(added);
  return added;
}

}  // namespace

void load_plugin(const std::string& path) try {
  static std::mutex mutex;
  static std::set<void*> loaded;
  const std::lock_guard lock(mutex);
  // A bare name would make the loader search its own folders.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  // Never closed: the registry keeps its functions.
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(dlerror());
  }
  if (loaded.contains(library)) {
    return;
  }
  register_operators(operators_of(library));
  loaded.insert(library);
} catch (const InputError& error) {
  throw InputError(fmt::format("plugin {}: {}", path, error.what()));
}

void load_listed_plugins() {
  const char* list = std::getenv("NPUSIM_PLUGIN_PATH");
  std::vector<std::string> entries;
  boost::split(entries, std::string(list != nullptr ? list : ""), boost::is_any_of(":"));
  // An empty entry does not mean the current folder, as it does in PATH.
  std::erase(entries, "");
  for (const std::string& entry : entries) {
    std::error_code is_no_folder;
    std::set<std::string> files;
    for (const auto& file : std::filesystem::directory_iterator(entry, is_no_folder)) {
      if (file.path().extension() == ".so") {
        files.insert(file.path());
      }
    }
    for (const std::string& file : is_no_folder ? std::set{entry} : files) {
      load_plugin(file);
    }
  }
}

}  // namespace npusim::sources
