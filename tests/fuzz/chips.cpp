// Any chip file is refused with an InputError, or gives a chip whose parameters can be listed.

#include "isa/chip.h"
#include "isa/chip/parameters.h"
#include "sources/process.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  const sources::MemoryFile file({data, size});
  std::optional<Chip> chip;
  unless_refused([&] { chip = load_chip(file.path()); });
  if (chip) {
    chip_parameters(*chip);
  }
  return 0;
}
