// Results as text for a terminal.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "api/exec.h"
#include "api/look_back/hindsight.h"
#include "api/result.h"
#include "isa/lists.h"
#include "traces/accuracy.h"
#include "traces/source_text.h"
#include "traces/terminal.h"
#include "traces/text.h"
#include "traces/variants.h"

namespace npusim::api {
namespace {

constexpr size_t kLongestSourceLine = 160;

/// Whole lines, all but the first indented.
std::string indented(std::string_view text) {
  std::vector<std::string> lines;
  boost::split(lines, boost::trim_right_copy(std::string(text)),
               [](char letter) { return letter == '\n'; });
  return joined(lines, "\n  ", traces::printable) + '\n';
}

/// Such as "vadd, core 0, 'tile' bytes 0..256".
std::string access_of(const Site& site) {
  std::vector<std::string> parts;
  if (!site.mnemonic.empty()) {
    parts.push_back(site.mnemonic);
  }
  if (site.core >= 0) {
    parts.push_back(fmt::format("core {}", site.core));
  }
  if (!site.buffer.empty()) {
    parts.push_back(site.end < 0
                        ? fmt::format("'{}'", site.buffer)
                        : fmt::format("'{}' bytes {}..{}", site.buffer, site.begin, site.end));
  }
  return traces::printable(fmt::to_string(fmt::join(parts, ", ")));
}

class FindingPrinter {
 public:
  std::string print(const Finding& finding) {
    const std::string_view first_line =
        std::string_view(finding.message).substr(0, finding.message.find('\n'));
    std::string text = indented(
        fmt::format("{}: {}: {} [{}]{}", place_of(finding.site), name_of(finding.severity),
                    first_line, name_of(finding.kind), finding.message.substr(first_line.size())));
    text += excerpt(finding.site);
    if (finding.other) {
      text += fmt::format("{}: note: the other side\n", place_of(*finding.other));
      text += excerpt(*finding.other);
    }
    if (!finding.hint.empty()) {
      text += indented("  hint: " + finding.hint);
    }
    if (finding.count > 1) {
      text +=
          fmt::format("  happened {} times; this is the first\n", traces::grouped(finding.count));
    }
    return text;
  }

 private:
  static std::string place_of(const Site& site) {
    const std::string file = site.file.empty() ? "npusim" : traces::printable(site.file);
    return site.line == 0 ? file : fmt::format("{}:{}", file, site.line);
  }

  std::string excerpt(const Site& site) {
    std::string text;
    const std::vector<std::string>& lines = sources_.lines(file_names_.intern(site.file));
    if (site.line > 0 && site.line <= lines.size()) {
      const std::string line = boost::trim_copy(lines[site.line - 1]).substr(0, kLongestSourceLine);
      text = fmt::format("{:5} | {}\n", site.line, traces::printable(line));
    }
    if (const std::string access = access_of(site); !access.empty()) {
      text += fmt::format("      | {}\n", access);
    }
    for (const auto& [file, line] : site.callers) {
      text += fmt::format("      called from {}:{}\n", traces::printable(file), line);
    }
    return text;
  }

