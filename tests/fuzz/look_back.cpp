// Any text is refused with an InputError, or names a dump or an element to explain.

#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  static const api::Request kRequest = short_run("tests/fuzz/kernel.s");
  unless_refused([&] {
    api::Request request = kRequest;
    request.dumps.push_back(api::parse_dump({data, size}));
    request.dumps[0].output_file.clear();
    api::describe(api::run(request));
  });
  unless_refused([&] {
    api::Request request = kRequest;
    request.element = std::string(data, size);
    const api::Result result = api::run(request);
    api::describe(result);
    api::to_json(result);
  });
  return 0;
}
