#include "files/json_text.h"

#include <fmt/format.h>

#include "isa/errors.h"

namespace npusim::inline files {

std::string_view shallow_json(std::string_view text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (is_quoted || next == '"') {
      at += next == '\\' ? 1 : 0;
      is_quoted = is_quoted != (next == '"');
    } else if (next == ']' || next == '}') {
      --depth;
    } else if ((next == '[' || next == '{') && ++depth > kDeepest) {
      throw InputError(fmt::format("JSON may nest at most {} deep", kDeepest));
    }
  }
  return text;
}

}  // namespace npusim::inline files
