// Any bytes are refused with an InputError, or give a tensor that round-trips.

#include <cstdlib>
#include <sstream>

#include "files/comparison.h"
#include "files/tensor_file.h"
#include "files/text_tensor.h"
#include "isa/errors.h"

namespace {

using namespace npusim;

void check(const Tensor& file, const std::string& name, const TensorHint& hint) {
  Tensor tensor;
  try {
    tensor = decode_tensor(file, name, hint);
  } catch (const InputError&) {
    return;
  }
  // Printing 16-bit floats is slow, and a test covers every one of them.
  if (is_float(tensor.type()) && size_of(tensor.type()) == 2) {
    tensor = tensor.view(DType::u16, tensor.shape());
  }
  std::ostringstream text;
  print_text_tensor(text, tensor, ',');
  const Tensor back = parse_text_tensor(text.str(), name, tensor.type(), tensor.shape());
  if (!compare_tensors(back, tensor).matches()) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Tensor file(DType::u8, {static_cast<int64_t>(size)}, const_cast<uint8_t*>(data), nullptr);
  // The length picks the hint, so that ordinary files serve as seeds.
  TensorHint hint{static_cast<DType>(size % kDTypeCount)};
  if (size % 5 == 0) {
    hint.shape = Shape{2, 3};
  }
  check(file, "fuzz.csv", hint);
  check(file, "fuzz.dat", hint);
  return 0;
}
