// The parts of the C library that kernels may call. Only those that a kernel uses are linked.

#include <npusim_isa.h>
#include <stddef.h>

#define DEFINE __attribute__((weak, always_inline, nodebug))

int printf(const char* format, ...);

// Mathematics: what the scalar unit has, and the rest in terms of that.

#define BUILT_IN(name)                                         \
  DEFINE double name(double x) { return __builtin_##name(x); } \
  DEFINE float name##f(float x) { return __builtin_##name##f(x); }
#define BUILT_IN2(name)                                                     \
  DEFINE double name(double x, double y) { return __builtin_##name(x, y); } \
  DEFINE float name##f(float x, float y) { return __builtin_##name##f(x, y); }
BUILT_IN(fabs)
BUILT_IN(sqrt)
BUILT_IN(exp)
BUILT_IN(log)
BUILT_IN(sin)
BUILT_IN(cos)
BUILT_IN(floor)
BUILT_IN(ceil)
BUILT_IN(trunc)
BUILT_IN(round)
BUILT_IN(rint)
BUILT_IN(nearbyint)
BUILT_IN2(pow)
BUILT_IN2(fmod)
BUILT_IN2(fmin)
BUILT_IN2(fmax)
BUILT_IN2(copysign)

/// Defines NAME and NAMEf by a formula in double precision.
#define DERIVED(name, formula)                     \
  DEFINE double name(double x) { return formula; } \
  DEFINE float name##f(float x) { return name(x); }
#define DERIVED2(name, Second, formula)                      \
  DEFINE double name(double x, Second y) { return formula; } \
  DEFINE float name##f(float x, SECOND_##Second y) { return name(x, y); }
#define SECOND_double float
#define SECOND_int int
#define BITS(x) __builtin_bit_cast(unsigned long long, x)
#define ROW(mnemonic, ...) \
  __builtin_bit_cast(double, __npusim_compute(mnemonic ".f64", __VA_ARGS__))

DERIVED(tanh, ROW("tanh", BITS(x)))
DERIVED(erf, ROW("erf", BITS(x)))
DERIVED2(atan2, double, ROW("atan2", BITS(x), BITS(y)))
DERIVED(erfc, 1 - erf(x))
DERIVED(tan, sin(x) / cos(x))
DERIVED(atan, atan2(x, 1))
DERIVED(asin, atan2(x, sqrt((1 - x) * (1 + x))))
DERIVED(acos, atan2(sqrt((1 - x) * (1 + x)), x))
DERIVED(exp2, pow(2, x))
DERIVED(cbrt, copysign(pow(fabs(x), 1.0 / 3), x))
// Near 0, these forms cancel the error of adding 1.
DERIVED(log1p, 1 + x == 1 || x > 1e300 ? (x > 1 ? log(x) : x) : log(1 + x) * (x / ((1 + x) - 1)))
DERIVED(expm1, fabs(x) < 1 ? tanh(x / 2) * (exp(x) + 1) : exp(x) - 1)
DERIVED(sinh, (expm1(x) - expm1(-x)) / 2)
DERIVED(cosh, (exp(x) + exp(-x)) / 2)
DERIVED(asinh, copysign(log1p(fabs(x) + x * (x / (1 + sqrt(1 + x * x)))), x))
DERIVED(acosh, log(x + sqrt(x - 1) * sqrt(x + 1)))
DERIVED(atanh, (log1p(x) - log1p(-x)) / 2)
DERIVED2(fdim, double, x <= y ? 0 : x - y)
DERIVED2(hypot, double, sqrt(x* x + y * y))
DERIVED2(ldexp, int, x* pow(2, y / 2) * pow(2, y - y / 2))
DERIVED2(scalbn, int, ldexp(x, y))

/// Exact for a whole power, which callers then often truncate.
static inline __attribute__((always_inline, nodebug)) double logarithm(double x, double base) {
  const double inexact = log(x) / log(base);
  return pow(base, rint(inexact)) == x ? rint(inexact) : inexact;
}
DERIVED(log2, logarithm(x, 2))
DERIVED(log10, logarithm(x, 10))

DEFINE double frexp(double x, int* exponent) {
  // Scaling makes a subnormal number normal.
  const int boost = fabs(x) < 1 ? 64 : 0;
  const int field = BITS(x * (boost != 0 ? 0x1p64 : 1)) >> 52 & 0x7ff;
  *exponent = x == 0 || field == 0x7ff ? 0 : field - 1022 - boost;
  return ldexp(x, -*exponent);
}
DEFINE float frexpf(float x, int* exponent) { return frexp(x, exponent); }
#define MODF(Real, name)                              \
  DEFINE Real name(Real x, Real* whole) {             \
    *whole = trunc(x);                                \
    return copysign(x == *whole ? 0 : x - *whole, x); \
  }
MODF(double, modf)
MODF(float, modff)
DEFINE float fmaf(float a, float b, float c) { return (double)a * b + c; }
#define TO_INTEGER(Integer, name, rounded)             \
  DEFINE Integer name(double x) { return rounded(x); } \
  DEFINE Integer name##f(float x) { return rounded##f(x); }
TO_INTEGER(long, lround, round)
TO_INTEGER(long, lrint, rint)
TO_INTEGER(long long, llround, round)
TO_INTEGER(long long, llrint, rint)
DEFINE int abs(int x) { return x < 0 ? -x : x; }
DEFINE long labs(long x) { return x < 0 ? -x : x; }
DEFINE long long llabs(long long x) { return labs(x); }

// Bytes and text.

DEFINE void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
DEFINE void* memmove(void* to, const void* from, size_t bytes) {
  return __builtin_memmove(to, from, bytes);
}
DEFINE void* memset(void* to, int value, size_t bytes) {
  return __builtin_memset(to, value, bytes);
}
DEFINE int memcmp(const void* a, const void* b, size_t bytes) {
  int difference = 0;
  for (size_t at = 0; at < bytes && difference == 0; ++at) {
    difference = ((const unsigned char*)a)[at] - ((const unsigned char*)b)[at];
  }
  return difference;
}
DEFINE size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != 0) {
    ++length;
  }
  return length;
}
DEFINE int strcmp(const char* a, const char* b) { return memcmp(a, b, strlen(a) + 1); }
DEFINE int strncmp(const char* a, const char* b, size_t most) {
  size_t length = 0;
  while (length < most && a[length++] != 0) {
  }
  return memcmp(a, b, length);
}
DEFINE char* strcpy(char* to, const char* from) { return memcpy(to, from, strlen(from) + 1); }
DEFINE int puts(const char* text) { return printf("%s\n", text); }
DEFINE int putchar(int letter) { return printf("%c", letter); }
/// Both print to the kernel's one output, at once.
__attribute__((weak)) void *stdout, *stderr;
DEFINE int fflush(void* file) { return 0; }

