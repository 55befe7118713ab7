#pragma once

// Runs points of one request, for a sweep, a comparison or the tuner.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/run/execute.h"
#include "api/run/parallel.h"
#include "api/sweep.h"
#include "api/sweep/journal.h"

namespace npusim::api {

class Sweeper {
 public:
  /// Opens the call's files and its journal. Throws InputError.
  Sweeper(const Request& request, const Sweep& plan);

  [[nodiscard]] Request request_at(const Parameters& point) const;
  /// Runs them on all threads, or takes them from the journal. A point that fails is a result.
  std::vector<Result> run(std::span<const Parameters> points, const Shortcuts& shortcuts,
                          const std::function<void(size_t finished)>& progress);
  /// Has `runner` run those that the journal lacks.
  std::vector<Result> run_elsewhere(
      std::span<const Parameters> points, const Shortcuts& shortcuts,
      const std::function<std::vector<Result>(const std::vector<Parameters>&)>& runner);
  /// On the calling thread. Nothing if `may_run` refuses, once the point is lowered.
  std::optional<Result> run_one(const Parameters& point, const Shortcuts& shortcuts, int threads,
                                const Poll& poll, const std::function<bool()>& may_run = {});

  /// Whether the call writes tensors, a trace or dumps, or has listeners, which take one run.
  [[nodiscard]] bool wants_files_of_one() const;
  [[nodiscard]] bool has_report() const { return report_ != nullptr; }
  /// Runs a point again for those, and keeps all of it, with so many slices.
  Result run_in_full(const Parameters& point, int64_t recorded);
  /// The same for the report alone.
  Result run_recorded(const Parameters& point);
  /// Writes the tables, and puts all files in place. Returns them as Result::written.
  std::vector<std::pair<std::string, std::string>> commit(std::span<const Result> results);

  SharedWork shared;
  /// That each point records.
  int64_t slices = 0;

 private:
  /// Each parameter must belong to some version of the kernel. Throws UnknownName.
  void check_parameters_of_versions();
  /// Of a run that prints nothing, and writes no file.
  [[nodiscard]] Request quiet_request_at(const Parameters& point, const Shortcuts& shortcuts) const;
  /// Empty if the journal cannot answer for this run.
  [[nodiscard]] std::string key_of(const Request& request, const Parameters& point,
                                   const Prepared& prepared) const;
  [[nodiscard]] std::optional<Result> saved_at(const std::string& key) const;
  /// Labels a result, journals it if it is new, and drops what the plan does not keep.
  Result as_row(Result result, const Parameters& point, const std::string& key);
  [[nodiscard]] Result trimmed(Result result) const;

  const Request& request_;
  const Sweep& plan_;
  bool varies_kernel_ = !varied_kernels(request_, plan_.axes).empty();
  OutputSet outputs_{request_, shared};
  RunFiles files_{request_, outputs_};
  OutputFile* report_ = outputs_.open(request_.report_file);
  OutputFile* csv_ = outputs_.open(plan_.csv_file);
  std::string title_;
  std::optional<Journal> journal_;
};

/// Makes a result that of this point.
void label(Result& result, const Parameters& point);

}  // namespace npusim::api
