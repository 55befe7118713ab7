#pragma once

// The host instruction sets that vector code is compiled for, and the choice among them. Include
// it before any Highway header.

#include <cstdint>

// Each target multiplies compile time, so there are only three.
#define HWY_BROKEN_EMU128 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE

namespace npusim {

/// A host that has one has all before it.
enum class HostTarget : uint8_t { portable, avx2, avx512 };

/// Starts as the best that the host has; tests lower it. Highway's own dispatch needs its shared
/// library, which spends milliseconds calibrating a timer whenever a process starts.
extern HostTarget host_target;

}  // namespace npusim

/// The version of a function in HWY_NAMESPACE for `host_target`.
#if defined(__x86_64__)
#define NPUSIM_DISPATCH(function)                       \
  (host_target == HostTarget::avx512 ? N_AVX3::function \
   : host_target == HostTarget::avx2 ? N_AVX2::function \
                                     : N_SCALAR::function)
#else
#define NPUSIM_DISPATCH(function) N_SCALAR::function
#endif
