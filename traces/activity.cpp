#include "traces/activity.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace npusim::traces {
namespace {

constexpr int64_t kFewestPeriods = 16;
constexpr int64_t kMostPeriods = 8192;

Period period_of(const Slice& slice, int64_t cycles) {
  Period period{.instruction = slice.instruction, .votes = cycles};
  (slice.stall ? period.stalled[static_cast<size_t>(*slice.stall)] : period.busy) = cycles;
  return period;
}

/// Calls `visit(index, cycles)` for each period of `width` that [start, end) meets.
template <typename Visit>
void for_each_part(int64_t start, int64_t end, int64_t width, Visit visit) {
  for (int64_t index = start / width; start < end; ++index) {
    const int64_t cut = std::min(end, (index + 1) * width);
    visit(static_cast<size_t>(index), cut - start);
    start = cut;
  }
}

}  // namespace

void Period::add(const Period& other) {
  busy += other.busy;
  std::ranges::transform(stalled, other.stalled, stalled.begin(), std::plus{});
  votes += other.instruction == instruction ? other.votes : -other.votes;
  if (votes < 0) {
    instruction = other.instruction;
    votes = -votes;
  }
}

Activity::Activity(Filter filter, int64_t most_slices)
    : filter_(std::move(filter)), most_slices_(most_slices), end_(filter_.begin) {}

void Activity::begin(std::span<const CorePlace> places, int pipes) {
  places_.assign(places.begin(), places.end());
  const std::vector<bool> kept = filter_.kept_cores(static_cast<int>(places.size()));
  const int64_t kept_count = std::max<int64_t>(1, std::ranges::count(kept, true));
  cores_.resize(places.size());
  std::vector<int> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int core) { return places[core].team; });
  for (const int core : order) {
    cores_[core].room = kept[core] ? most_slices_ / kept_count : 0;
    for (int pipe = 0; pipe < pipes && kept[core]; ++pipe) {
      cores_[core].tracks.push_back(places[core].uses(pipe) ? static_cast<int>(tracks_.size())
                                                            : -1);
      if (places[core].uses(pipe)) {
        tracks_.push_back({.core = core, .pipe = static_cast<PipeId>(pipe)});
      }
    }
  }
  most_periods_ = std::clamp(most_slices_ / std::max<int64_t>(1, std::ssize(tracks_)),
                             kFewestPeriods, kMostPeriods);
}

void Activity::add(int core, PipeId pipe, Slice slice) {
  Core& owner = cores_[core];
  slice.start = std::max(slice.start, filter_.begin);
  slice.end = std::min(slice.end, filter_.end);
  if (owner.tracks.empty() || owner.tracks[pipe] < 0 || slice.start >= slice.end) {
    return;
  }
  Track& track = tracks_[owner.tracks[pipe]];
  if (owner.room > 0) {
    --owner.room;
    track.slices.push_back(slice);
  } else {
    track.exact_until = std::min(track.exact_until, slice.start);
  }
  end_ = std::max(end_, slice.end);
  add_to_periods(track, slice);
}

void Activity::add(const FlagEvent& flag) {
  Core& owner = cores_[flag.core];
  if (owner.room > 0 && flag.raised >= filter_.begin && flag.consumed <= filter_.end) {
    --owner.room;
    flags_.push_back(flag);
  }
}

void Activity::add_to_periods(Track& track, const Slice& slice) {
  const int64_t last = slice.end - 1 - filter_.begin;
  while (last >> period_shift_ >= most_periods_) {
    double_periods();
  }
  track.periods.resize(std::max<size_t>(track.periods.size(), (last >> period_shift_) + 1));
  for_each_part(
      slice.start - filter_.begin, last + 1, period_cycles(),
      [&](size_t index, int64_t cycles) { track.periods[index].add(period_of(slice, cycles)); });
}

void Activity::double_periods() {
  ++period_shift_;
  for (Track& track : tracks_) {
    std::vector<Period> merged((track.periods.size() + 1) / 2);
    for (size_t index = 0; index < track.periods.size(); ++index) {
      merged[index / 2].add(track.periods[index]);
    }
    track.periods = std::move(merged);
  }
}

std::vector<Period> Activity::resample(const Track& track, Cycles cycles_each, int count) const {
  std::vector<Period> parts(count);
  const auto spread = [&](int64_t start, int64_t end, auto part_of) {
    for_each_part(start, std::min(end, cycles_each * count), cycles_each,
                  [&](size_t index, int64_t cycles) { parts[index].add(part_of(cycles)); });
  };
  if (track.exact_until == Filter::kNoEnd) {
    for (const Slice& slice : track.slices) {
      spread(slice.start - filter_.begin, slice.end - filter_.begin,
             [&](int64_t cycles) { return period_of(slice, cycles); });
    }
    return parts;
  }
  int64_t start = 0;
  for (const Period& period : track.periods) {
    spread(start, start + period_cycles(), [&](int64_t cycles) {
      const double share = static_cast<double>(cycles) / period_cycles();
      Period part = period;
      part.busy = std::llround(part.busy * share);
      for (int64_t& stalled : part.stalled) {
        stalled = std::llround(stalled * share);
      }
      return part;
    });
    start += period_cycles();
  }
  return parts;
}

}  // namespace npusim::traces
