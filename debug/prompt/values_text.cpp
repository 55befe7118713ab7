#include "debug/prompt/values_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "files/comparison.h"
#include "isa/literals.h"
#include "traces/text.h"

namespace npusim::debug {
namespace {

std::string element_text(const Values& values, int64_t index) {
  return meets(values.undefined, {index, index + 1})
             ? "?"
             : format_value(values.tensor.type(), values.tensor.bits_at(index));
}

}  // namespace

std::string indices_text(const Ranges& indices) {
  constexpr size_t kMostListed = 4;
  std::vector<std::string> parts;
  for (const Interval& part : indices) {
    if (parts.size() == kMostListed) {
      parts.emplace_back("...");
      break;
    }
    parts.push_back(range_of(part).size() == 1
                        ? std::to_string(part.lower())
                        : fmt::format("{}..{}", part.lower(), part.upper() - 1));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string values_text(const Values& values) {
  constexpr int64_t kInRow = 8;
  constexpr int64_t kRowsAtEachEnd = 8;
  const Tensor& tensor = values.tensor;
  if (tensor.shape().empty()) {
    return values.undefined.empty() ? element_text(values, 0) : "undefined";
  }
  std::string text = format_hint(tensor.form());
  if (!values.undefined.empty()) {
    text += fmt::format(", {} undefined ({})", traces::grouped(count_of(values.undefined)),
                        indices_text(values.undefined));
  }
  if (tensor.elements() == 0) {
    return text;
  }
  const int64_t width = tensor.shape().back();
  const int64_t rows_each = divide_up(width, kInRow);
  const int64_t rows = tensor.elements() / width * rows_each;
  traces::Table table;
  for (int64_t column = 0; column <= kInRow; ++column) {
    table.add_column("", column == 0);
  }
  for (int64_t row = 0; row < rows; ++row) {
    if (row == kRowsAtEachEnd && rows > 2 * kRowsAtEachEnd + 1) {
      table.add_row({"..."});
      row = rows - kRowsAtEachEnd;
    }
    const int64_t column = row % rows_each * kInRow;
    const int64_t first = row / rows_each * width + column;
    std::vector<std::string> cells{format_index(first, tensor.shape())};
    for (int64_t index = first; index < first + std::min(kInRow, width - column); ++index) {
      cells.push_back(element_text(values, index));
    }
    table.add_row(std::move(cells));
  }
  // The table's empty heading ends the first line.
  text += table.text();
  text.pop_back();
  return text;
}

}  // namespace npusim::debug
