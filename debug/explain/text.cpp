// An explanation as a table of numbered steps.

#include "traces/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "debug/explain/explanation.h"
#include "isa/literals.h"

namespace npusim::debug {
namespace {

/// A step's operands go on in the next row past so many columns.
constexpr size_t kOperandColumns = 48;
constexpr size_t kRowsOnScreen = 30;
constexpr size_t kMostPlacingLines = 12;

std::string file_name(const Program& program, const Location& location) {
  return std::filesystem::path(program.describe(location)).filename();
}

class ExplanationText {
 public:
  ExplanationText(const Explanation& explanation, const Program& program)
      : explanation_(explanation), steps_(explanation.steps), program_(program) {}

  std::string text(std::optional<size_t> most_steps) {
    const Source& element = explanation_.element;
    std::string text = fmt::format("{} is {}", element.name, element.text());
    if (explanation_.expected) {
      text += ", and should be " + explanation_.expected->text();
    }
    if (element.origin != Source::Origin::step) {
      text += element.origin == Source::Origin::unknown ? "" : ": nothing in the run writes it";
    }
    text = traces::printable(text) + '\n';
    const std::vector<size_t> ranked = by_importance();
    std::set<size_t> shown;
    for (size_t rows = 0; const size_t step : ranked) {
      rows += operand_rows(steps_[step]).size();
      if (most_steps ? shown.size() < *most_steps : rows <= kRowsOnScreen) {
        shown.insert(step);
      }
    }
    if (!shown.empty()) {
      text += '\n' + table_of(shown) + '\n';
    }
    if (shown.size() < ranked.size()) {
      text += fmt::format("{} not shown; --steps {} shows all\n",
                          traces::counted(std::ssize(ranked) - std::ssize(shown), "step"),
                          ranked.size());
    }
    if (explanation_.is_partial) {
      text += "earlier turns of some lines are not followed\n";
    }
    return text + placing_lines();
  }

 private:
  [[nodiscard]] const Instruction& instruction_of(size_t step) const {
    return program_.instructions[steps_[step].instruction];
  }

  static std::string reference_to(size_t step) { return fmt::format("#{}", step + 1); }

  /// Each after one that reads from it. Of those, each instruction once before any twice, then the
  /// followed terms before the others, and then the nearest to the element first.
  [[nodiscard]] std::vector<size_t> by_importance() const {
    using Distance = std::pair<size_t, size_t>;
    std::map<size_t, Distance> reached;
    for (size_t step = 0; step < steps_.size(); ++step) {
      reached[step] = {};
    }
    for (const Step& step : steps_) {
      for_each_link(step, [&](size_t link) { reached.erase(link); });
    }
    std::vector<size_t> order;
    std::vector<bool> is_taken(steps_.size());
    std::map<uint32_t, size_t> repeats;
    while (!reached.empty()) {
      const auto [step, distance] = *std::ranges::min_element(reached, {}, [&](const auto& entry) {
        return std::pair(repeats[steps_[entry.first].instruction], entry.second);
      });
      reached.erase(order.emplace_back(step));
      is_taken[step] = true;
      ++repeats[steps_[step].instruction];
      for_each_link(steps_[step], [&, from = step, way = distance](size_t link) {
        if (!is_taken[link]) {
          reached.try_emplace(link, way.first + std::ranges::count(steps_[from].others, link),
                              way.second + 1);
        }
      });
    }
    return order;
  }

  void add_phrases(const Step& own, const Source& source, std::vector<std::string>& phrases) const {
    using enum Source::Origin;
    if (source.terms > 1) {
      phrases.push_back(fmt::format("{} terms {}{}", traces::grouped(source.terms), source.range(),
                                    source.undefined_terms > 0
                                        ? fmt::format(" ({} undefined)", source.undefined_terms)
                                        : ""));
    }
    const bool repeats_result =
        own.sources.size() == 1 && source.terms == 1 && source.text() == own.result.text();
    std::string phrase = source.name.empty() ? source.text()
                         : repeats_result    ? source.name
                                             : source.name + " = " + source.text();
    if (source.terms > 1) {
      phrase = fmt::format("{} {}", source.choice, phrase);
    }
    const std::string origin = source.origin == step        ? reference_to(source.step)
                               : source.origin == input     ? "(input)"
                               : source.origin == argument  ? "(argument)"
                               : source.origin == initial   ? "(first contents)"
                               : source.origin == unwritten ? "(never written)"
                               : source.origin == passed    ? "(earlier turns)"
                                                            : "";
    phrases.push_back(origin.empty() ? phrase : phrase + ' ' + origin);
    if (source.passed_turns > 0) {
      phrases.push_back(fmt::format(
          "after {}{}{}", explanation_.is_partial ? "at least " : "",
          traces::counted(source.passed_turns, "more turn"),
          source.largest_turn ? ", the largest " + reference_to(*source.largest_turn) : ""));
    }
  }

