// Non-maximum suppression: the areas of boxes, and which boxes the kept ones suppress.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "isa/numbers.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

/// A repeat takes this many boxes, and pairs each with this many more.
constexpr int64_t kBoxes = 16;
constexpr int64_t kBoxElements = 8;
/// A box starts with x1, y1, x2 and y2.
constexpr int64_t kCoordinates = 4;

/// Reads floats and writes results, or else their marks: an undefined source is a NaN, and so makes
/// its results one.
class Floats {
 public:
  explicit Floats(Arrays& arrays) : arrays_(arrays), type_(arrays.operation.type) {}

  std::vector<double> read(size_t view) {
    const std::byte* const elements = arrays_.read(view);
    std::vector<double> values(arrays_.operation.views[view].elements);
    for (size_t i = 0; i < values.size(); ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, elements + i * arrays_.size, arrays_.size);
      values[i] = !arrays_.tracing() ? to_double(type_, bits) : bits != 0 ? NAN : 0;
    }
    return values;
  }

  /// Returns the first result that overflows.
  template <class Result>
  int64_t write(Result result) {
    std::byte* const elements = arrays_.write(0);
    int64_t overflow = kNoOverflow;
    for (int64_t i = arrays_.operation.views[0].elements - 1; i >= 0; --i) {
      const double value = result(i);
      uint64_t bits = std::isnan(value) ? ~uint64_t{0} : 0;
      if (!arrays_.tracing()) {
        bits = from_double(type_, value);
        overflow = std::isfinite(value) && std::isinf(to_double(type_, bits)) ? i : overflow;
        if (type_ == DType::f16 && arrays_.operation.saturate) {
          bits = to_register(saturate(from_register<Float16>(bits)));
        }
      }
      std::memcpy(elements + i * arrays_.size, &bits, arrays_.size);
    }
    return overflow;
  }

 private:
  Arrays& arrays_;
  DType type_;
};

void add_boxes(Setup& setup, size_t position, int64_t count) {
  setup.seal(setup.add(position, Access::read, setup.size),
             {0, 2, {count, kCoordinates}, {kBoxElements * setup.size, setup.size}});
}

void resolve_areas(Setup& setup) {
  if (setup.plain_repeats(kBoxes)) {
    setup.dense(0, Access::write, setup.operation.elements);
    add_boxes(setup, 1, setup.operation.elements);
  }
}

int64_t run_areas(Arrays& arrays) {
  Floats floats(arrays);
  const std::vector<double> boxes = floats.read(1);
  const double offset = to_double(arrays.operation.type, arrays.scalar(2));
  return floats.write([&](int64_t i) {
    const double* box = &boxes[i * kCoordinates];
    return (box[2] - box[0] + offset) * (box[3] - box[1] + offset);
  });
}

void resolve_overlaps(Setup& setup) {
  if (setup.plain_repeats(kBoxes * kBoxes)) {
    setup.dense(0, Access::write, setup.operation.elements);
    add_boxes(setup, 1, setup.operation.elements / kBoxes);
    add_boxes(setup, 2, kBoxes);
  }
}

int64_t run_overlaps(Arrays& arrays) {
  Floats floats(arrays);
  const std::vector<double> rows = floats.read(1);
  const std::vector<double> columns = floats.read(2);
  const double offset = to_double(arrays.operation.type, arrays.scalar(3));
  return floats.write([&](int64_t i) {
    const double* a = &rows[i / kBoxes * kCoordinates];
    const double* b = &columns[i % kBoxes * kCoordinates];
    double area = 1;
    for (const int axis : {0, 1}) {
      const double side = std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]) + offset;
      // std::min and std::max would drop a NaN of b.
      area *= std::isunordered(b[axis], b[axis + 2]) ? NAN : std::max(side, 0.0);
    }
    return area;
  });
}

void resolve_outer_sum(Setup& setup) {
  if (setup.plain_repeats(kBoxes * kBoxes)) {
    setup.dense(0, Access::write, setup.operation.elements);
    setup.dense(1, Access::read, setup.operation.elements / kBoxes);
    setup.dense(2, Access::read, kBoxes);
  }
}

int64_t run_outer_sum(Arrays& arrays) {
  Floats floats(arrays);
  const std::vector<double> rows = floats.read(1);
  const std::vector<double> columns = floats.read(2);
  return floats.write([&](int64_t i) { return rows[i / kBoxes] + columns[i % kBoxes]; });
}

void resolve_suppress(Setup& setup) {
  if (!setup.plain_repeats(kBoxes)) {
    return;
  }
  setup.operation.overlap = Overlap::any;
  setup.seal(setup.add_register(0, Access::write, setup.size, setup.size), 1);
  setup.seal(setup.add_register(1, Access::read, setup.size, setup.size), 1);
  for (const size_t position : {2, 3}) {
    const int64_t step =
        setup.stride(Field::rep, 1, setup.chip.limits.unary_block_stride, position);
    setup.seal(
        setup.add(position, Access::read, setup.size),
        {0, 2, {setup.operation.repeats, kBoxes}, {step * setup.chip.block_bytes, setup.size}});
  }
}

int64_t run_suppress(Arrays& arrays) {
  auto suppressed = word_at<uint16_t>(arrays.read(1), 0);
  const std::byte* const rows = arrays.read(2);
  const std::byte* const row_bits = arrays.values(2);
  const std::byte* const states = arrays.values(3);
  const std::byte* const state_marks = arrays.tracing() ? arrays.read(3) : nullptr;
  for (int64_t i = 0; i < arrays.operation.elements; ++i) {
    if (state_marks != nullptr && word_at<uint16_t>(state_marks, i) != 0) {
      suppressed |= word_at<uint16_t>(rows, i) | word_at<uint16_t>(row_bits, i);
    } else if (word_at<uint16_t>(states, i) == 0) {
      suppressed |= word_at<uint16_t>(rows, i);
    }
  }
  set_word(arrays.write(0), 0, suppressed);
  return kNoOverflow;
}

void resolve_suppress_within(Setup& setup) {
  setup.plain_repeats(kBoxes);
  setup.dense(0, Access::write, kBoxes);
  setup.dense(1, Access::read, kBoxes);
  setup.seal(setup.add_register(2, Access::read, setup.size, setup.size), 1);
}

int64_t run_suppress_within(Arrays& arrays) {
  const std::byte* const row_bits = arrays.values(1);
  const std::byte* const rows = arrays.read(1);
  unsigned suppressed = word_at<uint16_t>(arrays.values(2), 0);
  // The same bits, or else their marks.
  unsigned traced = word_at<uint16_t>(arrays.read(2), 0);
  std::byte* const results = arrays.write(0);
  for (int64_t i = 0; i < kBoxes; ++i) {
    const bool is_undefined = arrays.tracing() && (traced >> i & 1) != 0;
    set_word(results, i, static_cast<uint16_t>(is_undefined ? ~0U : traced >> i & 1));
    if (is_undefined || (suppressed >> i & 1) == 0) {
      const unsigned row = word_at<uint16_t>(row_bits, i);
      suppressed |= row;
      traced |= word_at<uint16_t>(rows, i) | (is_undefined ? row : 0);
    }
  }
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kBoxAreas = family<resolve_areas, run_areas>();
const OperationFamily families::kBoxOverlaps = family<resolve_overlaps, run_overlaps>();
const OperationFamily families::kOuterSum = family<resolve_outer_sum, run_outer_sum>();
const OperationFamily families::kSuppress = family<resolve_suppress, run_suppress>();
const OperationFamily families::kSuppressWithin =
    family<resolve_suppress_within, run_suppress_within>();

}  // namespace npusim
