#pragma once

// Runs assembly text straight on the simulator.

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "sim/simulate.h"

namespace npusim::test {

using Bytes = std::vector<std::byte>;
using Tensors = std::map<std::string, Bytes>;

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  Bytes bytes(values.size() * sizeof(T));
  std::copy_n(reinterpret_cast<const std::byte*>(values.data()), bytes.size(), bytes.data());
  return bytes;
}

struct Outcome : Simulation {
  Tensors tensors;
  std::string printed;

  template <class T>
  [[nodiscard]] std::vector<T> values(const std::string& tensor) const {
    const Bytes& bytes = tensors.at(tensor);
    std::vector<T> result(bytes.size() / sizeof(T));
    std::copy_n(bytes.data(), bytes.size(), reinterpret_cast<std::byte*>(result.data()));
    return result;
  }
  /// A line for each finding: "12: error race".
  [[nodiscard]] std::string summary() const;
};

/// Tensors need shapes. An input that is not given holds small numbers, no two neighbours alike.
/// Without a chip's name it takes the program's, or else ascend910b; and one core unless the
/// program or the launch says otherwise.
Outcome run_assembly(const std::string& text, Tensors inputs = {}, const std::string& chip = "",
                     Launch launch = {});

}  // namespace npusim::test
