#include "isa/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "isa/errors.h"

namespace npusim {

Lines::Lines(std::string_view text) : rest_(text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (rest_.starts_with(kByteOrderMark)) {
    rest_.remove_prefix(kByteOrderMark.size());
  }
}

bool Lines::next() {
  if (rest_.empty()) {
    return false;
  }
  ++number_;
  const auto* end =
      std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
  line_ = {rest_.begin(), end};
  rest_.remove_prefix(line_.size());
  if (rest_.starts_with('\0')) {
    throw InputError("this is binary data or UTF-16, not UTF-8 text; save it as UTF-8");
  }
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
  return true;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  }
  return lower;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kMostShown = 48;
  std::string shown;
  for (const unsigned char c : text.substr(0, kMostShown)) {
    shown +=
        c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return fmt::format("'{}{}'", shown, text.size() > kMostShown ? "..." : "");
}

}  // namespace npusim
