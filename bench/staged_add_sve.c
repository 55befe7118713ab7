/* QEMU's side of the benchmarks: jobs in SVE, whose vectors QEMU makes 256 bytes wide.
 * Usage: staged_add_sve JOB TYPE ELEMENTS. It prints the best of three times, in seconds. */

#include <arm_sve.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kTileBytes = 32768 };
static _Alignas(256) char tiles[3][kTileBytes];

static void copy(char* to, const char* from) {
  for (size_t i = 0; i < kTileBytes; i += svcntb()) {
    svst1(svptrue_b8(), (uint8_t*)to + i, svld1(svptrue_b8(), (const uint8_t*)from + i));
  }
}

#define COMPUTE(name, T, count, expression)                        \
  static void name(void) {                                         \
    const svbool_t all = svptrue_b8();                             \
    for (size_t i = 0; i < kTileBytes / sizeof(T); i += count()) { \
      const __auto_type a = svld1(all, (const T*)tiles[0] + i);    \
      const __auto_type b = svld1(all, (const T*)tiles[1] + i);    \
      (void)b;                                                     \
      svst1(all, (T*)tiles[2] + i, expression);                    \
    }                                                              \
  }
COMPUTE(add_float16, float16_t, svcnth, svadd_x(all, a, b))
COMPUTE(add_float32, float32_t, svcntw, svadd_x(all, a, b))
COMPUTE(add_int32, int32_t, svcntw, svadd_x(all, a, b))
COMPUTE(and_int16, int16_t, svcnth, svand_x(all, a, b))
COMPUTE(abs_float16, float16_t, svcnth, svabs_x(all, a))
COMPUTE(mul_float16, float16_t, svcnth, svmul_x(all, a, b))
COMPUTE(max_float32, float32_t, svcntw, svmax_x(all, a, b))
COMPUTE(div_float32, float32_t, svcntw, svdiv_x(all, a, b))
COMPUTE(sqrt_float32, float32_t, svcntw, svsqrt_x(all, a))

#define JOB(operation, type, bytes) {#operation, #type, bytes, operation##_##type}
static const struct {
  const char* operation;
  const char* type;
  size_t bytes;
  void (*compute)(void);
} kJobs[] = {JOB(add, float16, 2), JOB(add, float32, 4), JOB(add, int32, 4),
             JOB(and, int16, 2),   JOB(abs, float16, 2), JOB(mul, float16, 2),
             JOB(max, float32, 4), JOB(div, float32, 4), JOB(sqrt, float32, 4)};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double best_time(void (*compute)(void), size_t bytes) {
  char* x = memset(malloc(bytes), 0x3d, bytes);
  char* y = memset(malloc(bytes), 0x3e, bytes);
  char* z = memset(malloc(bytes), 1, bytes);
  double best = 1e9;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const double start = now();
    for (size_t at = 0; at < bytes; at += kTileBytes) {
      copy(tiles[0], x + at);
      copy(tiles[1], y + at);
      compute();
      copy(z + at, tiles[2]);
    }
    __asm__ volatile("" : : "r"(z) : "memory");
    const double seconds = now() - start;
    best = seconds < best ? seconds : best;
  }
  return best;
}

int main(int argc, char** argv) {
  for (size_t job = 0; argc == 4 && svcntb() == 256 && job < sizeof kJobs / sizeof kJobs[0];
       ++job) {
    if (strcmp(argv[1], kJobs[job].operation) == 0 && strcmp(argv[2], kJobs[job].type) == 0) {
      printf("%f\n", best_time(kJobs[job].compute, strtoul(argv[3], NULL, 10) * kJobs[job].bytes));
      return 0;
    }
  }
  fprintf(stderr, "needs a known job, and vectors of 256 bytes\n");
  return 2;
}
