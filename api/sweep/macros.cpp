#include "api/sweep/macros.h"

#include <algorithm>

#include "files/input_file.h"
#include "frontends/compiled.h"
#include "isa/words.h"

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

void refuse_unread_macros(const Request& request, const std::vector<Axis>& axes,
                          const std::vector<std::string>& paths) {
  // Another macro or a formula may pass its value on.
  std::string values;
  for (const std::string& define : request.source.defines) {
    values += define.substr(std::min(define.find('='), define.size())) + ' ';
  }
  for (const auto& [name, formula] : request.formulas) {
    values += formula + ' ';
  }
  for (const std::string& macro : varied_macros(axes)) {
    const auto mentions = [&](const std::string& path) {
      return has_word(as_text(read_bytes(path)), macro);
    };
    if (!paths.empty() && !has_word(values, macro) && std::ranges::none_of(paths, mentions)) {
      throw sources::UnknownName("none of the kernel's sources mentions the macro '" + macro + "'");
    }
  }
}

}  // namespace npusim::api
