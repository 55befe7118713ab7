// `npusim compare`, `npusim sweep` and `npusim tune`.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "api/sweep.h"
#include "api/tune.h"
#include "cli/command.h"
#include "cli/console.h"
#include "isa/errors.h"
#include "isa/lists.h"
#include "isa/literals.h"
#include "traces/terminal.h"
#include "traces/text.h"

namespace npusim::cli {
namespace {

namespace fs = std::filesystem;

constexpr api::RunOption kVaryOption{
    "vary", "NAME=A,B,...", many,
    "a parameter, or kernel, cores, chip, shape, dtype, seed, chip.NAME or define.MACRO; "
    "ranges are 1..8, 0..64+16 and 256..65536*2"};
constexpr api::RunOption kCsvOption{"csv", "FILE", once, "write the table as CSV"};
constexpr api::RunOption kResumeOption{"resume", nullptr, once,
                                       "skip the points that an interrupted call finished"};
constexpr api::RunOption kJournalOption{"journal", "FILE", once,
                                        "keep finished points in this file, also afterwards"};

/// With `takes_ranges`, a name alone is an axis with no values.
std::vector<api::Axis> read_axes(const Call& call, std::string_view name,
                                 bool takes_ranges = false) {
  std::vector<api::Axis> axes;
  for (const auto& [option, value] : call.options) {
    if (option == name) {
      axes.push_back(takes_ranges && value.find('=') == std::string::npos ? api::Axis{value}
                                                                          : api::parse_axis(value));
    }
  }
  return axes;
}

api::Sweep read_plan(const Call& call, std::optional<ProgressBar>& bar, bool tunes = false) {
  api::Sweep plan{.axes = read_axes(call, "vary", tunes),
                  .keep = call.has("json") ? api::Sweep::Keep::json : api::Sweep::Keep::figures,
                  .csv_file = call.get("csv"),
                  .progress = [&](size_t finished, size_t total) { bar->show(finished, total); }};
  if (plan.axes.empty() && !tunes) {
    throw InputError("say what to vary, such as --vary cores=1,2");
  }
  return plan;
}

/// Goes over to Python, if a varied kernel needs it, before any work is done.
api::Request read_request_for(const Call& call, const api::Sweep& plan) {
  api::Request request = read_request(call);
  for (const std::string& file : api::varied_kernels(request, plan.axes)) {
    if (sources::is_python_file(file)) {
      call.open_python({.files = {file}});
    }
  }
  return request;
}

/// A file in the user's cache for sweeps of this kernel over these names, from this folder.
std::string default_journal(const Call& call) {
  std::string command =
      fmt::format("{} {}", fs::current_path().string(), fmt::join(call.operands, " "));
  for (const auto& [option, value] : call.options) {
    if (option == "vary" || option == "each") {
      command += ' ' + value.substr(0, value.find('='));
    }
  }
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path folder =
      (cache != nullptr && *cache != '\0' ? fs::path(cache)
                                          : fs::path(home != nullptr ? home : "/") / ".cache") /
      "npusim";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0) {
    log_warning(fmt::format("cannot write to {}; to be able to resume, give --journal FILE",
                            folder.string()));
    return {};
  }
  return folder / fmt::format("sweep-{:016x}.journal", std::hash<std::string>{}(command));
}

/// Gives the plan its journal while `work` runs.
template <class Work>
auto with_journal(const Call& call, api::Sweep& plan, std::optional<ProgressBar>& bar,
                  const Work& work) {
  plan.resume = call.has("resume");
  plan.journal = call.has("journal") ? call.get("journal") : default_journal(call);
  try {
    auto outcome = work();
    bar.reset();
    if (std::error_code already_gone; !call.has("journal")) {
      fs::remove(plan.journal, already_gone);
    }
    return outcome;
  } catch (const Interrupted&) {
    bar.reset();
    if (!plan.journal.empty()) {
      log_warning("the finished points are saved; add --resume to skip them");
    }
    throw;
  }
}

void tell_resumed(const Call& call, const std::vector<api::Result>& results) {
  if (call.has("resume")) {
    print_diagnostics(fmt::format("resumed {} of {}\n",
                                  std::ranges::count(results, true, &api::Result::resumed),
                                  traces::counted(std::ssize(results), "point")));
  }
}

int64_t count_of(const std::vector<api::Result>& results, api::Status status) {
  return std::ranges::count(results, status, &api::Result::status);
}

template <class Table>
void show(const Call& call, const std::vector<api::Result>& results, const Table& table) {
  if (call.has("json")) {
    print_text(api::to_json(results) + '\n');
  } else {
    tell(call, table() + api::describe_written(results.front()));
  }
}

int compare(const Call& call) {
  std::optional<ProgressBar> bar(std::in_place);
  const api::Sweep plan = read_plan(call, bar);
  const api::Request request = read_request_for(call, plan);
  const std::vector<api::Result> results = api::compare(request, plan);
  bar.reset();
  show(call, results,
       [&] { return api::describe_comparison(mapped(results, [](auto& each) { return &each; })); });
  // Two versions are compared to learn that both are right.
  const int64_t needed = api::varied_kernels(request, plan.axes).empty() ? 1 : std::ssize(results);
  return count_of(results, api::Status::ok) >= needed ? kExitOk : kExitKernelAtFault;
}

int sweep(const Call& call) {
  std::optional<ProgressBar> bar(std::in_place);
  api::Sweep plan = read_plan(call, bar);
  const api::Request request = read_request_for(call, plan);
  const auto results = with_journal(call, plan, bar, [&] { return api::sweep(request, plan); });
  tell_resumed(call, results);
  show(call, results, [&] { return traces::sweep_table(api::variants_of(results)); });
  return count_of(results, api::Status::ok) > 0 ? kExitOk : kExitKernelAtFault;
}

int tune(const Call& call) {
  std::optional<ProgressBar> bar(std::in_place);
  api::Tuning plan{.sweep = read_plan(call, bar, true), .each = read_axes(call, "each")};
  if (call.has("budget")) {
    plan.budget = parse_count("--budget", call.get("budget"), 1, api::kMostPoints);
  }
  const api::Request request = read_request_for(call, plan.sweep);
  const api::Tuned tuned =
      with_journal(call, plan.sweep, bar, [&] { return api::tune(request, plan); });
  tell_resumed(call, tuned.points);
  if (call.has("json")) {
    print_text(api::to_json(tuned) + '\n');
  } else {
    tell(call, api::describe(tuned));
  }
  return count_of(tuned.best, api::Status::ok) == std::ssize(tuned.best) ? kExitOk
                                                                         : kExitKernelAtFault;
}

}  // namespace

const Command kCompareCommand{"compare", "KERNEL",
                              "Show variants side by side, and why their cycles differ.",
                              with_request({kVaryOption, kCsvOption}), compare};
const Command kSweepCommand{
    "sweep", "KERNEL", "Run every combination of the varied values, and mark the fastest.",
    with_request({kVaryOption, kCsvOption, kResumeOption, kJournalOption}), sweep};
const Command kTuneCommand{
    "tune", "KERNEL", "Search a space that is too large to sweep for its fastest point.",
    with_request(
        {kVaryOption,
         {"each", "NAME=A,B,...", many, "search once for each of these values, such as shapes"},
         {"budget", "N", once,
          "points to run in each search (default: up to 64 all; else a tenth, 40 to 500)"},
         kCsvOption,
         kResumeOption,
         kJournalOption}),
    tune};

}  // namespace npusim::cli
