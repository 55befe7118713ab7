#include "api/sweep/macros.h"

#include <algorithm>

#include "files/input_file.h"
#include "frontends/compiled.h"

namespace npusim::api {

std::vector<std::string> varied_macros(const std::vector<Axis>& axes) {
  std::vector<std::string> macros;
  for (const Axis& axis : axes) {
    if (axis.name.starts_with(sources::kDefinePrefix)) {
      macros.push_back(axis.name.substr(sources::kDefinePrefix.size()));
    }
  }
  return macros;
}

void refuse_overridden_macros(const std::vector<Axis>& axes,
                              const std::vector<std::string>& notes) {
  for (const std::string& macro : varied_macros(axes)) {
    for (const std::string& note : notes) {
      if (note.ends_with(frontends::overridden_macro(macro))) {
        throw sources::UnknownName(note);
      }
    }
  }
}

void refuse_unread_macros(const std::vector<Axis>& axes, const std::vector<std::string>& paths) {
  for (const std::string& macro : varied_macros(axes)) {
    const auto mentions = [&](const std::string& path) {
      return as_text(read_bytes(path)).find(macro) != std::string_view::npos;
    };
    if (!paths.empty() && std::ranges::none_of(paths, mentions)) {
      throw sources::UnknownName("none of the kernel's sources mentions the macro '" + macro + "'");
    }
  }
}

}  // namespace npusim::api
