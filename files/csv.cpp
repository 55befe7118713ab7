#include "files/csv.h"

#include "isa/text.h"

namespace npusim::inline files {

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  bool quoted = false;
  for (size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at == line.size() ||
        (!quoted && (separator == ' ' ? is_blank(line[at]) : line[at] == separator))) {
      cells.push_back(trimmed(line.substr(start, at - start), " \t\""));
      start = at + 1;
    } else if (line[at] == '"') {
      quoted = !quoted;
    }
  }
  return cells;
}

}  // namespace npusim::inline files
