#pragma once

// NaNs and infinities that a kernel makes. A first run only notices that it made one. If an output
// then holds one, or the kernel could have made a number of it, a replay taints each from where it
// is made, until it is masked away.

#include <span>
#include <vector>

#include "sim/check/undefined_rule.h"
#include "sim/memory/region.h"
#include "sim/reporter.h"

namespace npusim {

class NotFiniteTracer {
 public:
  /// If the inputs hold infinities, a NaN from an infinity that the kernel did not make is theirs.
  explicit NotFiniteTracer(bool has_infinite_inputs) : has_infinite_inputs_(has_infinite_inputs) {}

  /// Works out which results are non-finite because an operand is.
  void before(const Operation& operation, UndefinedRule rule);
  /// Takes finite elements out of a written view's tainted bytes, and adds those newly made.
  void after(const Operation& operation, size_t slot, bool overflowed,
             std::vector<TaintedBytes>& tainted) const;

  /// The same for a scalar instruction. With `hides`, its register gets a number for `result`.
  [[nodiscard]] Taint scalar_result(uint32_t instruction, double result, bool hides,
                                    std::span<const double> operands, const Taint& taint) const;

 private:
  /// What a view would hold if float16 did not saturate.
  [[nodiscard]] std::vector<std::byte> unsaturated(const Operation& operation, size_t slot,
                                                   std::vector<std::byte> results) const;
  void add_hidden(const Operation& operation, size_t slot,
                  const std::vector<TaintedBytes>& inherited, std::span<const std::byte> results,
                  std::vector<TaintedBytes>& tainted) const;

  bool has_infinite_inputs_;
  /// For each view: its elements before the operation, and the results that a NaN or an infinity
  /// among the operands accounts for.
  std::vector<std::vector<std::byte>> operands_{};
  std::vector<std::vector<TaintedBytes>> from_nan_{};
  std::vector<std::vector<TaintedBytes>> from_infinity_{};
};

/// Whether the result is a NaN or an infinity that none of the operands was.
bool makes_not_finite(double result, std::span<const double> operands);

/// Whether an output may be finite, and yet come from a NaN or an infinity.
bool may_hide_not_finite(const Program& program, const Chip& chip);

/// Whether elements of this type hold a NaN or an infinity; and whether they hold an infinity.
bool has_not_finite(DType type, std::span<const std::byte> elements);
bool has_infinity(DType type, std::span<const std::byte> elements);

/// Reports what the replay left tainted in an output.
void report_not_finite(BufferId output, const Region& replayed, Reporter& reporter);

}  // namespace npusim
