#pragma once

#include <map>

#include "sim/memory/byte_set.h"

namespace npusim {

/// Bytes whose value, as a block reads them, depends on how the cores interleave. Real kernels read
/// such bytes as padding; a second run that takes them as undefined shows whether they ever matter.
class RacyBytes {
 public:
  static constexpr int64_t kEveryBlock = -1;

  void add(uint32_t region, int64_t block, Range range) { sets_[{region, block}].add(range); }
  [[nodiscard]] bool empty() const { return sets_.empty(); }
  [[nodiscard]] bool concern(uint32_t region) const {
    const auto set = sets_.lower_bound({region, kEveryBlock});
    return set != sets_.end() && set->first.first == region;
  }

  /// Calls `visit(Range)` for the racy parts of `range`, in no order.
  template <class Visit>
  void for_each(uint32_t region, int64_t block, Range range, Visit visit) const {
    for (const int64_t reader : {block, kEveryBlock}) {
      if (const auto set = sets_.find({region, reader}); set != sets_.end()) {
        set->second.for_each<true>(range, visit);
      }
    }
  }

 private:
  std::map<std::pair<uint32_t, int64_t>, ByteSet> sets_;
};

}  // namespace npusim
