#pragma once

// Include before any Highway header. Each target multiplies compile time, so there are three:
// AVX-512, AVX2, and plain C++ for every other host.

#define HWY_BROKEN_EMU128 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SCALAR))
