#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isa/types.h"

namespace npusim {

/// Reads the tokens of one line of assembly, skipping blanks. Its errors name no place.
class Scanner {
 public:
  Scanner() = default;
  explicit Scanner(std::string_view line) : rest_(line) {}

  /// The next character, or 0 at a comment or the end.
  char peek();
  /// The same without skipping blanks or comments.
  [[nodiscard]] char next_character() const { return rest_.empty() ? '\0' : rest_.front(); }
  bool at_end() { return peek() == '\0'; }
  bool accept(char symbol);
  void expect(char symbol);
  /// Takes the next word if it is this one, in any letter case.
  bool accept_word(std::string_view lower);
  /// The next word if the symbol follows it, taking both; else nothing.
  std::string_view accept_word_before(char symbol);

  std::string_view word(std::string_view what);
  /// Everything up to a blank, a comma, a bracket or a comment.
  std::string_view token(std::string_view what);
  std::string quoted(std::string_view what);
  /// A word, or quoted text.
  std::string name(std::string_view what);
  /// The same for the names that a chip or the ISA gives, so a word is made lower case.
  std::string fixed_name(std::string_view what);

  /// Register bits of a number of this type, or of `TYPE(number)`.
  uint64_t value(DType type);
  int64_t integer(std::string_view what, int64_t least, int64_t most);

  [[noreturn]] void fail_expecting(std::string_view what);

 private:
  std::string_view take(size_t length);
  size_t word_length();
  char escaped_character();

  std::string_view rest_{};
};

}  // namespace npusim
