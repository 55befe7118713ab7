#include "sim/ops/values/targets.h"

namespace npusim {
namespace {

HostTarget best_target() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every processor with these has the rest of what Highway's targets use, such as F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512bw")
               ? HostTarget::avx512
               : HostTarget::avx2;
  }
#endif
  return HostTarget::portable;
}

}  // namespace

HostTarget host_target = best_target();

}  // namespace npusim
