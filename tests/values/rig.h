#pragma once

// Runs a few lines of assembly on buffers that a test fills, and reads them back.

#include <map>
#include <string>

#include "sim/simulate.h"
#include "tests/values/samples.h"

namespace npusim::test {

class Rig {
 public:
  /// The chip takes every vector row and type, whatever the real one has.
  explicit Rig(const std::string& chip_name);

  /// A buffer in the vector memory or the named one. `undefined` more elements follow the values.
  Rig& local(const std::string& name, DType type, const Values& values, int64_t undefined = 0,
             const std::string& memory = "");
  Rig& tensor(const std::string& name, DType type, const Values& values);

  /// Requires a run with no finding but those in `expected`.
  Rig& run(const std::string& code, const std::vector<FindingKind>& expected = {});
  Simulation attempt(const std::string& code);
  /// A buffer's elements after the last run.
  [[nodiscard]] Values operator[](const std::string& name) const;
  /// The positions, below `count`, of a buffer's elements that are undefined after the code.
  std::vector<int64_t> undefined_after(const std::string& code, const std::string& name,
                                       int64_t count);

  Chip chip;

 private:
  struct Data {
    DType type;
    std::vector<std::byte> before;
    std::vector<std::byte> after{};
  };
  std::string declarations_;
  int64_t next_address_ = 0;
  std::map<std::string, Data> data_;
};

/// Small whole numbers of both signs, and zeros.
Values small_values(DType type, size_t count, unsigned seed);
Values numbers(DType type, const std::vector<double>& values);
/// `first` and those after it, below `end`.
std::vector<int64_t> positions(int64_t first, int64_t end, int64_t step = 1);

}  // namespace npusim::test
