#include "traces/critical_path.h"

#include <algorithm>
#include <tuple>

namespace npusim::traces {
namespace {

/// Paths from different ends merge within a few loop iterations, so a long run's older part can be
/// settled before its end is known.
constexpr size_t kSpansInAll = 1 << 19;
constexpr size_t kFewestSpansPerCore = 2048;

}  // namespace

void CriticalPath::begin(int cores, size_t pipes, int64_t flag_cycles) {
  cores_.assign(cores, Core{.pipes = std::vector<std::deque<Span>>(pipes)});
  most_spans_ = std::max(kFewestSpansPerCore, kSpansInAll / std::max(cores, 1));
  flag_cycles_ = flag_cycles;
}

void CriticalPath::add(const InstructionEvent& event) {
  Span span{event.start, event.end, event.start, event.instruction, event.pipe};
  const FlagEvent& flag = cores_[event.core].awaited[event.pipe];
  if (event.began < event.start && (event.began == event.issue || event.began == flag.consumed)) {
    span.began = event.began;
    span.cause = event.began == event.issue ? kScalarPipe : flag.from;
  }
  add_span(event.core, event.pipe, span);
}

void CriticalPath::add(const StallEvent& event) {
  add_span(event.core, event.pipe,
           {event.start, event.end, event.start, event.instruction, event.cause, true,
            event.reason == StallReason::flag_wait});
}

void CriticalPath::add(const FlagEvent& event) { cores_[event.core].awaited[event.to] = event; }

void CriticalPath::add_span(int core, PipeId pipe, Span span) {
  Core& owner = cores_[core];
  std::deque<Span>& spans = owner.pipes[pipe];
  span.after_idle = span.start > (spans.empty() ? 0 : spans.back().end);
  if (span.start == span.end && !span.after_idle) {
    return;
  }
  spans.push_back(span);
  if (++owner.spans > most_spans_) {
    forget_older_half(owner);
  }
}

void CriticalPath::forget_older_half(Core& core) const {
  const auto& longest = *std::ranges::max_element(core.pipes, {}, &std::deque<Span>::size);
  const int64_t until = longest[longest.size() / 2].start;
  settle(core, longest.back().end, until);
  for (std::deque<Span>& spans : core.pipes) {
    for (; spans.size() > 1 && spans.front().end <= until; spans.pop_front()) {
      --core.spans;
    }
  }
}

void CriticalPath::settle(Core& core, int64_t from, int64_t until) const {
  std::vector<size_t> unvisited(core.pipes.size());
  std::ranges::transform(core.pipes, unvisited.begin(), &std::deque<Span>::size);
  int64_t now = from;
  const auto latest = [&](size_t pipe) -> const Span* {
    for (size_t& count = unvisited[pipe]; count > 0; --count) {
      const Span& span = core.pipes[pipe][count - 1];
      if (span.start < now || (span.start == now && span.after_idle && pipe != kScalarPipe)) {
        return &span;
      }
    }
    return nullptr;
  };
  size_t hand_overs = 0;
  const auto go_back = [&](int64_t to, uint32_t instruction, bool scalar) {
    const int64_t cycles = std::min(now, until) - std::max(to, core.settled);
    if (cycles > 0) {
      core.cycles[uint64_t{instruction} * 2 + scalar] += cycles;
    }
    hand_overs = to < now ? 0 : hand_overs;
    now = to;
  };

  size_t pipe = kScalarPipe;
  for (size_t other = 1; other < core.pipes.size(); ++other) {
    const Span* span = latest(other);
    const Span* best = latest(pipe);
    pipe = span != nullptr && (best == nullptr || span->end > best->end) ? other : pipe;
  }
  // Latency between two spans is charged to the later one.
  uint32_t waiter = latest(pipe) != nullptr ? latest(pipe)->instruction : 0;
  while (now > core.settled) {
    const Span* span = latest(pipe);
    if (span == nullptr && pipe == kScalarPipe) {
      go_back(core.settled, waiter, false);
    } else if (span == nullptr || span->start == now) {
      pipe = kScalarPipe;
    } else if (span->end < now) {
      go_back(span->end, waiter, false);
    } else {
      waiter = span->instruction;
      if (!span->stalled || span->cause == pipe || ++hand_overs > core.pipes.size()) {
        go_back(span->began, waiter, pipe == kScalarPipe && !span->stalled);
      } else if (now == span->end && span->awaits_flag) {
        go_back(now - flag_cycles_, waiter, false);
      }
      pipe = span->cause;
    }
  }
  core.settled = std::max(core.settled, until);
}

void CriticalPath::end(const Timing& timing) {
  if (!timing.cores.empty()) {
    const auto slowest = std::ranges::max_element(timing.cores, {}, &CoreTiming::cycles);
    Core& core = cores_[slowest - timing.cores.begin()];
    settle(core, slowest->cycles, slowest->cycles);
    for (const auto& [key, cycles] : core.cycles) {
      steps_.push_back({static_cast<uint32_t>(key / 2), key % 2 == 1, cycles});
    }
    std::ranges::sort(steps_, {}, [](const Step& step) {
      return std::tuple(-step.cycles, step.instruction, step.scalar);
    });
  }
  cores_ = {};
}

}  // namespace npusim::traces