/// No value may depend on timing, so the kernel's clock stands still. The profile has the times.
DEFINE int gettimeofday(long* seconds_and_microseconds, void* zone) {
  seconds_and_microseconds[0] = seconds_and_microseconds[1] = 0;
  return 0;
}

// A heap that never reuses memory. The translator defines it, so that LLVM assumes no contents.

extern __attribute__((aligned(16))) char __npusim_heap[256 * 1024];
static size_t heap_used;
DEFINE void* malloc(size_t bytes) {
  if (bytes > sizeof __npusim_heap - heap_used) {
    __NPUSIM_STOP("unsupported", "npusim's malloc gives a kernel 256 KB in all");
  }
  void* start = __npusim_heap + heap_used;
  heap_used += (bytes + 15) & -16;
  return start;
}
DEFINE void* calloc(size_t count, size_t bytes) {
  return memset(malloc(count * bytes), 0, count * bytes);
}
DEFINE void free(void* start) {}

// Ways to stop.

DEFINE void __assert_fail(const char* condition, const char* file, unsigned line,
                          const char* function) {
  __NPUSIM_STOP("assertion", "assertion failed: %s", condition);
}
DEFINE void abort(void) { __NPUSIM_STOP("assertion", "the kernel called abort"); }
DEFINE void exit(int status) {
  if (status != 0) {
    __NPUSIM_STOP("assertion", "the kernel called exit(%d)", status);
  }
  __npusim("exit");
}
