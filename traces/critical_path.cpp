#include "traces/critical_path.h"

#include <algorithm>
#include <tuple>

namespace npusim::traces {
namespace {

/// Paths from different ends merge within a few loop iterations, so a long run's older part can be
/// settled before its end is known.
constexpr size_t kSpansInAll = 1 << 19;
constexpr size_t kFewestSpansPerTeam = 2048;

}  // namespace

void CriticalPath::begin(const Chip& chip, std::span<const CorePlace> places) {
  pipes_in_core_ = chip.pipes.size();
  for (const CorePlace& place : places) {
    const size_t index = chip.kinds[place.kind].is_helper ? teams_.size() : place.team;
    teams_.resize(std::max(teams_.size(), index + 1));
    Team& team = teams_[index];
    seats_.push_back({index, team.pipes.size()});
    team.pipes.resize(team.pipes.size() + pipes_in_core_);
    team.awaited.resize(team.pipes.size());
  }
  most_spans_ = std::max(kFewestSpansPerTeam, kSpansInAll / std::max<size_t>(teams_.size(), 1));
}

void CriticalPath::add(const InstructionEvent& event) {
  Span span{event.start, event.end, event.start, event.instruction,
            pipe_of(event.core, event.pipe)};
  const FlagEvent& flag = team_of(event.core).awaited[span.cause];
  if (event.began < event.start && (event.began == event.issue || event.began == flag.consumed)) {
    span.began = event.began;
    span.cause = pipe_of(event.core, event.began == event.issue ? kScalarPipe : flag.from);
  }
  add_span(event.core, event.pipe, span);
}

void CriticalPath::add(const StallEvent& event) {
  Span span{
      event.start, event.end, event.start, event.instruction, pipe_of(event.core, event.cause),
      0,           true};
  const FlagEvent& flag = team_of(event.core).awaited[pipe_of(event.core, event.pipe)];
  if (flag.consumed == event.end && flag.wait_instruction == event.instruction &&
      seats_[flag.from_core].team == seats_[event.core].team) {
    span.cause = pipe_of(flag.from_core, flag.from);
    span.latency = static_cast<int32_t>(flag.latency);
  }
  add_span(event.core, event.pipe, span);
}

void CriticalPath::add(const FlagEvent& event) {
  team_of(event.core).awaited[pipe_of(event.core, event.to)] = event;
}

void CriticalPath::add_span(int core, PipeId pipe, Span span) {
  Team& owner = team_of(core);
  std::deque<Span>& spans = owner.pipes[pipe_of(core, pipe)];
  span.after_idle = span.start > (spans.empty() ? 0 : spans.back().end);
  if (span.start == span.end && !span.after_idle) {
    return;
  }
  spans.push_back(span);
  if (++owner.spans > most_spans_) {
    forget_older_half(owner);
  }
}

void CriticalPath::forget_older_half(Team& team) const {
  const auto& longest = *std::ranges::max_element(team.pipes, {}, &std::deque<Span>::size);
  const int64_t until = longest[longest.size() / 2].start;
  settle(team, longest.back().end, until);
  for (std::deque<Span>& spans : team.pipes) {
    for (; spans.size() > 1 && spans.front().end <= until; spans.pop_front()) {
      --team.spans;
    }
  }
}

void CriticalPath::settle(Team& team, int64_t from, int64_t until) const {
  std::vector<size_t> unvisited(team.pipes.size());
  std::ranges::transform(team.pipes, unvisited.begin(), &std::deque<Span>::size);
  int64_t now = from;
  const auto scalar_of = [&](size_t pipe) { return pipe - pipe % pipes_in_core_; };
  const auto latest = [&](size_t pipe) -> const Span* {
    for (size_t& count = unvisited[pipe]; count > 0; --count) {
      const Span& span = team.pipes[pipe][count - 1];
      if (span.start < now || (span.start == now && span.after_idle && pipe != scalar_of(pipe))) {
        return &span;
      }
    }
    return nullptr;
  };
  size_t hand_overs = 0;
  const auto go_back = [&](int64_t to, uint32_t instruction, bool scalar) {
    const int64_t cycles = std::min(now, until) - std::max(to, team.settled);
    if (cycles > 0) {
      team.cycles[uint64_t{instruction} * 2 + scalar] += cycles;
    }
    hand_overs = to < now ? 0 : hand_overs;
    now = to;
  };

  size_t pipe = kScalarPipe;
  for (size_t other = 1; other < team.pipes.size(); ++other) {
    const Span* span = latest(other);
    const Span* best = latest(pipe);
    pipe = span != nullptr && (best == nullptr || span->end > best->end) ? other : pipe;
  }
  // Latency between two spans is charged to the later one.
  uint32_t waiter = latest(pipe) != nullptr ? latest(pipe)->instruction : 0;
  while (now > team.settled) {
    const Span* span = latest(pipe);
    if (span == nullptr && pipe == scalar_of(pipe)) {
      go_back(team.settled, waiter, false);
    } else if (span == nullptr || span->start == now) {
      pipe = scalar_of(pipe);
    } else if (span->end < now) {
      go_back(span->end, waiter, false);
    } else {
      waiter = span->instruction;
      if (!span->stalled || span->cause == pipe || ++hand_overs > team.pipes.size()) {
        go_back(span->began, waiter, pipe == scalar_of(pipe) && !span->stalled);
      } else if (now == span->end && span->latency > 0) {
        go_back(now - span->latency, waiter, false);
      }
      pipe = span->cause;
    }
  }
  team.settled = std::max(team.settled, until);
}

void CriticalPath::end(const Timing& timing) {
  if (!timing.cores.empty()) {
    const auto slowest = std::ranges::max_element(timing.cores, {}, &CoreTiming::cycles);
    Team& team = team_of(static_cast<int>(slowest - timing.cores.begin()));
    settle(team, slowest->cycles, slowest->cycles);
    for (const auto& [key, cycles] : team.cycles) {
      steps_.push_back({static_cast<uint32_t>(key / 2), key % 2 == 1, cycles});
    }
    std::ranges::sort(steps_, {}, [](const Step& step) {
      return std::tuple(-step.cycles, step.instruction, step.scalar);
    });
  }
  teams_ = {};
}

}  // namespace npusim::traces
