#include "isa/words.h"

#include <cctype>

namespace npusim {

bool has_word(std::string_view text, std::string_view word) {
  const bool is_start = word.ends_with('*');
  word.remove_suffix(is_start ? 1 : 0);
  const auto is_in_word = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_in_word(at - 1) && (is_start || !is_in_word(at + word.size()))) {
      return true;
    }
  }
  return false;
}

}  // namespace npusim
