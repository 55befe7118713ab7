#pragma once

// An operation's views as dense arrays. A row's code runs over them for its values; and before
// that, if some byte is undefined, over arrays of the same sizes that mark the undefined bits. So
// code that only moves elements needs to say nothing about undefined ones.

#include <span>
#include <vector>

#include "isa/amounts.h"
#include "sim/ops/structured/slots.h"

namespace npusim::structured {

class Arrays {
 public:
  /// One at a time on each thread.
  explicit Arrays(const Operation& resolved, std::span<std::vector<std::byte>> marks = {})
      : operation(resolved), size(size_of(resolved.type)), marks_(marks) {}

  /// Whether the arrays hold marks, and not values.
  [[nodiscard]] bool tracing() const { return !marks_.empty(); }

  const std::byte* read(size_t view);
  /// The values even when tracing, for operands that steer others.
  const std::byte* values(size_t view);
  [[nodiscard]] bool has_read_values() const { return has_read_values_; }
  /// A scalar operand, which has no marks.
  [[nodiscard]] uint64_t scalar(size_t position) const {
    return tracing() ? 0 : operation.operands[position];
  }
  /// Overlaps no source, and takes effect at the latest in commit().
  std::byte* write(size_t view);
  void commit();

  /// A bit for each slot.
  const std::byte* enabled_bits();
  /// Whether a view's memory is laid out as its slots are, up to the last enabled one.
  [[nodiscard]] bool lies_as_slots(size_t view) const;
  /// The slots of a view from Setup::lanes().
  const std::byte* read_slots(size_t view, uint64_t disabled);
  /// Writes the enabled slots of a view of these lanes.
  void write_slots(size_t view, const Operation& lanes, int64_t block_stride,
                   const std::byte* slots);

  /// Uninitialised, and valid as long as this object.
  std::byte* scratch(int64_t bytes);
  /// Runs `work`, whose scratch arrays end with it.
  auto with_own_scratch(const auto& work) {
    const size_t used = scratch_used_;
    const auto result = work();
    scratch_used_ = used;
    return result;
  }

  const Operation& operation;
  /// The bytes of the instruction's type.
  const int size;

 private:
  std::span<std::vector<std::byte>> marks_;
  size_t scratch_used_ = 0;
  bool has_read_values_ = false;
  boost::container::small_vector<std::pair<size_t, const std::byte*>, 2> pending_;
};

void fill_elements(std::byte* elements, ElementCount count, ByteCount element_bytes,
                   uint64_t value);

}  // namespace npusim::structured
