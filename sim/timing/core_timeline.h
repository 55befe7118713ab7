#pragma once

// Moves one core on in time. It times by itself all that no other core can change.

#include <bit>

#include "sim/timing/issue_rules.h"

namespace npusim {

template <bool kListens>
class CoreTimeline {
 public:
  explicit CoreTimeline(CoreState& core) : core_(core), pipes_(core) {}

  /// Times all that it can without the memory system, and finds when it needs that.
  void settle() {
    constexpr size_t kSpansBetweenMerges = 192;
    do {
      while (core_.awake != 0) {
        PipeState& pipe = core_.pipes[std::countr_zero(core_.awake)];
        core_.awake &= core_.awake - 1;
        pipes_.run(pipe);
      }
      // While every queue holds an op, whatever is issued next comes after a transfer under way.
      // So issue can wait, and then fill the queues in one go.
      if ((core_.starved & core_.used) == 0 && core_.sending != 0) {
        break;
      }
      issue();
    } while (core_.awake != 0);
    find_due();
    if (core_.unmerged_spans >= kSpansBetweenMerges) {
      core_.merge_busy_spans();
    }
  }

  /// Sends the round of requests that is due.
  void send() {
    if (pipes_.send_round(*core_.due_pipe)) {
      settle();
    } else {
      find_due();
    }
  }

 private:
  [[gnu::noinline, gnu::flatten]] void issue() { IssueRules<kListens>(core_).run(); }

  void find_due() {
    const bool needs_ops = core_.next_op == core_.last_op && !core_.is_closed &&
                           ((core_.starved & core_.used) != 0 || core_.sending == 0);
    int64_t due = needs_ops ? core_.now : kNever;
    PipeState* due_pipe = nullptr;
    for (unsigned left = core_.sending; left != 0; left &= left - 1) {
      PipeState& pipe = core_.pipes[std::countr_zero(left)];
      if (const auto next = static_cast<int64_t>(pipe.engine.next); next < due) {
        due = next;
        due_pipe = &pipe;
      }
    }
    core_.due = due;
    core_.due_pipe = due_pipe;
  }

  CoreState& core_;
  PipeRules<kListens> pipes_;
};

}  // namespace npusim
