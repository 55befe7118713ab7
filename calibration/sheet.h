#pragma once

// Reads the cells of a CSV file's rows by the names in its header. All text comes in lower case,
// and names have `_` for a space or a hyphen.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace npusim::calibration {

class Sheet {
 public:
  using Visitor = std::function<void(const Sheet& row, uint32_t line)>;

  /// Visits the rows below the first line that has one of the `keys`. An InputError, the visitor's
  /// too, gains the file and line.
  static void read(std::string_view text, const std::string& file,
                   std::initializer_list<std::string_view> keys, const Visitor& visit);

  [[nodiscard]] bool has(std::string_view column) const;
  /// Empty if there is no such column.
  [[nodiscard]] std::string text(std::string_view column) const;
  /// These throw InputError for an empty cell.
  [[nodiscard]] std::string needed(std::string_view column) const;
  [[nodiscard]] double number(std::string_view column, double least, double most) const;
  [[nodiscard]] int64_t whole(std::string_view column, double least, double most) const;

 private:
  /// Whether the line is the header.
  bool read_header(std::string_view line, std::initializer_list<std::string_view> keys);
  /// False for an empty row, a comment or the header again.
  bool read_row(std::string_view line);
  [[nodiscard]] std::string without_grouping(std::string cell, std::string_view column) const;

  char separator_ = ',';
  std::vector<std::string> written_header_{};
  std::vector<std::string> header_{};
  std::vector<std::string> cells_{};
};

}  // namespace npusim::calibration
