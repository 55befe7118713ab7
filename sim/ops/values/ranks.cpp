// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/values/ranks.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/values/ranks.h"

#include "sim/ops/values/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

/// Counts the keys that go before each, which takes no branch.
void count_ahead(const int32_t* keys, size_t count, int32_t* places) {
  using D = TagOf<int32_t>;
  for (size_t first = 0; first < count; first += kLanes<D>) {
    const auto own = hn::LoadU(D{}, keys + first);
    auto distance = hn::Neg(hn::Iota(D{}, first));
    auto ahead = hn::Zero(D{});
    for (size_t other = 0; other < count; ++other, distance += hn::Set(D{}, 1)) {
      // An earlier key wins a tie.
      ahead -= hn::VecFromMask(D{}, hn::Set(D{}, keys[other]) > own + hn::ShiftRight<31>(distance));
    }
    hn::StoreU(ahead, D{}, places + first);
  }
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {

void find_sorted_places(const int32_t* keys, size_t count, int32_t* places) {
  NPUSIM_DISPATCH(count_ahead)(keys, count, places);
}

}  // namespace npusim
#endif
