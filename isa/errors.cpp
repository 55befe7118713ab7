#include "isa/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace npusim {
namespace {

constexpr size_t kLongestNameShown = 80;
constexpr size_t kMostNamesListed = 16;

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
  const std::string& nearest = *std::ranges::min_element(
      valid, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  message += fmt::format("; did you mean '{}'?", nearest);
  if (valid.size() > 1 && valid.size() <= kMostNamesListed) {
    message += fmt::format(" (valid: {})", fmt::join(valid, ", "));
  }
  return message;
}

}  // namespace npusim
