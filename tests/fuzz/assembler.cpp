// Any text is refused with an InputError, or gives a program that round-trips.

#include <cstdlib>

#include "isa/assembly/assembly.h"
#include "isa/errors.h"
#include "tests/formats/same_program.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  Program program;
  try {
    program = assemble({data, size}, "fuzz.s");
  } catch (const InputError&) {
    return 0;
  }
  if (!same_program(assemble(print(program), "printed.s"), program)) {
    std::abort();
  }
  return 0;
}
