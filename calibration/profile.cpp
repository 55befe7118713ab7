#include "calibration/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "calibration/sheet.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/text.h"

namespace npusim::calibration {
namespace {

struct PipeColumn {
  const char* column;
  const char* kind;
  const char* pipe;
};

constexpr std::array<PipeColumn, 9> kPipeColumns{{
    {"aic_mac_time(us)", "cube", "m"},
    {"aic_scalar_time(us)", "cube", "s"},
    {"aic_mte1_time(us)", "cube", "mte1"},
    {"aic_mte2_time(us)", "cube", "mte2"},
    {"aic_fixpipe_time(us)", "cube", "fix"},
    {"aiv_vec_time(us)", "vector", "v"},
    {"aiv_scalar_time(us)", "vector", "s"},
    {"aiv_mte2_time(us)", "vector", "mte2"},
    {"aiv_mte3_time(us)", "vector", "mte3"},
}};

constexpr double kShortestMicroseconds = 1e-3;
constexpr double kLongestMicroseconds = 1e9;

}  // namespace

bool Profile::is_profile(std::string_view text) {
  constexpr size_t kHeadBytes = 1 << 16;
  return lower_case(text.substr(0, kHeadBytes)).find("duration(us)") != std::string::npos;
}

Profile::Profile(std::string_view text, std::string file) : file_(std::move(file)) {
  // msprof's names come first, and then those of torch_npu's profiler.
  Sheet::read(
      text, file_, {"task_duration(us)", "duration(us)"}, [&](const Sheet& sheet, uint32_t line) {
        Row& row =
            rows_.emplace_back(Row{line, sheet.needed(sheet.has("name") ? "name" : "op_name")});
        for (const char* column : {"input_shapes", "input_data_types", "block_dim", "block_num"}) {
          row.size += sheet.text(column) + '\n';
        }
        row.microseconds.push_back(
            sheet.number(sheet.has("duration(us)") ? "duration(us)" : "task_duration(us)", 0,
                         kLongestMicroseconds));
        for (const PipeColumn& pipe : kPipeColumns) {
          const std::string cell = sheet.text(pipe.column);
          row.microseconds.push_back(cell.empty() || cell == "n/a" || cell == "na"
                                         ? 0
                                         : sheet.number(pipe.column, 0, kLongestMicroseconds));
        }
      });
}

std::vector<std::string> Profile::names() const {
  std::set<std::string> names;
  for (const Row& row : rows_) {
    names.insert(row.name);
  }
  return {names.begin(), names.end()};
}

KernelCase Profile::case_of(const std::string& choice) const {
  const size_t at = choice.rfind('@');
  const auto line = at == std::string::npos ? std::nullopt : parse_integer(choice.substr(at + 1));
  const std::string name = lower_case(line ? choice.substr(0, at) : choice);
  const auto first = std::ranges::find_if(rows_, [&](const Row& row) {
    return row.name == name && row.line == line.value_or(row.line);
  });
  if (first == rows_.end()) {
    throw InputError(line ? fmt::format("{}:{}: this is no launch of '{}'", file_, *line, name)
                          : fmt::format("{}: {}", file_, unknown_name("operator", name, names())));
  }
  std::vector<std::vector<double>> columns(first->microseconds.size());
  for (const Row& row : rows_) {
    if (row.name == name && row.size == first->size) {
      for (size_t column = 0; column < columns.size(); ++column) {
        columns[column].push_back(row.microseconds[column]);
      }
    } else if (row.name == name && !line) {
      throw InputError(fmt::format(
          "{0}:{1}: this launch of '{2}' differs in shapes, types or blocks from the one in "
          "line {3}; pick one as {2}@{3} or {2}@{1}",
          file_, row.line, name, first->line));
    }
  }
  const auto median = [&](size_t column) {
    std::vector<double>& times = columns[column];
    std::ranges::sort(times);
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  };
  if (median(0) < kShortestMicroseconds) {
    throw InputError(fmt::format("{}:{}: '{}' has no duration", file_, first->line, name));
  }
  KernelCase test{.name = choice, .family = choice, .source = "measured in " + file_};
  test.total(median(0));
  for (size_t column = 1; const PipeColumn& pipe : kPipeColumns) {
    if (const double busy = median(column++); busy >= kShortestMicroseconds) {
      test.busy(pipe.pipe, busy, pipe.kind);
    }
  }
  return test;
}

}  // namespace npusim::calibration
