#pragma once

// Checks an instruction's operands against the chip and the buffers, and places their views.

#include <string>

#include "sim/view/operation.h"

namespace npusim {

class BufferTable;
class Reporter;

constexpr int64_t kLargestSetting = UINT32_MAX;

class Resolver {
 public:
  Resolver(const Chip& chip, BufferTable& buffers, Reporter& reporter)
      : chip_(chip), buffers_(buffers), reporter_(reporter) {}

  [[nodiscard]] const Chip& chip() const { return chip_; }
  [[nodiscard]] Reporter& reporter() const { return reporter_; }

  /// A setting's value. Outside `least` to `most` it is an operand-range finding, which stops the
  /// run unless the value is merely too wide for its field and `can_go_on`.
  int64_t setting(const Operation& operation, Field field, int64_t fallback, int64_t least,
                  int64_t most, size_t item = 0, bool can_go_on = false);

  /// Appends a view with no pieces yet, at the address that is operand `position`. One in no live
  /// buffer stops the run. References to earlier views stay valid for the first four; reserve
  /// `views` for more.
  View& add_view(Operation& operation, size_t position, Access access, int element_bytes);
  /// Derives a view's totals from its pieces and checks its bounds. Only then may `host` be read.
  /// An overrun stops the run, unless `can_overrun` and the bytes behind the buffer exist.
  void seal(View& view, bool can_overrun = false);

  /// Each reports a finding unless the rule holds.
  void require_reach(const Unit& unit, const View& view);
  void require_alignment(const View& view, int64_t bytes);
  /// Of a transfer from its second view, if it has one, to its first.
  void require_route(const Operation& operation);
  /// For repeats with no enabled lane, which touch nothing but still fault outside their memory.
  void require_addresses_in_memory(const Operation& operation);
  void require_same_lane(const Operation& operation);
  void require_length_multiple(int64_t bytes, int64_t multiple);

  /// Each stops the run with a finding.
  [[noreturn]] void out_of_range(const std::string& message);
  [[noreturn]] void unsupported(const std::string& message);

 private:
  const Chip& chip_;
  BufferTable& buffers_;
  Reporter& reporter_;
};

}  // namespace npusim