  Program file_names_;
  traces::SourceText sources_{file_names_};
};

std::string describe_check(const Check& check, std::string_view diagnosis = {}) {
  if (check.comparison.matches()) {
    return indented(fmt::format("{} matches {} ({})", check.tensor, check.against,
                                traces::counted(check.comparison.compared, "element")));
  }
  return indented(fmt::format("{} does not match {}: {}{}", check.tensor, check.against,
                              boost::trim_right_copy(check.comparison.describe(check.shape)),
                              diagnosis));
}

std::string describe_tiling(const sources::Tiling& tiling) {
  constexpr size_t kLongestValue = 40;
  std::string text = fmt::format("key {}", tiling.key);
  if (!tiling.template_arguments.empty()) {
    text += fmt::format(" <{}>", fmt::join(tiling.template_arguments, ", "));
  }
  text += fmt::format(", {}, {} of workspace{}", traces::counted(tiling.blocks, "block"),
                      traces::byte_size(static_cast<double>(tiling.workspace_bytes)),
                      tiling.fields.empty() ? "" : ";");
  for (const auto& [name, value] : tiling.fields) {
    text += fmt::format(" {}={}", name,
                        value.size() <= kLongestValue
                            ? value
                            : value.substr(0, value.rfind(',', kLongestValue)) + ",...]");
  }
  return traces::hanging("tiling: ", traces::printable(text));
}

std::string describe_advice(const std::vector<Advice>& advice, int64_t cycles) {
  if (advice.empty()) {
    return "advice: nothing that was tried gains 1%\n\n";
  }
  std::string text = fmt::format("{:>12} {:>5}  advice\n", "cycles", "gain");
  bool is_any_close = false;
  for (const Advice& each : advice) {
    const double gain = 1 - traces::ratio(each.cycles, cycles);
    is_any_close = is_any_close || gain < traces::kTrustedDifference;
    text += traces::hanging(
        fmt::format("{:>12} {:>5}  ", traces::grouped(each.cycles), traces::percent(gain)),
        (each.is_bound ? "(bound) " : "") + each.text);
  }
  text += "Each was tried alone, on these inputs.";
  if (std::ranges::any_of(advice, &Advice::is_bound)) {
    text += " A bound names no edit: it is the most that any edit there could gain.";
  }
  if (is_any_close) {
    text += fmt::format("\nA gain under {} is too small to trust.",
                        traces::percent(traces::kTrustedDifference));
  }
  return text + "\n\n";
}

std::string status_line(const Result& result) {
  if (result.status == Status::slower) {
    return indented("slower: " + result.failure);
  }
  const auto& findings = result.simulation.findings;
  const auto errors = std::ranges::count(findings, Severity::error, &Finding::severity);
  std::string line = fmt::format("{}: ", name_of(result.status));
  line += findings.empty() ? "no findings"
                           : traces::counted(errors, "error") + ", " +
                                 traces::counted(std::ssize(findings) - errors, "warning");
  if (result.execution && result.execution->exit_status != 0) {
    line += fmt::format("; the program ended with status {}", result.execution->exit_status);
  } else if (!result.simulation.completed) {
    line += "; the run stopped early";
  } else if (result.timing_only) {
    line += "; timing only, so values, races and undefined data were not checked";
  } else if (result.checks.empty() && !result.outputs.empty()) {
    line += "; values not compared (see --expect)";
  }
  return line + '\n';
}

}  // namespace

std::string describe_findings(std::span<const Finding> findings) {
  FindingPrinter printer;
  return joined(findings, "", [&](const Finding& each) { return printer.print(each); });
}

std::string describe_comparison(std::span<const Result* const> results) {
  const std::vector<traces::Variant> variants = variants_of(results);
  std::string checks;
  for (size_t index = 0; index < results.size(); ++index) {
    for (const Check& check : results[index]->checks) {
      if (check.against.starts_with("kernel=")) {
        checks +=
            traces::printable(traces::label_of(variants[index])) + ": " + describe_check(check);
      }
    }
  }
  return traces::comparison(variants) + (checks.empty() ? "" : "\n") + checks;
}

std::string describe_written(const Result& result) {
  return joined(result.written, "", [](const auto& file) {
    return indented(fmt::format("wrote {}: {}", file.first, file.second));
  });
}

std::string describe(const Result& result) {
  if (!result.program) {
    return indented(fmt::format(
        "{}: {}", name_of(result.status),
        result.failure.empty() ? traces::counted(result.cycles, "cycle") : result.failure));
  }
  // The cycles of a run that stopped early say nothing about the kernel's speed.
  std::string text = result.execution              ? describe_launches(result)
                     : result.simulation.completed ? traces::summary(result.view()) + '\n'
                                                   : "";
  if (result.advice) {
    text += describe_advice(*result.advice, result.cycles);
  }
  if (!result.changes.empty()) {
    text += result.changes + '\n';
  }
  if (result.tiling) {
    text += describe_tiling(*result.tiling);
  }
  if (!result.random_inputs.empty()) {
    text += indented(fmt::format("random data in {}", fmt::join(result.random_inputs, ", ")));
  }
  for (const std::string& note : result.simulation.notes) {
    text += indented("note: " + note);
  }
  for (size_t index = 0; index < result.checks.size(); ++index) {
    text += describe_check(result.checks[index], describe_diagnosis(result, index));
  }
  return text + describe_written(result) + status_line(result);
}

}  // namespace npusim::api
