#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace npusim {

/// Names that may be used before they are defined. A use gets an id, which stands in for the value
/// until the text has been read.
class Symbols {
 public:
  struct Symbol {
    std::string name{};
    /// Of its definition, or else of its first use.
    uint32_t line = 0;
    std::optional<int64_t> value{};
  };

  explicit Symbols(std::string_view what) : what_(what) {}

  uint32_t use(std::string_view name, uint32_t line);
  /// Throws InputError for a second definition.
  void define(std::string_view name, uint32_t line, int64_t value);

  [[nodiscard]] const std::vector<Symbol>& all() const { return symbols_; }
  /// Throws InputError, with the nearest name that is defined, unless this one is.
  [[nodiscard]] int64_t value(size_t id) const;

 private:
  std::string_view what_;
  std::vector<Symbol> symbols_{};
  std::unordered_map<std::string, uint32_t> ids_{};
};

}  // namespace npusim
