// Any text is refused with an InputError, or gives measurements or a profiler's launches.

#include "calibration/measurements.h"

#include "calibration/profile.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  unless_refused([&] { calibration::parse_measurements({data, size}, "fuzz.csv"); });
  unless_refused([&] {
    const calibration::Profile profile({data, size}, "fuzz.csv");
    for (const std::string& name : profile.names()) {
      std::ignore = profile.case_of(name);
    }
  });
  return 0;
}
