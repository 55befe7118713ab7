#include "isa/errors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>
#include <numeric>
#include <utility>

namespace npusim {
namespace {

constexpr size_t kLongestNameShown = 80;
constexpr size_t kMostNamesListed = 16;
constexpr size_t kShortestAbbreviation = 3;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j]));
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& valid) {
  name = name.substr(0, kLongestNameShown);
  std::string message = fmt::format("unknown {} '{}'", what, name);
  if (valid.empty()) {
    return message + "; there are none";
  }
  const auto abbreviates = [&](const std::string& candidate) {
    return name.size() >= kShortestAbbreviation && boost::istarts_with(candidate, name);
  };
  const std::string& nearest =
      *std::ranges::min_element(valid, {}, [&](const std::string& candidate) {
        return std::pair(!abbreviates(candidate), edit_distance(name, candidate));
      });
  const bool lists = valid.size() > 1 && valid.size() <= kMostNamesListed;
  // Beside the list, a guess that shares under a third of its letters only misleads.
  const bool is_near = abbreviates(nearest) || 3 * edit_distance(name, nearest) <=
                                                   2 * std::max(name.size(), nearest.size());
  if (is_near || !lists) {
    message += fmt::format("; did you mean '{}'?", nearest);
  }
  if (lists) {
    message += fmt::format(" (valid: {})", fmt::join(valid, ", "));
  }
  return message;
}

}  // namespace npusim
