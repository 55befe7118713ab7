#pragma once

// Runs that differ from the user's in one respect.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/result.h"
#include "api/run/parallel.h"
#include "api/run/prepare.h"
#include "traces/stalls.h"

namespace npusim::api {

struct Trial {
  /// Only if it gains, has no new finding, and gives the same outputs or ones that pass their
  /// check.
  std::optional<int64_t> cycles{};
  std::vector<Finding> new_findings{};
  /// With `cycles`: the wait of the scalar unit that bounds the changed run, if one does.
  std::string stall{};

  [[nodiscard]] bool beats(const std::optional<Advice>& best) const {
    return cycles && (!best || *cycles < best->cycles);
  }
};

/// What a topic knows of the user's run, and its ways to run again.
class Trials {
 public:
  /// A smaller share of the cycles is not worth a change.
  static constexpr double kLeastGain = 0.01;

  Trials(Request asked, const Prepared& ready, SharedWork& shared, const Result& run, Poll poll);

  [[nodiscard]] Trial with_program(Program changed) const;
  /// On a chip that has kMostFlags flag ids.
  [[nodiscard]] Trial with_all_flags(Program changed) const;
  /// Only if is_tik().
  [[nodiscard]] Trial with_edits(std::vector<LineEdit> edits) const;
  /// As Request::set().
  [[nodiscard]] Trial with_setting(const std::string& name, const std::string& value) const;
  /// The cycles with other costs, if they gain.
  [[nodiscard]] std::optional<int64_t> bound(Retime retime) const;

  [[nodiscard]] bool is_tik() const { return program.dialect == "tik"; }
  [[nodiscard]] bool is_ascend_c() const { return program.dialect == "ascend-c"; }
  /// Whether the user wrote the program's lines, and not a graph's or an operator's builder.
  [[nodiscard]] bool is_editable() const {
    return program.launches.empty() && program.dialect != "builder";
  }
  /// Whether so many cycles, summed over the cores, are enough for a gain.
  [[nodiscard]] bool matter(int64_t cycles) const;
  [[nodiscard]] SourceLine line_of(const Location& location) const {
    return {program.strings[location.file], location.line};
  }
  [[nodiscard]] SourceLine line_of(uint32_t instruction) const {
    return line_of(program.instructions[instruction].location);
  }
  /// Where a buffer lay; null if it was never opened.
  [[nodiscard]] const Placement* placement_of(BufferId buffer) const;
  /// The bytes above its highest buffer.
  [[nodiscard]] int64_t room_in(MemoryId memory) const;

  Request request;
  const Prepared& prepared;
  const Result& base;
  const Program& program = *base.program;
  const Chip& chip = *base.chip;
  const Timing& timing = base.simulation.timing;
  const std::vector<int64_t>& executions = base.simulation.executions;
  const std::vector<traces::Statement> statements = traces::totals_by_statement(base.view());
  const std::vector<traces::Stall> stalls = traces::stalls_of(base.view(), statements);

 private:
  /// Prepares the request anew unless there is `ready`.
  [[nodiscard]] Trial attempt(const Request& changed, const Prepared* ready) const;
  [[nodiscard]] bool has_right_outputs(const Result& result) const;

  SharedWork& shared_;
};

/// "k.s:3", or "k.s:3, 7 and 9".
std::string places_of(std::span<const SourceLine> lines);
/// "a", or "a, b and c".
std::string listed(std::span<const std::string> items);

}  // namespace npusim::api
