#include "api/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <limits>
#include <utility>

#include "api/sweep/sweeper.h"
#include "api/tune/search.h"
#include "isa/lists.h"
#include "traces/report.h"
#include "traces/text.h"
#include "traces/variants.h"

namespace npusim::api {
namespace {

bool does_not_fit(const Result& result) {
  return result.status == Status::invalid ||
         (result.status == Status::fault &&
          std::ranges::count(result.simulation.findings, FindingKind::memory_overflow,
                             &Finding::kind) != 0);
}

Parameters joined(Parameters first, const Parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Gives all rows the same columns. A range that has one value for some shape is no axis there.
void align_columns(Tuned& tuned) {
  Parameters columns;
  for (const Result& best : tuned.best) {
    for (const auto& [name, value] : best.varied) {
      set_parameter(columns, name, "");
    }
  }
  for (std::vector<Result>* results : {&tuned.best, &tuned.points}) {
    for (Result& result : *results) {
      for (const auto& [name, value] : std::exchange(result.varied, columns)) {
        set_parameter(result.varied, name, value);
      }
    }
  }
}

/// The search for one point of Tuning::each.
class Tuner {
 public:
  Tuner(const Request& request, const Tuning& plan, Sweeper& sweeper, Parameters fixed)
      : request_(request), plan_(plan), sweeper_(sweeper), fixed_(std::move(fixed)) {}

  void run(const std::function<void(double share)>& progress, Tuned& tuned) {
    Parameters own;
    Search search(axes(own), plan_.budget);
    std::optional<double> untuned;
    const auto show = [&](size_t finished) {
      progress(std::min(1.0, traces::ratio(search.evaluated() + finished, search.budget())));
    };
    if (plan_.sweep.axes.empty()) {
      evaluate({own}, show);
      search.give_up_a_run();
      untuned = best_ ? std::optional(points_[*best_].time_us) : std::nullopt;
    }
    for (std::vector<Parameters> batch; !(batch = search.ask()).empty();) {
      search.tell(evaluate(batch, show));
    }
    refuse_common_failure(points_);

    const auto count = [&](const auto& test) { return std::ranges::count_if(points_, test); };
    tuned.space += search.size();
    tuned.evaluated += count(std::not_fn(does_not_fit));
    tuned.skipped += count(does_not_fit);
    tuned.stopped += count([](const Result& each) { return each.status == Status::slower; });
    tuned.close.push_back(traces::close_to_fastest(variants_of(points_)));
    tuned.untuned_us.push_back(untuned);
    Result best = winner();
    for (Result& point : points_) {
      point.search = tuned.best.size();
      if (point.status != Status::ok && point.status != Status::slower && !does_not_fit(point)) {
        tuned.failures.push_back(point.variant().failure);
      }
    }
    tuned.best.push_back(std::move(best));
    std::ranges::move(points_, std::back_inserter(tuned.points));
  }

 private:
  /// `own` gets the kernel's own values, if its ranges are needed.
  std::vector<Axis> axes(Parameters& own) {
    std::vector<Axis> axes = plan_.sweep.axes;
    if (!axes.empty() &&
        std::ranges::none_of(axes, [](const Axis& axis) { return axis.values.empty(); })) {
      return axes;
    }
    // A kernel may need values for the other axes.
    Parameters sample = fixed_;
    for (const Axis& axis : axes) {
      if (!axis.values.empty()) {
        sample.emplace_back(axis.name, axis.values.front());
      }
    }
    const Request request = sweeper_.request_at(sample);
    const Prepared prepared = prepare(request, sweeper_.shared);
    const Lowered& lowered = prepared.lowered;
    std::vector<Axis> ranges = lowered.ranges ? lowered.ranges() : std::vector<Axis>{};
    const int most = most_cores(*lowered.program, *prepared.chip);
    if (axes.empty() && ranges.empty()) {
      throw InputError(
          fmt::format("{} declares no ranges; say what to vary, such as --vary cores=1..{}",
                      prepared.kernel->name(), most));
    }
    ranges.push_back(parse_axis(fmt::format("cores=1..{}", most)));
    for (Axis& axis : axes) {
      if (axis.values.empty()) {
        sources::require_name("range", axis.name, names_in(ranges, &Axis::name));
        axis = *std::ranges::find(ranges, axis.name, &Axis::name);
      }
    }
    for (const Axis& range : plan_.sweep.axes.empty() ? ranges : std::vector<Axis>{}) {
      const bool is_cores = range.name == "cores";
      if (is_cores ? request.cores == 0
                   : find_parameter(request.parameters, range.name) == nullptr) {
        axes.push_back(range);
        own.emplace_back(range.name, is_cores ? range.values.back()
                                              : *find_parameter(lowered.parameters, range.name));
      }
    }
    return axes;
  }

  std::vector<Result> run_points(const std::vector<Parameters>& points, const Shortcuts& shortcuts,
                                 const std::function<void(size_t)>& progress) {
    const auto runner = [&](const std::vector<Parameters>& some) {
      return plan_.elsewhere(some, shortcuts.timing_only, shortcuts.cycle_limit);
    };
    return plan_.elsewhere ? sweeper_.run_elsewhere(points, shortcuts, runner)
                           : sweeper_.run(points, shortcuts, progress);
  }

  std::vector<Search::Time> evaluate(std::vector<Parameters> batch,
                                     const std::function<void(size_t)>& progress) {
    for (Parameters& point : batch) {
      point = joined(fixed_, point);
    }
    Shortcuts shortcuts{.timing_only = skips_values_};
    if (best_ && has_one_clock_) {
      shortcuts.cycle_limit =
          static_cast<int64_t>(static_cast<double>(points_[*best_].cycles) * Search::kLost);
    }
    const size_t first = points_.size();
    std::ranges::move(run_points(batch, shortcuts, progress), std::back_inserter(points_));
    // Only a point that is right may lead, or it would stop the others that are.
    for (std::optional<size_t> leader;
         (leader = traces::fastest_of(variants_of(points_))) != best_;) {
      if (shortcuts.timing_only && !request_.launch.timing_only) {
        points_[*leader] = run_points({points_[*leader].varied}, {}, [](size_t) {}).at(0);
      }
      if (points_[*leader].status == Status::ok) {
        best_ = leader;
      } else {
        // This space has faults that only values show, and they would mislead the search.
        skips_values_ = false;
      }
    }
    std::vector<Search::Time> times;
    for (const Result& result : std::span(points_).subspan(first)) {
      times.push_back(result.status == Status::ok ? result.time_us
                      : does_not_fit(result)      ? Search::Time()
                                                  : std::numeric_limits<double>::infinity());
    }
    return times;
  }

  /// It runs once more, for what a point does not keep.
  Result winner() {
    const size_t index =
        best_.value_or(std::ranges::min_element(points_, {}, does_not_fit) - points_.begin());
    Result& point = points_[index];
    if (!plan_.elsewhere && point.status != Status::invalid) {
      const size_t searches = points_of(plan_.each).size();
      point = sweeper_.run_in_full(
          Parameters(point.varied),
          request_.record || sweeper_.has_report() ? traces::report_slices(searches) : 0);
    }
    return point;
  }

  const Request& request_;
  const Tuning& plan_;
  Sweeper& sweeper_;
  Parameters fixed_;
  bool has_one_clock_ = std::ranges::none_of(plan_.sweep.axes, [](const Axis& axis) {
    return axis.name == "chip" || axis.name == "chip.clock_mhz";
  });
  bool skips_values_ = true;
  std::vector<Result> points_{};
  /// It has been checked in full.
  std::optional<size_t> best_{};
};

}  // namespace

Tuned tune(const Request& request, const Tuning& plan) {
  const std::vector<Parameters> searches = points_of(plan.each);
  // The sweeper needs a sample of each axis, to know which kernel and files there are.
  Sweep sample = plan.sweep;
  sample.keep = Sweep::Keep::json;
  sample.axes = plan.each;
  for (const Axis& axis : plan.sweep.axes) {
    if (axis.name == "shape" || axis.name == "seed") {
      throw InputError(
          fmt::format("another {0} is another problem; give --each {0}=...", axis.name));
    }
    if (std::ranges::count(plan.each, axis.name, &Axis::name) != 0) {
      throw InputError(fmt::format("'{}' is in both --vary and --each", axis.name));
    }
    if (!axis.values.empty()) {
      sample.axes.push_back(axis.name == "kernel" ? axis : Axis{axis.name, {axis.values.front()}});
    }
  }
  Sweeper sweeper(request, sample);
  sweeper.shared.keeps_references = true;
  if (sweeper.wants_files_of_one() && (searches.size() > 1 || plan.elsewhere)) {
    throw InputError(
        "outputs, a trace and dumps take one search, in this process; run the winner for them");
  }

  Tuned tuned;
  for (const Parameters& fixed : searches) {
    const auto progress = [&](double share) {
      constexpr size_t kWhole = 100;
      if (plan.sweep.progress) {
        plan.sweep.progress(static_cast<size_t>((static_cast<double>(tuned.best.size()) + share) *
                                                kWhole / searches.size()),
                            kWhole);
      }
    };
    Tuner(request, plan, sweeper, fixed).run(progress, tuned);
  }
  align_columns(tuned);
  tuned.written = sweeper.commit(tuned.points);
  return tuned;
}

}  // namespace npusim::api
