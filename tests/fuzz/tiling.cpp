// Any bytes, as a tiling file or as the typed list of a tiling struct, end in a result or an
// InputError.

#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace npusim;
  static const api::Request kRequest = [] {
    api::Request request = short_run("tests/fuzz/tiled.asc");
    request.set("shape", "256");
    request.set("blocks", "2");
    return request;
  }();
  unless_refused([&] {
    api::Request request = kRequest;
    request.tensor("tiling").input =
        Tensor(DType::u8, {static_cast<int64_t>(size)}, const_cast<char*>(data), nullptr);
    api::describe(api::run(request));
  });
  unless_refused([&] {
    api::Request request = kRequest;
    request.set("tiling", {data, size});
    api::describe(api::run(request));
  });
  return 0;
}
