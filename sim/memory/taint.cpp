#include "sim/memory/taint.h"

namespace npusim {

void TaintMap::assign(const TaintedBytes& bytes) {
  const Range range = bytes.range;
  auto entry = by_end_.upper_bound(range.begin);
  if (entry != by_end_.end() && entry->second.range.begin < range.begin) {
    by_end_.emplace_hint(entry, range.begin, entry->second.slice({INT64_MIN, range.begin}));
  }
  while (entry != by_end_.end() && entry->first < range.end) {
    entry = by_end_.erase(entry);
  }
  if (entry != by_end_.end() && entry->first > range.end) {
    entry->second = entry->second.slice({range.end, INT64_MAX});
  }
  by_end_.insert_or_assign(entry, range.end, bytes);
}

}  // namespace npusim
