#include "api/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <new>

#include "api/run/execute.h"
#include "api/run/parallel.h"
#include "api/sweep/journal.h"
#include "files/files_read.h"
#include "sources/unknown_name.h"
#include "traces/report.h"
#include "traces/terminal.h"
#include "traces/text.h"
#include "traces/variants.h"

namespace npusim::api {
namespace {

Request request_at(Request request, const Parameters& point) {
  for (const auto& [name, value] : point) {
    request.set(name, value);
  }
  return request;
}

void label(Result& result, const Parameters& point) {
  result.varied = point;
  for (const auto& [name, value] : point) {
    set_parameter(result.parameters, name, value);
  }
}

class Sweeper {
 public:
  /// With `details_all`, a report draws every point and not only the fastest.
  Sweeper(const Request& request, const Sweep& plan, bool details_all)
      : request_(request),
        plan_(plan),
        points_(points_of(plan.axes)),
        results_(points_.size()),
        files_(request, outputs_),
        report_(outputs_.open(request.report_file)),
        csv_(outputs_.open(plan.csv_file)) {
    if (details_all && points_.size() > kMostCompared) {
      throw InputError(fmt::format("{} variants are too many to compare (at most {}); use a sweep",
                                   points_.size(), kMostCompared));
    }
    if (request.record || (details_all && report_ != nullptr)) {
      slices_ = traces::report_slices(points_.size());
    }
    shared_.keeps_references = points_.size() > 1;
    // A kernel may need the macros that are varied in order to compile at all.
    const bool varies_source =
        !request.kernel && std::ranges::any_of(plan.axes, [](const Axis& axis) {
          return axis.name.starts_with(sources::kDefinePrefix);
        });
    title_ = varies_source ? fmt::to_string(fmt::join(request.source.files, " "))
                           : kernel_of(request, shared_)->name();
    if (!plan.journal.empty()) {
      // Any other file that is no journal is refused for its first line.
      if (std::error_code is_no_file; std::filesystem::file_size(plan.journal, is_no_file) == 0) {
        refuse_replacing(plan.journal, files_read_by(request, shared_));
        refuse_replacing(plan.journal, files_read(request, plan.axes));
      }
      journal_.emplace(plan.journal, request, shared_, plan.resume);
    }
  }

  std::vector<Result> run() && {
    run_points();
    refuse_common_failure(results_);
    rerun_fastest();
    write_tables();
    results_.front().written = outputs_.commit();
    return std::move(results_);
  }

 private:
  void run_points() {
    const int threads = host_threads(request_.launch.threads);
    const int threads_each = std::max(1, threads / static_cast<int>(points_.size()));
    const auto work = [&](size_t index, const Poll& poll) {
      results_[index] = run_point(index, threads_each, poll);
    };
    watched_parallel_for(points_.size(), threads, work, [&](size_t finished) {
      if (plan_.progress) {
        plan_.progress(finished, points_.size());
      }
      if (request_.launch.poll) {
        request_.launch.poll();
      }
    });
  }

  Result run_point(size_t index, int threads, const Poll& poll) {
    Result result;
    std::string key;
    try {
      Request request = request_at(request_, points_[index]);
      request.launch.threads = threads;
      request.launch.poll = poll;
      request.launch.print = {};
      request.launch.listeners.clear();
      request.dumps.clear();
      const Prepared prepared = prepare(request, shared_);
      std::optional<Result> saved;
      if (journal_) {
        key = journal_->key_of(request, points_[index], prepared);
        saved = journal_->find(key);
      }
      result = saved ? std::move(*saved) : execute(request, prepared, shared_, slices_);
      result.resumed = saved.has_value();
    } catch (const sources::UnknownName&) {
      throw;
    } catch (const InputError& error) {
      result = invalid_result(error.what());
    } catch (const std::bad_alloc&) {
      result = invalid_result("out of memory");
    }

    label(result, points_[index]);
    const bool is_new = journal_ && result.program;
    if (is_new || plan_.keep == Sweep::Keep::json) {
      result.saved_json = to_json(result);
    }
    if (is_new) {
      journal_->append(key, result.saved_json);
    }
    return trimmed(std::move(result));
  }

  [[nodiscard]] Result trimmed(Result result) const {
    if (plan_.keep < Sweep::Keep::outputs) {
      result.outputs.clear();
    }
    if (plan_.keep >= Sweep::Keep::runs) {
      return result;
    }
    Result figures{
        .status = result.status,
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

  void rerun_fastest() {
    const bool needs_recording = report_ != nullptr && slices_ == 0;
    const bool has_files = files_.trace != nullptr ||
                           std::ranges::any_of(request_.tensors, [](const TensorArgument& tensor) {
                             return !tensor.output_file.empty();
                           });
    if (!needs_recording && !has_files && request_.dumps.empty() &&
        request_.launch.listeners.empty()) {
      return;
    }
    if (const auto index = traces::fastest_of(variants_of(results_))) {
      const Request request = request_at(request_, points_[*index]);
      results_[*index] = execute(request, prepare(request, shared_), shared_,
                                 needs_recording ? traces::report_slices(1) : slices_, files_);
      label(results_[*index], points_[*index]);
    }
  }

  void write_tables() {
    const std::vector<traces::Variant> variants = variants_of(results_);
    if (csv_ != nullptr) {
      outputs_.keep_text(*csv_, traces::sweep_csv(variants),
                         traces::counted(std::ssize(variants), "point"));
    }
    if (report_ != nullptr) {
      outputs_.keep_text(*report_, traces::html_report(title_, variants), "the report");
    }
  }

  const Request& request_;
  const Sweep& plan_;
  std::vector<Parameters> points_;
  std::vector<Result> results_;
  SharedWork shared_;
  OutputSet outputs_{request_, shared_};
  RunFiles files_;
  OutputFile* report_;
  OutputFile* csv_;
  std::string title_;
  int64_t slices_ = 0;
  std::optional<Journal> journal_;
};

}  // namespace

std::vector<std::string> files_read(const Request& request, const std::vector<Axis>& axes) {
  SharedWork shared;
  for (const Parameters& point : points_of(axes)) {
    if (request.launch.poll) {
      request.launch.poll();
    }
    try {
      prepare(request_at(request, point), shared);
    } catch (const sources::UnknownName&) {
      throw;
    } catch (const InputError&) {
      continue;  // The point will fail again for the same reason, having read the same files.
    }
  }
  return files_read_by(request, shared);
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
  return Sweeper(request, plan, false).run();
}

std::vector<Result> compare(const Request& request, const Sweep& plan) {
  Sweep keeping = plan;
  keeping.keep = std::max(plan.keep, Sweep::Keep::runs);
  keeping.resume = false;
  return Sweeper(request, keeping, true).run();
}

}  // namespace npusim::api
