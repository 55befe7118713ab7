#include "sim/host_threads.h"

#include <sched.h>

#include <algorithm>

namespace npusim {

int host_threads(int wanted) {
  // Asking TBB would have it search the library path for OpenMP, which a small run notices.
  static const int all = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  }();
  return wanted > 0 ? std::min(wanted, all) : all;
}

}  // namespace npusim
