#include "files/text_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "files/csv.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/text.h"

namespace npusim::inline files {
namespace {

using Cells = std::vector<std::string_view>;
constexpr size_t kNowhere = std::string_view::npos;
/// U+2212, as typeset text has it.
constexpr std::string_view kMinusSign = "\xe2\x88\x92";

/// Drops the brackets around cells, and empty cells at the end.
void split(std::string_view line, char separator, Cells& cells) {
  cells = split_cells(line, separator);
  for (std::string_view& cell : cells) {
    cell = trimmed(cell, " \t\"[]");
  }
  if (separator == ' ') {
    std::erase(cells, "");
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
}

/// What spreadsheets and data frames put where a number is missing.
bool marks_a_gap(std::string_view cell) {
  constexpr std::array<std::string_view, 12> kMarks{"na",    "n/a",     "null",  "none",
                                                    "true",  "false",   "#n/a",  "#div/0!",
                                                    "#num!", "#value!", "#ref!", "#name?"};
  return std::ranges::find(kMarks, lower_case(cell)) != kMarks.end();
}

bool may_be_data(std::string_view cell) {
  constexpr std::string_view kFullWidth = "\xef\xbc";
  cell.remove_prefix(cell.starts_with(kMinusSign) ? kMinusSign.size() : 0);
  const size_t first = cell.find_first_not_of("+-.($");
  return (first != kNowhere && is_digit(cell[first])) || cell.starts_with(kFullWidth) ||
         is_number(cell) || marks_a_gap(cell);
}

/// The line up to any comment; empty if it holds no cell.
std::string_view content_of(std::string_view line) {
  const size_t mark = line.find('#');
  if (mark != kNowhere &&
      !marks_a_gap(line.substr(mark, line.find_first_of(" \t,;\"", mark) - mark))) {
    line = line.substr(0, mark);
  }
  // A data frame of one column writes "" where a number is missing.
  return line != "\"\"" && line.find_first_not_of(" \t,;|\"[]\x1a") == kNowhere ? "" : line;
}

/// A title or a row of column names. A row with one bad cell must not pass for one.
bool is_heading(std::string_view line) {
  Cells cells;
  for (const char separator : {',', ';', '\t', '|'}) {
    split(line, separator, cells);
    if (std::ranges::any_of(cells, may_be_data)) {
      return false;
    }
  }
  split(line, ' ', cells);
  return !cells.empty() && !may_be_data(cells.front()) &&
         (cells.size() == 1 || !std::all_of(cells.begin() + 1, cells.end(), is_number));
}

/// Whether the mark could group thousands, as in 1,234.
bool may_group_thousands(std::string_view cell, char mark) {
  cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  const size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.front() != '0' && cell.size() == at + 4 &&
         std::ranges::count_if(cell, is_digit) + 1 == std::ssize(cell);
}

class TableReader {
 public:
  TableReader(std::string_view text, DType type, const std::optional<Shape>& shape, uint32_t& line)
      : text_(text), type_(type), shape_(shape), line_(line) {}

  Tensor read() {
    choose_separator();
    Cells cells;
    for_each_row([&](std::string_view row) {
      split(row, separator_, cells);
      read_row(cells);
      may_be_one_column_ = may_be_one_column_ && reads_as_one_number(row);
    });
    if (doubt_ && !mark_is_decimal_) {
      line_ = doubt_->line;
      throw InputError(fmt::format(
          "in {} the '{}' may mark decimals or thousands; leave the digits ungrouped, or use a "
          "decimal point with commas between the numbers",
          excerpt(doubt_->cell), mark_));
    }
    line_ = first_row_line_;
    const auto count = static_cast<int64_t>(data_->size() / size_of(type_));
    const Tensor flat(type_, {count}, data_->data(), data_);
    return flat.reshaped(final_shape(count));
  }

 private:
  struct Doubt {
    uint32_t line;
    std::string_view cell;
  };

  template <class Visitor>
  void for_each_row(Visitor visitor) {
    Lines lines(text_);
    bool in_table = false;
    for (line_ = 1; lines.next(); ++line_) {
      const std::string_view row = content_of(lines.text());
      in_table = in_table || (!row.empty() && !is_heading(row));
      if (in_table && !row.empty()) {
        visitor(row);
      } else if (!row.empty()) {
        last_heading_ = row;
      }
    }
  }

  /// The first of these that stands between two cells; a comma may also be part of a number.
  void choose_separator() {
    constexpr std::string_view kSeparators = ";|\t,";
    size_t best = kSeparators.size();
    for_each_row([&](std::string_view row) {
      row = trimmed(row);
      for (size_t i = 0; i < best; ++i) {
        const size_t at = row.find(kSeparators[i]);
        const bool pads_a_comma = kSeparators[i] == '\t' && at != kNowhere && row[at - 1] == ',';
        best = at != kNowhere && !pads_a_comma ? i : best;
      }
    });
    separator_ = best < kSeparators.size() ? kSeparators[best] : ' ';
    const bool names_two_columns =
        last_heading_.find(',') != kNowhere && last_heading_.find(", ") == kNowhere;
    may_be_one_column_ = separator_ == ',' && !names_two_columns;
  }

  [[nodiscard]] bool reads_as_one_number(std::string_view row) const {
    std::string number(trimmed(row));
    if (!is_float(type_)) {
      return may_group_thousands(number, ',');
    }
    const bool has_decimals = number.find(',') != kNowhere && !number.ends_with(',');
    std::ranges::replace(number, ',', '.');
    return has_decimals && is_number(number);
  }

  void read_row(const Cells& cells) {
    if (cells.empty()) {
      throw InputError("the cell is empty");
    }
    const auto first = std::ranges::find_if_not(cells, &std::string_view::empty);
    const int64_t columns = cells.end() - first;
    if (rows_++ == 0) {
      first_row_line_ = line_;
      margin_ = first - cells.begin();
      columns_ = columns;
    }
    if (first - cells.begin() != margin_) {
      throw InputError(
          fmt::format("this row starts in column {}, but line {} in column {}; remove "
                      "any index column, and fill empty cells",
                      first - cells.begin() + 1, first_row_line_, margin_ + 1));
    }
    for (auto cell = first; cell != cells.end(); ++cell) {
      try {
        append_element(*data_, type_, read_cell(*cell));
      } catch (const InputError& error) {
        throw InputError(fmt::format("column {}: {}", cell - cells.begin() + 1, error.what()));
      }
    }
    is_ragged_ = is_ragged_ || columns != columns_;
    if (is_ragged_ && !shape_) {
      throw InputError(
          fmt::format("this row has {} numbers, but line {} has {}; if rows may differ "
                      "in length, give the tensor's shape",
                      columns, first_row_line_, columns_));
    }
  }

  uint64_t read_cell(std::string_view cell) {
    if (cell.empty()) {
      throw InputError("the cell is empty");
    }
    std::string& number = number_ = cell;
    if (cell.starts_with(kMinusSign)) {
      number.replace(0, kMinusSign.size(), "-");
    }
    const auto is_mark = [](char c) { return c == '.' || c == ','; };
    if (const auto mark = std::ranges::find_if(number, is_mark); mark != number.end()) {
      if ((mark_ != '\0' && mark_ != *mark) || std::any_of(mark + 1, number.end(), is_mark)) {
        throw InputError(
            fmt::format("{} has grouped digits, or another decimal mark than the numbers before it",
                        excerpt(cell)));
      }
      mark_ = *mark;
      // Semicolons come from places where a point groups thousands.
      if ((mark_ == '.' && separator_ != ';') || !may_group_thousands(number, mark_)) {
        mark_is_decimal_ = true;
      } else if (!doubt_) {
        doubt_ = {line_, cell};
      }
      *mark = '.';
      if (doubt_ && !mark_is_decimal_ && !is_float(type_)) {
        throw InputError(fmt::format("{} seems to have grouped digits", excerpt(cell)));
      }
    }
    return parse_value(type_, number);
  }

  [[nodiscard]] Shape final_shape(int64_t count) const {
    const bool is_table = rows_ > 1 && columns_ > 1 && !is_ragged_;
    if (count == 0 && !shape_) {
      throw InputError("the file has no numbers");
    }
    if (!shape_) {
      if (may_be_one_column_) {
        throw InputError(
            "each row may be two numbers, or one with a comma in it; give the "
            "tensor's shape, or put a space after each comma that separates");
      }
      return is_table ? Shape{rows_, columns_} : Shape{count};
    }
    if (is_table && rows_ != columns_ && *shape_ == Shape{columns_, rows_}) {
      throw InputError(fmt::format("the table is {}x{}, but the tensor is {}; transpose it", rows_,
                                   columns_, format_shape(*shape_)));
    }
    return *shape_;
  }

  std::string_view text_;
  DType type_;
  const std::optional<Shape>& shape_;
  /// The line that an error is about.
  uint32_t& line_;
  std::shared_ptr<std::vector<std::byte>> data_ = std::make_shared<std::vector<std::byte>>();
  char separator_ = ' ';

  std::string_view last_heading_{};
  uint32_t first_row_line_ = 1;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  /// Empty columns before the table.
  int64_t margin_ = 0;
  bool is_ragged_ = false;

  /// The point or comma inside numbers, once one is seen.
  char mark_ = '\0';
  bool mark_is_decimal_ = false;
  bool may_be_one_column_ = false;
  /// Kept between cells to spare an allocation for each.
  std::string number_{};
  /// The first cell whose mark has two readings.
  std::optional<Doubt> doubt_{};
};

}  // namespace

Tensor parse_text_tensor(std::string_view text, const std::string& path, DType type,
                         const std::optional<Shape>& shape) {
  uint32_t line = 1;
  try {
    return TableReader(text, type, shape, line).read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", path, line, error.what()));
  }
}

void print_text_tensor(std::ostream& out, const Tensor& tensor, char separator) {
  const int64_t columns = tensor.shape().size() < 2 ? 1 : tensor.shape().back();
  // The shortest text of a 16-bit float takes a search, so each is found once.
  const bool is_half = is_float(tensor.type()) && size_of(tensor.type()) == 2;
  std::vector<std::string> halves(is_half ? 1 << 16 : 0);
  // Two columns of whole numbers must not look like one with a comma in it.
  const std::string between = separator == ',' && columns == 2 ? ", " : std::string(1, separator);
  for (int64_t index = 0; index < tensor.elements(); ++index) {
    const uint64_t bits = tensor.bits_at(index);
    if (is_half && halves[bits].empty()) {
      halves[bits] = format_value(tensor.type(), bits);
    }
    out << (is_half ? halves[bits] : format_value(tensor.type(), bits))
        << ((index + 1) % columns == 0 ? std::string_view("\n") : between);
  }
}

}  // namespace npusim::inline files
