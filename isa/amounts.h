#pragma once

// Parameter types for signatures in which cycles, bytes and elements meet. A caller has to name the
// unit, and cannot pass one for another; the function reads each as a plain integer.

#include <cstdint>

namespace npusim {

template <class Measure>
class Amount {
 public:
  constexpr explicit Amount(int64_t value) : value_(value) {}
  template <class Other>
  Amount(Amount<Other>) = delete;

  constexpr operator int64_t() const { return value_; }

 private:
  int64_t value_;
};

using Cycles = Amount<struct CycleMeasure>;
using ByteCount = Amount<struct ByteMeasure>;
using ElementCount = Amount<struct ElementMeasure>;

}  // namespace npusim
