// Any chip file is refused with an InputError, or gives a chip whose parameters can be listed.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "isa/chip.h"
#include "isa/chip/parameters.h"
#include "isa/errors.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  static const int file = memfd_create("chip", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) {
    std::abort();
  }
  Chip chip;
  try {
    chip = load_chip("/proc/self/fd/" + std::to_string(file));
  } catch (const InputError&) {
    return 0;
  }
  chip_parameters(chip);
  return 0;
}
