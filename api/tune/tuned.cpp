// What the tuner found, as text and as JSON.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "api/tune.h"
#include "isa/lists.h"
#include "traces/accuracy.h"
#include "traces/text.h"
#include "traces/variants.h"

namespace npusim::api {
namespace {

/// A winner that ran on an executor has only this.
nlohmann::json data_of(const Result& best) { return nlohmann::json::parse(to_json(best)); }

std::string table_of(const Tuned& tuned) {
  traces::Table table;
  for (const auto& [name, value] : tuned.best.front().varied) {
    table.add_column(name, true);
  }
  for (const char* heading : {"cycles", "us", "untuned", "close"}) {
    table.add_column(heading);
  }
  table.add_column("bound by", true);
  table.add_column("", true);
  for (size_t at = 0; at < tuned.best.size(); ++at) {
    const Result& best = tuned.best[at];
    std::vector<std::string> row = mapped(best.varied, &Parameters::value_type::second);
    const traces::Variant variant = best.variant();
    if (best.status == Status::ok) {
      const std::optional<double> untuned = tuned.untuned_us[at];
      row.insert(row.end(),
                 {traces::grouped(best.cycles), fmt::format("{:.2f}", best.time_us),
                  untuned ? fmt::format("{:.2f}x", traces::ratio(*untuned, best.time_us)) : "",
                  tuned.close[at] > 0 ? traces::grouped(tuned.close[at]) : "",
                  data_of(best).at("verdict").at("bound").get<std::string>(),
                  traces::findings_of(variant)});
    } else {
      row.resize(row.size() + 5);
      row.push_back("no point is valid; this one failed: " + variant.failure);
    }
    table.add_row(std::move(row));
  }
  return table.text();
}

}  // namespace

std::string describe(const Tuned& tuned) {
  std::string text = table_of(tuned);
  text += fmt::format(
      "\nran {} of {} points, and stopped {} of them early; {} more were refused or did not fit\n",
      traces::grouped(tuned.evaluated),
      tuned.space < 1e15 ? traces::grouped(static_cast<int64_t>(tuned.space))
                         : fmt::format("{:.1e}", tuned.space),
      traces::grouped(tuned.stopped), traces::grouped(tuned.skipped));
  if (!tuned.failures.empty()) {
    text +=
        fmt::format("{} failed, and --csv lists them all; the first: {}\n",
                    traces::counted(std::ssize(tuned.failures), "point"), tuned.failures.front());
  }
  std::set<std::string> remarks;
  for (const Result& best : tuned.best) {
    if (best.status == Status::ok) {
      remarks.insert(best.grounding);
      const nlohmann::json data = data_of(best);
      remarks.insert(data.at("timing_only").get<bool>()
                         ? "values, races and undefined data were not checked"
                     : data.at("checks").empty() ? "values were not compared (see --expect)"
                                                 : "values were compared, and match");
    }
  }
  if (std::ranges::max(tuned.close) > 0) {
    remarks.insert(
        fmt::format("close: other points within {} of the best, a difference too small to trust",
                    traces::percent(traces::kTrustedDifference)));
  }
  for (const std::string& remark : remarks) {
    text += remark + '\n';
  }
  return text + describe_written({.written = tuned.written});
}

std::string to_json(const Tuned& tuned) {
  const auto best = mapped(tuned.best, [](const Result& result) { return to_json(result); });
  return fmt::format(
      "{{\"format_version\":{},\"best\":[\n{}\n],\"evaluated\":{},\"stopped\":{},\"skipped\":{},"
      "\"failed\":{},\"space\":{:.0f},\"close\":{}}}",
      kResultVersion, fmt::join(best, ",\n"), tuned.evaluated, tuned.stopped, tuned.skipped,
      tuned.failures.size(), tuned.space, tuned.close);
}

}  // namespace npusim::api
