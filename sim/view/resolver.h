#pragma once

// The tools with which an instruction's operands become views.

#include <span>
#include <string>
#include <string_view>

#include "sim/view/operation.h"

namespace npusim {

class BufferTable;
class Reporter;

class Resolver {
 public:
  Resolver(const Chip& chip, BufferTable& buffers, Reporter& reporter)
      : chip_(chip), buffers_(buffers), reporter_(reporter) {}

  [[nodiscard]] const Chip& chip() const { return chip_; }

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
  /// Moves a sealed view to another address. False if that needs resolving or reporting afresh.
  bool rebind(View& view, uint64_t address, bool may_change_lane);

  /// Each reports a finding unless the rule holds.
  void require_vector_memory(const View& view);
  void require_alignment(const View& view, int64_t bytes);
  void require_same_lane(const Operation& operation);
  /// For a view whose values become addresses; stops the run.
  void require_defined(const View& view);
  void require_length_multiple(int64_t bytes, int64_t multiple);

  /// Each stops the run with a finding.
  [[noreturn]] void out_of_range(const std::string& message);
  [[noreturn]] void unsupported(const std::string& message);

  /// Block form: fills `lanes`, `mask`, `repeats` and `elements` from the settings.
  void read_repeats(Operation& operation, int widest_element_bytes, int64_t most_repeats);

  /// Tensor form: the (n, c, h, w) of a list setting.
  std::array<int64_t, 4> read_shape(const Operation& operation, Field field);
  /// Tensor form: the strides of view `slot` for a shape, as given or by default, in elements.
  /// Also records them in the operation.
  std::array<int64_t, 4> read_strides(Operation& operation, size_t slot,
                                      const std::array<int64_t, 4>& shape);
  /// Tensor form: gives one view all elements of a shape, in (n, c, h, w) order.
  void add_tensor_pieces(View& view, const std::array<int64_t, 4>& shape,
                         const std::array<int64_t, 4>& strides) const;

 private:
  const Chip& chip_;
  BufferTable& buffers_;
  Reporter& reporter_;
};

/// Copies a view's elements to or from a dense array, in the view's order. A view without a buffer
/// needs only `host`, `element_bytes` and `pieces`.
void gather(const View& view, std::byte* dense);
void scatter(const View& view, const std::byte* dense);

}  // namespace npusim
