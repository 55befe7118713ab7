// Each line, "OPTION VALUE", is refused with an InputError or adds to a request. Nothing runs.

#include "api/options.h"

#include "api/sweep.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  api::Request request;
  for_each_line({data, size}, [&](const std::string& line) {
    const std::string key = line.substr(0, line.find(' '));
    const std::string value = line.substr(std::min(key.size() + 1, line.size()));
    if (const api::RunOption* option = api::find_run_option(key)) {
      option->read(request, value);
    } else {
      api::parse_axis(value);
    }
  });
  unless_refused([&] { api::require_formulas(request); });
  return 0;
}
