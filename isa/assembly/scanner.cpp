#include "isa/assembly/scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "isa/assembly/syntax.h"
#include "isa/errors.h"
#include "isa/literals.h"

namespace npusim {

char Scanner::peek() {
  while (!rest_.empty() && is_blank(rest_.front())) {
    rest_.remove_prefix(1);
  }
  return rest_.empty() || rest_.front() == ';' || rest_.starts_with("//") ? '\0' : rest_.front();
}

std::string_view Scanner::take(size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

bool Scanner::accept(char symbol) { return peek() == symbol && !take(1).empty(); }

void Scanner::expect(char symbol) {
  if (!accept(symbol)) {
    fail_expecting(fmt::format("'{}'", symbol));
  }
}

size_t Scanner::word_length() {
  return syntax::starts_word(peek())
             ? std::ranges::find_if_not(rest_, syntax::continues_word) - rest_.begin()
             : 0;
}

bool Scanner::accept_word(std::string_view lower) {
  return word_length() == lower.size() && lower_case(rest_.substr(0, lower.size())) == lower &&
         !take(lower.size()).empty();
}

std::string_view Scanner::accept_word_before(char symbol) {
  Scanner ahead = *this;
  const std::string_view found = ahead.take(ahead.word_length());
  if (found.empty() || !ahead.accept(symbol)) {
    return {};
  }
  *this = ahead;
  return found;
}

std::string_view Scanner::word(std::string_view what) {
  const size_t length = word_length();
  if (length == 0) {
    fail_expecting(what);
  }
  return take(length);
}

std::string_view Scanner::token(std::string_view what) {
  peek();
  size_t length = 0;
  for (const char c : rest_) {
    if (is_blank(c) || c == ',' || c == '(' || c == ')' || c == ';' || c == '"' ||
        rest_.substr(length).starts_with("//")) {
      break;
    }
    ++length;
  }
  if (length == 0) {
    fail_expecting(what);
  }
  return take(length);
}

char Scanner::escaped_character() {
  const std::string_view letter = take(1);
  if (const size_t known = std::string_view("nrt0\\\"").find(letter);
      !letter.empty() && known != std::string_view::npos) {
    return "\n\r\t\0\\\""[known];
  }
  if (uint8_t byte = 0;
      letter == "x" && rest_.size() >= 2 &&
      std::from_chars(rest_.data(), rest_.data() + 2, byte, 16).ptr == rest_.data() + 2) {
    take(2);
    return static_cast<char>(byte);
  }
  throw InputError(fmt::format(R"(unknown escape {}; the escapes are \n \r \t \0 \\ \" and \xHH)",
                               excerpt(fmt::format("\\{}", letter))));
}

std::string Scanner::quoted(std::string_view what) {
  if (!accept('"')) {
    fail_expecting(what);
  }
  std::string text;
  while (!rest_.empty()) {
    const char c = take(1).front();
    if (c == '"') {
      return text;
    }
    text += c == '\\' ? escaped_character() : c;
  }
  throw InputError("the quoted text has no closing quote");
}

std::string Scanner::name(std::string_view what) {
  return peek() == '"' ? quoted(what) : std::string(word(what));
}

std::string Scanner::fixed_name(std::string_view what) {
  return peek() == '"' ? quoted(what) : lower_case(token(what));
}

uint64_t Scanner::value(DType type) {
  if (const std::string_view other = accept_word_before('('); !other.empty()) {
    const DType other_type = parse_dtype(other);
    const uint64_t bits = parse_value(other_type, token("a number"));
    expect(')');
    return bits;
  }
  const std::string_view text = token("a number");
  // A full register, such as a lane mask, may be written with either sign.
  constexpr size_t kDigitsOfInt64 = 19;
  if (type == DType::i64 && is_digit(text.front()) && text.size() >= kDigitsOfInt64) {
    type = DType::u64;
  } else if (type == DType::u64 && text.front() == '-') {
    type = DType::i64;
  }
  return parse_value(type, text);
}

int64_t Scanner::integer(std::string_view what, int64_t least, int64_t most) {
  if (!is_digit(peek()) && peek() != '-') {
    fail_expecting(what);
  }
  const auto number = static_cast<int64_t>(parse_value(DType::i64, token(what)));
  if (number < least || number > most) {
    throw InputError(fmt::format("{} must be from {} to {}, not {}", what, least, most, number));
  }
  return number;
}

void Scanner::fail_expecting(std::string_view what) {
  const std::string found = at_end() ? "the end of the line" : excerpt(trimmed(rest_));
  throw InputError(fmt::format("expected {}, but found {}", what, found));
}

}  // namespace npusim
