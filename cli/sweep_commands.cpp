// `npusim compare` and `npusim sweep`.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "api/sweep.h"
#include "cli/command.h"
#include "cli/console.h"
#include "isa/errors.h"
#include "traces/terminal.h"
#include "traces/text.h"

namespace npusim::cli {
namespace {

namespace fs = std::filesystem;

constexpr api::RunOption kVaryOption{
    "vary", "NAME=A,B,...", many,
    "a parameter, or cores, chip, shape, dtype, seed, chip.NAME or define.MACRO; "
    "ranges are 1..8, 0..64+16 and 256..65536*2"};
constexpr api::RunOption kCsvOption{"csv", "FILE", once, "write the table as CSV"};

api::Sweep read_plan(const Call& call, std::optional<ProgressBar>& bar) {
  api::Sweep plan{.keep = call.has("json") ? api::Sweep::Keep::json : api::Sweep::Keep::figures,
                  .csv_file = call.get("csv"),
                  .progress = [&](size_t finished, size_t total) { bar->show(finished, total); }};
  for (const auto& [option, value] : call.options) {
    if (option == "vary") {
      plan.axes.push_back(api::parse_axis(value));
    }
  }
  if (plan.axes.empty()) {
    throw InputError("say what to vary, such as --vary cores=1,2");
  }
  return plan;
}

/// A file in the user's cache for sweeps of this kernel over these names, from this folder.
std::string default_journal(const Call& call) {
  std::string command =
      fmt::format("{} {}", fs::current_path().string(), fmt::join(call.operands, " "));
  for (const auto& [option, value] : call.options) {
    if (option == "vary") {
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

int show(const Call& call, const std::vector<api::Result>& results,
         std::string (*table)(std::span<const traces::Variant>)) {
  if (call.has("json")) {
    print_text(api::to_json(results) + '\n');
  } else {
    tell(call, table(api::variants_of(results)) + api::describe_written(results.front()));
  }
  return std::ranges::count(results, api::Status::ok, &api::Result::status) != 0
             ? kExitOk
             : kExitKernelAtFault;
}

int compare(const Call& call) {
  std::optional<ProgressBar> bar(std::in_place);
  const api::Sweep plan = read_plan(call, bar);
  const std::vector<api::Result> results = api::compare(read_request(call), plan);
  bar.reset();
  return show(call, results, traces::comparison);
}

int sweep(const Call& call) {
  std::optional<ProgressBar> bar(std::in_place);
  api::Sweep plan = read_plan(call, bar);
  const api::Request request = read_request(call);
  plan.resume = call.has("resume");
  plan.journal = call.has("journal") ? call.get("journal") : default_journal(call);

  std::vector<api::Result> results;
  try {
    results = api::sweep(request, plan);
  } catch (const Interrupted&) {
    bar.reset();
    if (!plan.journal.empty()) {
      log_warning("the finished points are saved; add --resume to skip them");
    }
    throw;
  }
  bar.reset();
  if (plan.resume) {
    print_diagnostics(fmt::format("resumed {} of {}\n",
                                  std::ranges::count(results, true, &api::Result::resumed),
                                  traces::counted(std::ssize(results), "point")));
  }
  const int status = show(call, results, traces::sweep_table);
  if (!call.has("journal")) {
    std::error_code already_gone;
    fs::remove(plan.journal, already_gone);
  }
  return status;
}

}  // namespace

const Command kCompareCommand{"compare", "KERNEL",
                              "Show variants side by side, and why their cycles differ.",
                              with_request({kVaryOption, kCsvOption}), compare};
const Command kSweepCommand{
    "sweep", "KERNEL", "Run every combination of the varied values, and mark the fastest.",
    with_request(
        {kVaryOption,
         kCsvOption,
         {"resume", nullptr, once, "skip the points that an interrupted sweep finished"},
         {"journal", "FILE", once, "keep finished points in this file, also after the sweep"}}),
    sweep};

}  // namespace npusim::cli
