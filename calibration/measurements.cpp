#include "calibration/measurements.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "files/csv.h"
#include "isa/chip.h"
#include "isa/errors.h"
#include "isa/text.h"

namespace npusim::calibration {
namespace {

constexpr size_t kLargestFileBytes = size_t{16} << 20;
constexpr size_t kMostRows = 50'000;
constexpr double kMostRepeats = 255;
constexpr double kLargestTransferBytes = 1 << 22;
constexpr double kLongestTime = 1e12;
constexpr double kBytesPerNsInGibPerS = 1.073741824;

std::vector<std::string> split(std::string_view line, char separator) {
  std::vector<std::string> cells;
  std::ranges::transform(split_cells(line, separator), back_inserter(cells), lower_case);
  return cells;
}

/// Reads the cells of a row by the names in the header.
class Sheet {
 public:
  /// Whether the line is the header: the first with a cell `instruction`.
  bool read_header(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      header_ = split(line, separator);
      separator_ = separator;
      for (std::string& name : header_) {
        std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
      }
      if (header_.size() > 1 && std::ranges::count(header_, "instruction") > 0) {
        return true;
      }
    }
    return false;
  }

  /// False for an empty row, a comment or the header again.
  bool read_row(std::string_view line) {
    cells_ = split(line, separator_);
    if (std::ranges::all_of(cells_, &std::string::empty) || cells_.front().starts_with('#') ||
        text("instruction") == "instruction") {
      return false;
    }
    // Even an empty extra cell may mean that a decimal comma has split a number in two.
    if (cells_.size() > header_.size() && (separator_ == ',' || !cells_.back().empty())) {
      throw InputError(
          fmt::format("the row has {} cells, and the header {}", cells_.size(), header_.size()));
    }
    return true;
  }

  [[nodiscard]] bool has(std::string_view column) const {
    return std::ranges::find(header_, column) != header_.end();
  }

  [[nodiscard]] std::string text(std::string_view column) const {
    if (std::ranges::count(header_, column) > 1) {
      throw InputError(fmt::format("the header has two columns named '{}'", column));
    }
    const auto position = static_cast<size_t>(std::ranges::find(header_, column) - header_.begin());
    return position < cells_.size() ? cells_[position] : "";
  }

  [[nodiscard]] std::string needed(std::string_view column) const {
    if (text(column).empty()) {
      throw InputError(has(column) ? fmt::format("'{}' is empty", column)
                                   : fmt::format("the row needs a column '{}'", column));
    }
    return text(column);
  }

  [[nodiscard]] double number(std::string_view column, double least, double most) const {
    const std::string cell = needed(column);
    const std::string plain = without_grouping(cell, column);
    double value = 0;
    const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
    if (error != std::errc{} || end != plain.data() + plain.size() ||
        !(value >= least && value <= most)) {
      throw InputError(fmt::format("'{}' must be a number from {} to {}, not {}", column, least,
                                   most, excerpt(cell)));
    }
    return value;
  }

  [[nodiscard]] int64_t whole(std::string_view column, double least, double most) const {
    const double value = number(column, least, most);
    if (value != std::floor(value)) {
      throw InputError(fmt::format("'{}' must be a whole number, not {}", column, value));
    }
    return static_cast<int64_t>(value);
  }

 private:
  /// A comma is the decimal mark or groups thousands, as its place and the separator tell.
  [[nodiscard]] std::string without_grouping(std::string cell, std::string_view column) const {
    for (const char* space : {" ", "\u00a0", "\u202f"}) {
      boost::erase_all(cell, space);
    }
    const size_t comma = cell.rfind(',');
    if (comma == std::string::npos) {
      return cell;
    }
    const size_t point = cell.rfind('.');
    const bool has_point = point != std::string::npos;
    const bool may_group = has_point ? point > comma : cell.size() - comma == 4;
    if (may_group && !has_point && separator_ != ';' && column.find("_per_") != std::string::npos) {
      throw InputError(fmt::format("the comma in '{}' {} may be a decimal mark or group thousands",
                                   column, excerpt(cell)));
    }
    if (may_group && (has_point || separator_ != ';')) {
      std::erase(cell, ',');
    } else {
      std::erase(cell, '.');
      std::ranges::replace(cell, ',', '.');
    }
    return cell;
  }

