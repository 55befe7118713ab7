// Any bytes are refused with an InputError, or give a tensor that survives both kinds of archive.

#include "files/archives.h"

#include <cstdlib>
#include <sstream>

#include "files/input_file.h"
#include "tests/fuzz/harness.h"

namespace {

using namespace npusim;

Tensor as_file(std::string_view bytes) {
  return {DType::u8, {std::ssize(bytes)}, const_cast<char*>(bytes.data()), nullptr};
}

size_t last_key(const std::vector<std::string>& keys) {
  if (keys.empty()) {
    throw InputError("no key");
  }
  return keys.size() - 1;
}

void check(const auto& print, const auto& decode, const Tensor& tensor) {
  std::ostringstream file;
  print(file, {{"x", tensor}});
  const Tensor back = decode(as_file(file.view()), last_key, std::nullopt);
  if (back.type() != tensor.type() || back.shape() != tensor.shape() ||
      as_text(back) != as_text(tensor)) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const auto decode : {decode_npz, decode_safetensors}) {
    std::optional<Tensor> tensor;
    unless_refused([&] { tensor = decode(as_file({data, size}), last_key, std::nullopt); });
    if (tensor) {
      check(print_npz, decode_npz, *tensor);
      check(print_safetensors, decode_safetensors, *tensor);
    }
  }
  return 0;
}
