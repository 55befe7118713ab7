// Each line is a command that the debugger does, or refuses with an InputError.

#include "api/debugging.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  static const api::Request kRequest = short_run("tests/fuzz/kernel.s");
  api::Debugging debugging(kRequest);
  for_each_line({data, size}, [&](const std::string& line) { debugging.debugger().execute(line); });
  return 0;
}
