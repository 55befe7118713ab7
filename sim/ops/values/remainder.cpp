#include "sim/ops/values/remainder.h"

#include <cmath>

#include "isa/numbers.h"
#include "sim/ops/elementwise.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

template <class T>
T divide_integers(bool wants_rest, T a, T b) {
  if (b == 0) {
    return wants_rest ? a : 0;
  }
  // The least number over -1 wraps, where the host would trap.
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
    return wants_rest ? 0 : static_cast<T>(0 - static_cast<uint64_t>(a));
  }
  return static_cast<T>(wants_rest ? a % b : a / b);
}

double combine_floats(Opcode opcode, double a, double b) {
  if (std::isunordered(a, b)) {
    return opcode == Opcode::vhypot && (std::isinf(a) || std::isinf(b)) ? HUGE_VAL
           : std::isnan(a)                                              ? a
                                                                        : b;
  }
  // Both squares are exact.
  const double result = opcode == Opcode::vhypot ? std::sqrt(a * a + b * b) : std::fmod(a, b);
  return std::isnan(result) ? -NAN : result;
}

template <class T>
int64_t run_by_element(const ElementRun& run) {
  const Operation& operation = *run.operation;
  const bool has_scalar = info(operation.opcode).operands.back() == 'v';
  int64_t overflow = kNoOverflow;
  for (size_t i = 0; i < run.count; ++i) {
    const T a = word_at<T>(run.sources[0], i);
    const T b =
        has_scalar ? from_register<T>(operation.operands[2]) : word_at<T>(run.sources[1], i);
    if constexpr (std::is_integral_v<T>) {
      const bool wants_rest = operation.opcode == Opcode::vrem || operation.opcode == Opcode::vrems;
      set_word(run.destination, i, divide_integers(wants_rest, a, b));
    } else {
      const double exact = combine_floats(operation.opcode, widen(a), widen(b));
      T result = from_register<T>(from_double(operation.type, exact));
      if (std::isfinite(exact) && std::isinf(widen(result)) && overflow == kNoOverflow) {
        overflow = static_cast<int64_t>(i);
      }
      if (std::isnan(exact) && operation.made_not_finite != nullptr &&
          !std::isunordered(widen(a), widen(b))) {
        *operation.made_not_finite = true;
      }
      if constexpr (std::is_same_v<T, Float16>) {
        result = operation.saturate ? saturate(result) : result;
      }
      set_word(run.destination, i, result);
    }
  }
  return overflow;
}

}  // namespace

ElementFunction find_by_element(const Operation& operation) {
  return visit_type(operation.type, [](auto type) -> ElementFunction {
    return &each_row<run_by_element<StorageOf<type()>>>;
  });
}

const OperationFamily families::kRemainder = elementwise_family(find_by_element);

}  // namespace npusim
