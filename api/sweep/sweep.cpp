#include "api/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/run/binding.h"
#include "api/sweep/macros.h"
#include "api/sweep/sweeper.h"
#include "traces/report.h"
#include "traces/variants.h"

namespace npusim::api {
namespace {

/// Outputs go together by name, or else by their order.
void check_against(const Result& earlier, const std::string& label, Tolerance tolerance,
                   Result& later) {
  if (earlier.status != Status::ok || later.status != Status::ok) {
    return;
  }
  for (size_t at = 0; at < earlier.outputs.size(); ++at) {
    const auto& [name, expected] = earlier.outputs[at];
    auto actual = std::ranges::find(later.outputs, name, &NamedTensors::value_type::first);
    if (actual == later.outputs.end() && at < later.outputs.size()) {
      actual = later.outputs.begin() + static_cast<ptrdiff_t>(at);
    }
    if (actual == later.outputs.end() || !can_hold(expected.type(), actual->second.type())) {
      later.status = Status::mismatch;
      later.failure = fmt::format("it has no output like '{}' of {}, which is {}", name, label,
                                  format_hint(expected.form()));
      return;
    }
    later.checks.push_back({actual->first, label, actual->second.shape(),
                            compare_output(actual->second, expected, tolerance)});
  }
  judge(later);
}

/// With `compares`, a report draws every point and not only the best of each shape.
std::vector<Result> run_grid(const Request& request, const Sweep& plan, bool compares) {
  const std::vector<Parameters> points = points_of(plan.axes);
  if (compares && points.size() > kMostCompared) {
    throw InputError(fmt::format("{} variants are too many to compare (at most {}); use a sweep",
                                 points.size(), kMostCompared));
  }
  Sweeper sweeper(request, plan);
  sweeper.shared.keeps_references = points.size() > 1;
  if (request.record || (compares && sweeper.has_report())) {
    sweeper.slices = traces::report_slices(points.size());
  }
  std::vector<Result> results = sweeper.run(points, {}, [&](size_t finished) {
    if (plan.progress) {
      plan.progress(finished, points.size());
    }
  });
  refuse_common_failure(results);

  const auto check_versions = [&](size_t index) {
    const std::vector<traces::Variant> variants = variants_of(results);
    if (const auto earlier = traces::earlier_version(variants, index)) {
      check_against(results[*earlier], "kernel=" + *find_parameter(points[*earlier], "kernel"),
                    request.tolerance, results[index]);
    }
  };
  const bool compares_kernels = compares && !varied_kernels(request, plan.axes).empty();
  for (size_t index = 0; compares_kernels && index < results.size(); ++index) {
    check_versions(index);
  }
  std::vector<size_t> drawn;
  if (sweeper.has_report() && sweeper.slices == 0) {
    drawn = traces::best_of_shapes(variants_of(results));
    std::ranges::stable_sort(drawn, {}, [&](size_t index) { return results[index].time_us; });
    drawn.resize(std::min(drawn.size(), traces::kMostDetailedVariants));
    sweeper.slices = traces::report_slices(drawn.size());
  }
  const auto fastest =
      sweeper.wants_files_of_one() ? traces::fastest_of(variants_of(results)) : std::nullopt;
  if (fastest) {
    results[*fastest] = sweeper.run_in_full(points[*fastest], sweeper.slices);
    if (compares_kernels) {
      check_versions(*fastest);
    }
  }
  for (const size_t index : drawn) {
    if (index != fastest.value_or(results.size())) {
      results[index] = sweeper.run_recorded(points[index]);
    }
  }
  results.front().written = sweeper.commit(results);
  return results;
}

std::vector<Axis> axes_of(const std::vector<Parameters>& points) {
  std::vector<Axis> axes;
  for (const Parameters& point : points) {
    axes.resize(point.size());
    for (size_t at = 0; at < point.size(); ++at) {
      axes[at].name = point[at].first;
      axes[at].values.push_back(point[at].second);
    }
  }
  return axes;
}

/// For a caller that writes no file.
Request without_outputs(Request request) {
  request.trace_file = request.report_file = "";
  request.dumps.clear();
  for (TensorArgument& tensor : request.tensors) {
    tensor.wanted = tensor.is_wanted();
    tensor.output_file.clear();
  }
  return request;
}

}  // namespace

std::vector<std::string> files_read(const Request& request, const std::vector<Parameters>& points) {
  const Request reading = without_outputs(request);
  const Sweep plan{.axes = axes_of(points)};
  Sweeper sweeper(reading, plan);
  for (const Parameters& point : points) {
    request.launch.poll_if_set();
    try {
      prepare(sweeper.request_at(point), sweeper.shared);
    } catch (const sources::UnknownName&) {
      throw;
    } catch (const InputError&) {
      continue;  // The point will fail again for the same reason, having read the same files.
    }
  }
  refuse_unread_macros(request, plan.axes, sweeper.shared.sources_read.paths());
  return files_read_by(request, sweeper.shared);
}

std::optional<Result> run_point(const Request& request, const Parameters& point, Sweep::Keep keep,
                                const Shortcuts& shortcuts,
                                const std::function<bool(std::vector<std::string>)>& may_run) {
  const Sweep plan{.axes = axes_of({point}), .keep = keep};
  Sweeper sweeper(request, plan);
  const auto ask = [&] { return may_run(files_read_by(request, sweeper.shared)); };
  std::optional<Result> result =
      sweeper.run_one(point, shortcuts, request.launch.threads, request.launch.poll, ask);
  // It may have failed for want of a file.
  return result && result->status == Status::invalid && !ask() ? std::nullopt : result;
}

Result failed_point(const Parameters& point, std::string failure) {
  Result result = invalid_result(std::move(failure));
  label(result, point);
  return result;
}

void refuse_common_failure(std::span<const Result> results) {
  if (results.size() > 1 && std::ranges::all_of(results, [&](const Result& result) {
        return result.status == Status::invalid && result.failure == results.front().failure;
      })) {
    throw InputError(results.front().failure);
  }
}

std::vector<Result> sweep(const Request& request, const Sweep& plan) {
  return run_grid(request, plan, false);
}

std::vector<Result> compare(const Request& request, const Sweep& plan) {
  Sweep keeping = plan;
  const bool needs_outputs = !varied_kernels(request, plan.axes).empty();
  keeping.keep = std::max(plan.keep, needs_outputs ? Sweep::Keep::outputs : Sweep::Keep::runs);
  keeping.resume = false;
  return run_grid(request, keeping, true);
}

}  // namespace npusim::api