  char separator_ = ',';
  std::vector<std::string> header_{};
  std::vector<std::string> cells_{};
};

Measurement read_measurement(const Sheet& sheet, uint32_t line) {
  constexpr double kLeast = 1e-3;
  Measurement row{line, sheet.needed("instruction")};
  if (!row.is_transfer()) {
    row.dtypes = sheet.needed("dtypes");
    row.size = sheet.whole("repeats", 1, kMostRepeats);
    row.time = sheet.number("cycles_per_instruction", kLeast, kLongestTime);
    if (!sheet.text("source_offset_bytes").empty()) {
      row.source_offset = sheet.whole("source_offset_bytes", 0, kLargestTransferBytes);
    }
    return row;
  }
  row.size = sheet.whole("size_bytes", 1, kLargestTransferBytes);
  row.time = sheet.text("time_per_transfer_ns").empty() && sheet.has("bandwidth_gib_per_s")
                 ? static_cast<double>(row.size) / kBytesPerNsInGibPerS /
                       sheet.number("bandwidth_gib_per_s", kLeast, kLongestTime)
                 : sheet.number("time_per_transfer_ns", kLeast, kLongestTime);
  if (!sheet.text("cores").empty()) {
    row.cores = static_cast<int>(sheet.whole("cores", 1, kMostCores));
  }
  return row;
}

void hold_out_half(std::vector<Measurement>& rows) {
  const auto table = [](const Measurement& row) {
    return std::tie(row.instruction, row.dtypes, row.cores, row.source_offset);
  };
  std::ranges::sort(rows, {}, [&](const Measurement& row) {
    return std::tuple_cat(table(row), std::tie(row.size, row.time, row.line));
  });
  for (size_t i = 1; i < rows.size(); ++i) {
    rows[i].is_held_out = table(rows[i]) == table(rows[i - 1]) && !rows[i - 1].is_held_out;
  }
}

using Cards = std::map<std::string, Measurements>;

Measurements choose_card(Cards& cards, const std::string& file, std::string_view card) {
  const auto row_count = [](const Cards::value_type& entry) {
    return static_cast<int64_t>(entry.second.rows.size()) + entry.second.doubtful;
  };
  const auto chosen =
      card.empty() ? std::ranges::max_element(cards, {}, row_count) : cards.find(lower_case(card));
  std::vector<std::string> names;
  int64_t all_rows = 0;
  for (const auto& entry : cards) {
    names.push_back(entry.first);
    all_rows += row_count(entry);
  }
  if (chosen == cards.end()) {
    throw InputError(
        file + ": " +
        (cards.empty() ? "no rows below the header" : unknown_name("card", card, names)));
  }
  chosen->second.other_cards = all_rows - row_count(*chosen);
  chosen->second.card = chosen->first;
  chosen->second.file = file;
  return std::move(chosen->second);
}

}  // namespace

Measurements parse_measurements(std::string_view text, const std::string& file,
                                std::string_view card) {
  if (text.size() > kLargestFileBytes) {
    throw InputError(
        fmt::format("{}: measurements take at most {} bytes", file, kLargestFileBytes));
  }
  Lines lines(text);
  Sheet sheet;
  Cards cards;
  bool has_header = false;
  try {
    for (size_t rows = 0; lines.next();) {
      if (!has_header) {
        has_header = sheet.read_header(lines.text());
      } else if (sheet.read_row(lines.text())) {
        if (++rows > kMostRows) {
          throw InputError(fmt::format("a file holds at most {} measurements", kMostRows));
        }
        Measurements& same_card = cards[sheet.text("chip")];
        if (const std::string quality = sheet.text("quality"); quality.empty() || quality == "ok") {
          same_card.rows.push_back(read_measurement(sheet, lines.number()));
        } else {
          ++same_card.doubtful;
        }
      }
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", file, lines.number(), error.what()));
  }
  if (!has_header) {
    throw InputError(file +
                     ": no header row with a column 'instruction', between commas, "
                     "semicolons or tabs");
  }
  Measurements measurements = choose_card(cards, file, card);
  hold_out_half(measurements.rows);
  return measurements;
}

}  // namespace npusim::calibration
