#include "api/sweep/sweeper.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <new>

#include "api/run/parallel.h"
#include "api/sweep/macros.h"
#include "files/files_read.h"
#include "isa/lists.h"
#include "sim/host_threads.h"
#include "traces/report.h"
#include "traces/terminal.h"
#include "traces/text.h"

namespace npusim::api {

void label(Result& result, const Parameters& point) {
  result.varied = point;
  result.parameters = sources::overridden(result.parameters, point);
}

Sweeper::Sweeper(const Request& request, const Sweep& plan) : request_(request), plan_(plan) {
  if (request.advise || request.max_cycles || !request.baseline.empty() ||
      request.updates_baseline) {
    throw InputError("advice, a limit of cycles and a baseline are for a single run");
  }
  // A kernel may need the macros that are varied in order to compile at all.
  const bool varies_macro = !request.kernel && !varied_macros(plan.axes).empty();
  title_ = varies_kernel_ ? fmt::to_string(fmt::join(varied_kernels(request, plan.axes), ", "))
           : varies_macro ? fmt::to_string(fmt::join(request.source.files, " "))
                          : kernel_of(request, shared)->name();
  if (!plan.journal.empty()) {
    // Any other file that is no journal is refused for its first line.
    if (std::error_code is_no_file; std::filesystem::file_size(plan.journal, is_no_file) == 0) {
      refuse_replacing(plan.journal, files_read_by(request, shared));
      refuse_replacing(plan.journal, files_read(request, points_of(plan.axes)));
    }
    journal_.emplace(plan.journal, request, shared, plan.resume);
  }
  if (varies_kernel_) {
    check_parameters_of_versions();
  }
}

void Sweeper::check_parameters_of_versions() {
  const std::span versions = varied_kernels(request_, plan_.axes);
  Parameters point =
      mapped(plan_.axes, [](const Axis& axis) { return std::pair(axis.name, axis.values.at(0)); });
  std::vector<std::string> known;
  for (const std::string& version : versions) {
    set_parameter(point, "kernel", version);
    try {
      const Request request = request_at(point);
      if (request.parameters.empty()) {
        return;
      }
      const Prepared prepared = prepare(request, shared);
      std::ranges::copy(prepared.lowered.parameter_names(), std::back_inserter(known));
    } catch (const InputError&) {
      return;  // Its rows will say why.
    }
  }
  const Request any = request_at(point);
  for (const auto& [name, value] : any.parameters) {
    sources::require_name("parameter", name, known);
  }
}

Request Sweeper::request_at(const Parameters& point) const {
  Request request = request_;
  for (const auto& [name, value] : point) {
    if (name != "kernel" || !varies_kernel_) {
      request.set(name, value);
      continue;
    }
    request.shares_parameters = true;
    const auto loaded = plan_.kernels.find(value);
    request.kernel = loaded != plan_.kernels.end() ? loaded->second : nullptr;
    std::vector<std::string>& files = request.source.files;
    (files.empty() ? files.emplace_back() : files.front()) = value;
  }
  return request;
}

std::vector<Result> Sweeper::run(std::span<const Parameters> points, const Shortcuts& shortcuts,
                                 const std::function<void(size_t finished)>& progress) {
  std::vector<Result> results(points.size());
  const int threads = host_threads(request_.launch.threads);
  const auto work = [&](size_t index, const Poll& poll) {
    const int each = std::max(1, threads / static_cast<int>(points.size()));
    results[index] = run_one(points[index], shortcuts, each, poll).value();
  };
  watched_parallel_for(points.size(), threads, work, [&](size_t finished) {
    progress(finished);
    request_.launch.poll_if_set();
  });
  return results;
}

std::vector<Result> Sweeper::run_elsewhere(
    std::span<const Parameters> points, const Shortcuts& shortcuts,
    const std::function<std::vector<Result>(const std::vector<Parameters>&)>& runner) {
  const std::vector<std::string> keys = mapped(points, [&](const Parameters& point) {
    try {
      const Request request = quiet_request_at(point, shortcuts);
      return journal_ ? key_of(request, point, prepare(request, shared)) : std::string();
    } catch (const InputError&) {
      return std::string();  // Its row will say why.
    }
  });
  auto saved = mapped(keys, [&](const std::string& key) { return saved_at(key); });
  const auto missing = indices_where(points.size(), [&](size_t at) { return !saved[at]; });
  std::vector<Result> ran = runner(mapped(missing, [&](size_t at) { return points[at]; }));
  std::vector<Result> results;
  size_t next = 0;
  for (std::optional<Result>& old : saved) {
    const size_t at = results.size();
    results.push_back(as_row(std::move(old ? *old : ran.at(next++)), points[at], keys[at]));
  }
  return results;
}

Request Sweeper::quiet_request_at(const Parameters& point, const Shortcuts& shortcuts) const {
  Request request = request_at(point);
  request.launch.timing_only |= shortcuts.timing_only;
  request.launch.cycle_limit = shortcuts.cycle_limit;
  request.launch.print = {};
  request.launch.listeners.clear();
  request.dumps.clear();
  return request;
}

std::string Sweeper::key_of(const Request& request, const Parameters& point,
                            const Prepared& prepared) const {
  // Nothing tells whether a function still computes what it did.
  const bool calls_function = request.expectation && !request.launch.timing_only;
  return journal_ && !calls_function ? journal_->key_of(request, point, prepared) : "";
}

std::optional<Result> Sweeper::saved_at(const std::string& key) const {
  std::optional<Result> saved = journal_ && !key.empty() ? journal_->find(key) : std::nullopt;
  if (saved) {
    saved->resumed = true;
  }
  return saved;
}

std::optional<Result> Sweeper::run_one(const Parameters& point, const Shortcuts& shortcuts,
                                       int threads, const Poll& poll,
                                       const std::function<bool()>& may_run) {
  Result result;
  std::string key;
  try {
    Request request = quiet_request_at(point, shortcuts);
    request.launch.threads = threads;
    request.launch.poll = poll;
    const Prepared prepared = prepare(request, shared);
    refuse_overridden_macros(plan_.axes, prepared.lowered.notes);
    if (may_run && !may_run()) {
      return std::nullopt;
    }
    key = key_of(request, point, prepared);
    std::optional<Result> saved = saved_at(key);
    result = saved ? std::move(*saved) : execute(request, prepared, shared, slices);
  } catch (const sources::UnknownName&) {
    throw;
  } catch (const InputError& error) {
    result = invalid_result(error.what());
  } catch (const std::bad_alloc&) {
    result = invalid_result("out of memory");
  }
  return as_row(std::move(result), point, key);
}

Result Sweeper::as_row(Result result, const Parameters& point, const std::string& key) {
  label(result, point);
  const bool is_new =
      journal_ && !key.empty() && !result.resumed && result.status != Status::invalid;
  if (is_new || plan_.keep == Sweep::Keep::json) {
    result.saved_json = to_json(result);
  }
  if (is_new) {
    journal_->append(key, result.saved_json);
  }
  return trimmed(std::move(result));
}

Result Sweeper::trimmed(Result result) const {
  if (plan_.keep < Sweep::Keep::outputs) {
    result.outputs.clear();
  }
  if (plan_.keep >= Sweep::Keep::runs) {
    return result;
  }
  Result figures{.status = result.status,
                 .failure = std::move(result.failure),
                 .cycles = result.cycles,
                 .time_us = result.time_us,
                 .grounding = std::move(result.grounding),
                 .varied = std::move(result.varied),
                 .saved_json = plan_.keep == Sweep::Keep::json ? std::move(result.saved_json) : "",
                 .resumed = result.resumed};
  for (const Finding& finding : result.simulation.findings) {
    figures.simulation.findings.push_back(
        {.kind = finding.kind,
         .severity = finding.severity,
         .site = {.file = finding.site.file, .line = finding.site.line}});
  }
  return figures;
}

bool Sweeper::wants_files_of_one() const {
  return files_.trace != nullptr || !request_.dumps.empty() || !request_.launch.listeners.empty() ||
         std::ranges::any_of(request_.tensors, [](const TensorArgument& tensor) {
           return !tensor.output_file.empty();
         });
}

Result Sweeper::run_in_full(const Parameters& point, int64_t recorded) {
  const Request request = request_at(point);
  Result result = execute(request, prepare(request, shared), shared, recorded, files_);
  label(result, point);
  return result;
}

Result Sweeper::run_recorded(const Parameters& point) {
  const Request request = quiet_request_at(point, {});
  Result result = execute(request, prepare(request, shared), shared, slices);
  label(result, point);
  return result;
}

std::vector<std::pair<std::string, std::string>> Sweeper::commit(std::span<const Result> results) {
  std::vector<std::string> paths = shared.sources_read.paths();
  std::erase(paths, plan_.journal);
  refuse_unread_macros(request_, plan_.axes, paths);
  const std::vector<traces::Variant> variants = variants_of(results);
  if (csv_ != nullptr) {
    outputs_.keep_text(*csv_, traces::sweep_csv(variants),
                       traces::counted(std::ssize(variants), "point"));
  }
  if (report_ != nullptr) {
    outputs_.keep_text(*report_, traces::html_report(title_, variants), "the report");
  }
  return outputs_.commit();
}

}  // namespace npusim::api
