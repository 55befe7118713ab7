#pragma once

// Makes an event into a step: the one result that it shows, and what that was computed from.

#include <optional>
#include <string>
#include <vector>

#include "debug/explain/dependence.h"
#include "debug/explain/explanation.h"
#include "debug/explain/labels.h"
#include "debug/explain/search.h"
#include "debug/explain/terms.h"

namespace npusim::debug {

/// Whether its result has the type of what it was given.
bool passes_bits(const Instruction& instruction);

struct ShownSource {
  /// Among the step's sources.
  size_t source = 0;
  /// Its bytes are places in the operand's view.
  Focus focus{};
};
/// By operand.
using ShownSources = std::vector<std::optional<ShownSource>>;

class Steps {
 public:
  explicit Steps(const Replay& replay) : program_(replay.program), labels_(replay) {}

  /// The element of the results to show: the one in focus, or else the most telling. Its bytes are
  /// places in the view.
  [[nodiscard]] Focus focus_in(const Event& event, const Results& results,
                               const Focus& asked) const;
  /// It has no sources yet.
  Step step_of(const Event& event, size_t slot, const Focus& focus);
  /// `places` are those of each operand that the results depend on.
  ShownSources add_sources(Step& step, const Event& event, const Dependence& dependence,
                           const Results& results, const std::vector<Ranges>& places);

 private:
  std::string element_name(const Event& event, const Accessed& operand, const Focus& focus);
  Source summary_of(const Event& event, const Accessed& operand, const Terms& terms,
                    const Choice& choice);

  const Program& program_;
  Labels labels_;
};

}  // namespace npusim::debug
