// Any text is refused with an InputError, or serves as a baseline and as a journal's result.

#include "api/run/gate.h"
#include "sources/process.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  static const api::Result kResult = api::run(short_run("examples/debug.s"));
  const sources::MemoryFile file({data, size});
  const api::Request request{.baseline = file.path()};
  unless_refused([&] {
    api::SharedWork shared;
    api::OutputSet outputs(request, shared);
    api::Result result = kResult;
    api::Gate(request, shared, outputs).judge(result);
  });
  unless_refused([&] { static_cast<void>(api::from_json({data, size}).variant()); });
  return 0;
}
