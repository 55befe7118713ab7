#pragma once

// Plain loops for the operators' references.

#include <cstring>

#include "isa/numbers.h"
#include "kernels/operator.h"

namespace npusim {

/// Fills a chunk of an output that has the first input's type. `compute(at, index)` gives one
/// element, where `at(k)` is that of input k: an integer, or else a float.
template <class Compute>
void fill_elementwise(const Problem& problem, InputBytes inputs, const Chunk& chunk,
                      const Compute& compute) {
  const bool saturates = problem.chip->saturates_float16;
  visit_type(problem.inputs[0].type, [&](auto type) {
    using T = StorageOf<decltype(type)::value>;
    const auto count = static_cast<int64_t>(chunk.bytes.size() / sizeof(T));
    for (int64_t offset = 0; offset < count; ++offset) {
      const int64_t index = chunk.first + offset;
      const auto at = [&](size_t input) {
        T element;
        std::memcpy(&element, inputs[input].data() + index * sizeof(T), sizeof(T));
        return widen(element);
      };
      T result = narrow<T>(compute(at, index));
      if constexpr (std::is_same_v<T, Float16>) {
        result = saturates ? saturate(result) : result;
      }
      std::memcpy(chunk.bytes.data() + offset * sizeof(T), &result, sizeof(T));
    }
  });
}

/// A parameter as an element of this type holds it.
inline float rounded_to(DType type, double number) {
  return static_cast<float>(to_double(type, from_double(type, number)));
}

}  // namespace npusim
