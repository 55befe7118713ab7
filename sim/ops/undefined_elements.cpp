// Which results of an element-wise instruction are undefined.

#include <algorithm>

#include "sim/ops/elementwise.h"
#include "sim/ops/structured/family.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using structured::Arrays;

/// Calls `rule(a, undefined bits of a, b, those of b)` for the undefined bits of each result that
/// may have any.
template <class Rule>
int64_t mark_each(Arrays& arrays, Rule rule) {
  const Operation& operation = arrays.operation;
  const bool has_scalar = info(operation.opcode).operands.back() == 'v';
  const size_t last = operation.views.size() - 1;
  const std::array marks{arrays.read(1), arrays.read(last)};
  // A source's values matter only where another is undefined.
  const std::array values = last == 1 ? marks : std::array{arrays.values(1), arrays.values(last)};
  std::byte* const results = arrays.write(0);
  visit_word(arrays.size, [&]<class T>(T) {
    const T scalar = has_scalar ? static_cast<T>(operation.operands[2]) : 0;
    constexpr int64_t kInWord = sizeof(uint64_t) / sizeof(T);
    const int64_t count = operation.elements;
    for (int64_t i = 0; i < count; ++i) {
      for (; i + kInWord < count && (word_at<uint64_t>(marks[0] + i * sizeof(T), 0) |
                                     word_at<uint64_t>(marks[1] + i * sizeof(T), 0)) == 0;) {
        i += kInWord;
      }
      const T b = has_scalar ? scalar : word_at<T>(values[1], i);
      const T b_marks = has_scalar ? 0 : word_at<T>(marks[1], i);
      set_word(results, i,
               static_cast<T>(rule(word_at<T>(values[0], i), word_at<T>(marks[0], i), b, b_marks)));
    }
  });
  return kNoOverflow;
}

int64_t mark_bits(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  if (operation.opcode == Opcode::vshl || operation.opcode == Opcode::vshr) {
    return operation.element_function(
        {arrays.write(0), {arrays.read(1)}, static_cast<size_t>(operation.elements), &operation});
  }
  return mark_each(arrays, [&](uint64_t a, uint64_t a_marks, uint64_t b, uint64_t b_marks) {
    const uint64_t either = a_marks | b_marks;
    return operation.opcode == Opcode::vand  ? either & (a | a_marks) & (b | b_marks)
           : operation.opcode == Opcode::vor ? either & (~a | a_marks) & (~b | b_marks)
                                             : either;
  });
}

/// Where one defined operand decides the result: a zero, or for `veither` any other number.
int64_t mark_undecided(Arrays& arrays) {
  const Operation& operation = arrays.operation;
  const uint64_t sign = is_float(operation.type) ? uint64_t{1} << (8 * arrays.size - 1) : 0;
  const auto decides = [&](uint64_t value, uint64_t marks) {
    return marks == 0 && ((value & ~sign) != 0) == (operation.opcode == Opcode::veither);
  };
  return mark_each(arrays, [&](uint64_t a, uint64_t a_marks, uint64_t b, uint64_t b_marks) {
    return (a_marks | b_marks) == 0 || decides(a, a_marks) || decides(b, b_marks) ? 0
                                                                                  : ~uint64_t{0};
  });
}

/// Elsewhere zero times an infinity or a NaN is a NaN.
bool zero_absorbs(const Operation& operation) {
  return !is_float(operation.type) || operation.operands.get(Field::clamp, 0) != 0 ||
         (operation.type == DType::f16 && operation.saturate);
}

bool has_equal_sources(const Operation& operation) {
  const View& a = operation.views[1];
  const View& b = operation.views[2];
  return a.address == b.address && a.pieces == b.pieces;
}

void spread_by_element(const Operation& operation, UndefinedRanges undefined) {
  const bool moves = only_moves(operation);
  const int64_t to = operation.views[0].element_bytes;
  std::vector<TaintedBytes>& results = undefined[0];
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const int64_t from = operation.views[slot].element_bytes;
    for (TaintedBytes& bytes : moves ? std::span<TaintedBytes>{} : undefined[slot]) {
      const Range range = bytes.range;
      bytes = {{range.begin / from * to, (range.end + from - 1) / from * to}, bytes.origin};
    }
    if (slot != 0) {
      results.insert(results.end(), undefined[slot].begin(), undefined[slot].end());
      undefined[slot].clear();
    }
  }
  const auto begin_of = [](const TaintedBytes& bytes) { return bytes.range.begin; };
  if (!std::ranges::is_sorted(results, {}, begin_of)) {
    std::ranges::stable_sort(results, {}, begin_of);
  }
  // A second source that stays put may take one repeat's results into all the later ones.
  if (!results.empty() && operation.order == Order::ascending && operation.repeat_stride[0] != 0) {
    results[0].range.end = operation.elements * to;
    results[0].is_copy = false;
  }
  int64_t done = 0;
  auto kept = results.begin();
  for (TaintedBytes& bytes : results) {
    if (bytes.range.end > done) {
      bytes.cut({done, bytes.range.end});
      done = bytes.range.end;
      if (&*kept != &bytes) {
        *kept = bytes;
      }
      ++kept;
    }
  }
  results.erase(kept, results.end());
}

}  // namespace

bool spread_elementwise(const Operation& operation, UndefinedRanges undefined) {
  using enum Opcode;
  const auto is = [&](auto... opcodes) { return ((operation.opcode == opcodes) || ...); };
  if (is(vsub, vxor) && !is_float(operation.type) && has_equal_sources(operation)) {
    std::ranges::fill(undefined, std::vector<TaintedBytes>{});
  } else if (is(vand, vor, vxor, vnot, vshl, vshr)) {
    return structured::spread_marks(mark_bits, operation, undefined);
  } else if (is(vboth, veither) || (is(vmul, vmuls) && zero_absorbs(operation))) {
    return structured::spread_marks(mark_undecided, operation, undefined);
  } else {
    spread_by_element(operation, undefined);
  }
  return false;
}

}  // namespace npusim