  [[nodiscard]] std::vector<std::string> operand_rows(const Step& step) const {
    constexpr size_t kMostOthers = 4;
    std::vector<std::string> phrases;
    for (const Source& source : step.sources) {
      add_phrases(step, source, phrases);
    }
    if (!step.others.empty()) {
      std::string phrase = "others";
      for (const size_t other :
           std::span(step.others).first(std::min(step.others.size(), kMostOthers))) {
        phrase += ' ' + reference_to(other);
      }
      phrases.push_back(phrase + (step.others.size() > kMostOthers ? " ..." : ""));
    }
    std::vector<std::string> rows{""};
    for (const std::string& phrase : phrases) {
      if (!rows.back().empty()) {
        rows.back() += ',';
        if (rows.back().size() + phrase.size() > kOperandColumns) {
          rows.emplace_back();
        } else {
          rows.back() += ' ';
        }
      }
      rows.back() += phrase;
    }
    return rows;
  }

  [[nodiscard]] std::string table_of(const std::set<size_t>& shown) const {
    traces::Table table{"step", "<line", "<layer", "core", "<turn", "<call", "<result", "<from"};
    std::string earlier_variables;
    for (const size_t number : shown) {
      const Step& step = steps_[number];
      const Instruction& instruction = instruction_of(number);
      const Location& location = instruction.location;
      std::string variables;
      for (const Element& variable : step.loop_variables) {
        variables += fmt::format(" {}={}", variable.name, variable.text());
      }
      const bool are_new = std::exchange(earlier_variables, variables) != variables;
      const std::vector<std::string> rows = operand_rows(step);
      table.add_row(
          {fmt::format("#{}", number + 1), file_name(program_, location),
           program_.strings[location.scope], std::to_string(step.core),
           fmt::format("{}{}", step.hit, are_new ? variables : ""),
           location.call != 0 ? program_.strings[location.call]
                              : std::string(info(instruction.opcode).mnemonic),
           (step.result.name.empty() ? "" : step.result.name + " = ") + step.result.text(),
           rows[0]});
      for (const std::string& row : std::span(rows).subspan(1)) {
        table.add_row({"", "", "", "", "", "", "", row});
      }
    }
    return table.text();
  }

  [[nodiscard]] std::string placing_lines() const {
    std::set<std::pair<StringId, uint32_t>> lines;
    for (const uint32_t index : explanation_.placing) {
      const Location& location = program_.instructions[index].location;
      lines.emplace(location.file, location.line);
    }
    std::vector<std::string> names;
    for (StringId earlier = 0; const auto& [file, line] : lines) {
      names.push_back(std::exchange(earlier, file) == file ? std::to_string(line)
                                                           : file_name(program_, {file, line}));
    }
    if (names.size() > kMostPlacingLines) {
      names.resize(kMostPlacingLines);
      names.emplace_back("...");
    }
    return names.empty() ? ""
                         : traces::printable(fmt::format("addresses and counts come from {}",
                                                         fmt::join(names, ", "))) +
                               '\n';
  }

  const Explanation& explanation_;
  const std::vector<Step>& steps_;
  const Program& program_;
};

}  // namespace

std::string Element::text() const { return is_defined ? format_value(type, bits) : "undefined"; }

std::string Source::range() const {
  const std::string& from = first.name;
  const std::string& to = last.name;
  const size_t start = from.find_last_of("[ ") + 1;
  return from.compare(0, start, to, 0, start) == 0 && from.ends_with(']')
             ? fmt::format("{}..{}", from.substr(0, from.size() - 1), to.substr(start))
             : fmt::format("{} to {}", from, to);
}

std::string describe(const Explanation& explanation, const Program& program,
                     std::optional<size_t> most_steps) {
  return ExplanationText(folded(explanation, program), program).text(most_steps);
}

}  // namespace npusim::debug
