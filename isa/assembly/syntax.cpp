#include "isa/assembly/syntax.h"

#include <fmt/format.h>

#include <algorithm>

namespace npusim::syntax {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') {
      quoted += {'\\', c == '\n' ? 'n' : c};
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string spell(std::string_view name) {
  const bool is_word =
      !name.empty() && starts_word(name.front()) && std::ranges::all_of(name, continues_word);
  return is_word ? std::string(name) : quote(name);
}

}  // namespace npusim::syntax
