#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/request.h"
#include "sim/simulate.h"
#include "traces/run_view.h"

namespace npusim::acl {
struct Execution;
}

namespace npusim::api {

constexpr int kResultVersion = 1;

enum class Status : uint8_t {
  ok,
  fault,     ///< An error finding.
  mismatch,  ///< An output differs from its reference or its expected tensor.
  invalid,   ///< The call is at fault. run() throws instead; a sweep's point has this status.
  slower,    ///< Than its baseline or its limit of cycles.
};
using npusim::name_of;
std::string_view name_of(Status status);

/// One output compared with what it should hold.
struct Check {
  std::string tensor{};
  /// "the reference", a file's path, or "the expected tensor".
  std::string against{};
  Shape shape{};
  Comparison comparison{};
  /// Kept only if they differ, and not for the reference, which is computed in chunks.
  std::optional<Tensor> expected{};
};

/// A change that was tried and gained; or, where none can be made, a bound on the gain.
struct Advice {
  /// One of: barrier, flag, stall, buffers, banks, cores, l2, parameter, stride, alignment, line,
  /// pipe.
  std::string topic{};
  std::string text{};
  /// All that it concerns, the main one first; none for a change to the call.
  std::vector<SourceLine> lines{};
  /// Of the run with that change.
  int64_t cycles = 0;
  bool is_bound = false;
};

struct Hindsight;

struct Result {
  Status status = Status::ok;
  /// Why the status is not ok: one line, except that a compiler's messages stay whole.
  std::string failure{};
  int64_t cycles = 0;
  double time_us = 0;
  /// Its traces::grounding_line(); empty if it never ran.
  std::string grounding{};
  /// What tells this point from the others of its comparison or sweep.
  Parameters varied{};
  /// Which of a tuner's searches tried it.
  size_t search = 0;
  /// Those, and the kernel's parameters in effect.
  Parameters parameters{};
  /// Null unless the kernel is an operator project.
  std::shared_ptr<const sources::Tiling> tiling{};

  /// Both null if it never ran, or if a sweep kept only the figures above, `saved_json`, and the
  /// kind, severity and line of each finding.
  std::shared_ptr<const Program> program{};
  std::shared_ptr<const Chip> chip{};
  Simulation simulation{};
  std::shared_ptr<const traces::Recording> recording{};
  /// Null unless it is a host program's: see api/exec.h.
  std::shared_ptr<const acl::Execution> execution{};

  /// Whether the values went unchecked; there are no outputs then.
  bool timing_only = false;
  /// The inputs that hold seeded random data.
  std::vector<std::string> random_inputs{};
  /// Output and inout tensors, in the program's order; also when the kernel is at fault.
  NamedTensors outputs{};
  std::vector<Check> checks{};
  /// If it was asked for and the run is valid. The largest gain first.
  std::optional<std::vector<Advice>> advice{};
  /// Whole lines on how the run differs from its baseline.
  std::string changes{};
  /// One for each of the request's dumps; nothing if its line never ran.
  std::vector<std::optional<Tensor>> dumps{};
  /// What replays added: see api/look_back/hindsight.h. Null if none ran.
  std::shared_ptr<const Hindsight> hindsight{};
  /// Each file written, and a few words on what it holds.
  std::vector<std::pair<std::string, std::string>> written{};
  /// Stands for the details that a sweep dropped; to_json() returns it.
  std::string saved_json{};
  /// Whether it came from a sweep's journal.
  bool resumed = false;

  /// For the functions of traces/. It needs `program`, and points into this object.
  [[nodiscard]] traces::RunView view() const;
  [[nodiscard]] traces::Variant variant() const;
};

Result invalid_result(std::string failure);
/// Of a run that was stopped at Launch::cycle_limit.
Result stopped_result(int64_t limit);
/// Of results, or of pointers to them.
std::vector<traces::Variant> variants_of(const auto& results) {
  std::vector<traces::Variant> variants(results.size());
  std::ranges::transform(results, variants.begin(), &Result::variant);
  return variants;
}

/// One object, on one line. docs/cli.md lists its keys.
std::string to_json(const Result& result);
/// {"runs": [...]}
std::string to_json(std::span<const Result> results);
/// The figures of a result that to_json() wrote, with the text as `saved_json`. Throws InputError.
Result from_json(std::string_view text);

/// As a compiler prints them: the place, the source line, the other side and the hint.
std::string describe_findings(std::span<const Finding> findings);
/// What the command prints after the findings: the summary, notes, checks and files written.
std::string describe(const Result& result);
/// traces::comparison(), and how the outputs of each `kernel` compare with the first one's.
std::string describe_comparison(std::span<const Result* const> results);
/// Those last lines of describe() alone.
std::string describe_written(const Result& result);

}  // namespace npusim::api
