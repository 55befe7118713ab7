// Linked into an operator's host code: gives what it never sets other contents, so that
// sources/project/host_program.cpp can tell whether they matter.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

/// From NPUSIM_UNSET. Code below the address `end` gets bytes of `value`, and with `stops` the
/// last of it aborts.
struct Filling {
  unsigned value = 0;
  uintptr_t end = 0;
  int stops = 0;
} filling;

__attribute__((constructor(101))) void ReadFilling() {
  if (const char* text = std::getenv("NPUSIM_UNSET")) {
    std::sscanf(text, "%u %lu %d", &filling.value, &filling.end, &filling.stops);
  }
}

void Fill(void* memory, size_t bytes, const void* code) {
  const auto place = reinterpret_cast<uintptr_t>(code);
  if (filling.stops != 0 && place + 1 == filling.end) {
    std::abort();
  }
  if (place < filling.end && memory != nullptr) {
    std::memset(memory, filling.value, bytes);
  }
}

}  // namespace

extern "C" void npusim_unset(void* variable, size_t bytes) {
  Fill(variable, bytes, __builtin_return_address(0));
}

void* operator new(size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  Fill(memory, bytes, __builtin_return_address(0));
  return memory;
}
void* operator new[](size_t bytes) __attribute__((alias("_Znwm")));
