#include "sim/check/access_log.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace npusim {
namespace {

auto origin_of(const AccessRecord& record) {
  return std::tuple(record.clock, record.instruction, uint32_t{record.slot},
                    BufferId{record.buffer}, LockState{record.lock});
}

/// Makes `into` cover exactly the bytes of both, if one span can.
bool absorb(Span& into, const Span& next) {
  if (into == next) {
    return true;
  }
  const Span low = into.start <= next.start ? into : next;
  const Span high = into.start <= next.start ? next : into;
  const int64_t distance = high.start - low.start;
  if (low.count == high.count && (low.count == 1 || low.stride == high.stride) &&
      distance <= low.length) {
    into = low;
    into.length = std::max(low.length, distance + high.length);
    if (into.count > 1 && into.length >= into.stride) {
      into = Span::of(into.bounds());
    }
    return true;
  }
  const int64_t stride = low.count > 1 ? low.stride : high.count > 1 ? high.stride : distance;
  const bool follows = distance == low.count * stride;
  if (low.length != high.length || (high.count > 1 && high.stride != stride) ||
      (!follows && (distance > low.count * stride || distance % stride != 0))) {
    return false;
  }
  const int64_t skipped = follows ? low.count : distance / stride;
  into = {low.start, low.length, stride, std::max(low.count, skipped + high.count)};
  return true;
}

}  // namespace

void AccessLog::unlock(int64_t known) {
  for (auto record = records_.rbegin(); record != records_.rend() && record->clock > known;
       ++record) {
    record->lock = record->lock == LockState::held ? LockState::outlived : record->lock;
  }
}

void AccessLog::clear() {
  records_.clear();
  bounds_ = kNothing;
  next_compaction_ = kSmallestCompaction;
}

void AccessLog::compact(std::span<const int64_t> horizons) {
  const int64_t newest = records_.back().clock;
  auto horizon = horizons.begin();
  for (AccessRecord& record : records_) {
    while (horizon != horizons.end() && *horizon < record.clock) {
      ++horizon;
    }
    record.clock = horizon == horizons.end() ? newest : std::min(*horizon, newest);
  }
  const size_t before = records_.size();
  merge_neighbours();
  if (2 * records_.size() >= before) {
    sort_by_position();
    merge_neighbours();
  }
  next_compaction_ = std::max(kSmallestCompaction, 3 * records_.size());
}

void AccessLog::merge_neighbours() {
  std::array<uint32_t, 128> latest{};
  size_t kept = 0;
  for (const AccessRecord& record : records_) {
    uint32_t& index = latest[(record.instruction * 3 + record.slot) % latest.size()];
    AccessRecord& earlier = records_[index];
    if (index >= kept || origin_of(earlier) != origin_of(record) ||
        !absorb(earlier.span, record.span)) {
      index = kept;
      records_[kept++] = record;
    }
  }
  records_.resize(kept);
}

void AccessLog::sort_by_position() {
  // Any two scattered accesses look like a stride; apart, their repeats can be dropped.
  constexpr int64_t kChanceStride = 3;
  for (size_t i = 0, end = records_.size(); i < end; ++i) {
    while (records_[i].span.count > 1 && records_[i].span.count <= kChanceStride) {
      AccessRecord last = records_[i];
      last.span = Span::of(last.span.run(--records_[i].span.count));
      records_.push_back(last);
    }
  }
  std::ranges::sort(records_, {}, [](const AccessRecord& record) {
    return std::tuple(origin_of(record), record.span.start, record.span.length, record.span.count);
  });
}

}  // namespace npusim
