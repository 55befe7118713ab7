#pragma once

// What is known about data that cannot be trusted: which of its bits, and where it began.

#include <array>
#include <cstdint>
#include <map>

#include "isa/program.h"
#include "sim/memory/span.h"

namespace npusim {

struct TaintOrigin {
  enum class Kind : uint8_t {
    unwritten,         ///< `bytes` of `buffer`, when `instruction` read them.
    unwritten_output,  ///< The same, of an output.
    racy,              ///< The same, where another core's write decides their value.
    unset_register,    ///< `instruction` first used it, or is kNotYetUsed.
    // Only the replay that looks for the cause of a NaN or an infinity has these.
    not_finite,  ///< `instruction` made it from `operands`.
    overflow,    ///< The same, from numbers that were too large.
  };
  Kind kind = Kind::unwritten;
  /// Whether `bytes` only bound the ranges that it began in.
  bool is_sparse = false;
  uint8_t operand_count = 0;
  BufferId buffer = 0;
  uint32_t instruction = 0;
  std::array<float, 3> operands{};
  /// Offsets into the buffer.
  Range bytes{};

  [[nodiscard]] bool is_undefined() const { return kind < Kind::not_finite; }
};

constexpr uint8_t kAllBits = 0xff;

struct TaintedBytes {
  Range range{};
  TaintOrigin origin{};
  /// The tainted bits of each byte.
  uint8_t bits = kAllBits;
  /// Whether they are the origin's bytes, one for one, and have only been moved.
  bool is_copy = false;
  /// The instruction that wrote them.
  uint32_t store = 0;

  /// Those of them in `part`, `shift` bytes further on.
  [[nodiscard]] TaintedBytes slice(Range part, int64_t shift = 0) const {
    TaintedBytes result = *this;
    part = part & range;
    result.range = part.shifted(shift);
    if (is_copy) {
      result.origin.bytes = part.shifted(origin.bytes.begin - range.begin);
    }
    return result;
  }
};

/// A scalar value's tainted bits, if it has any.
struct Taint {
  uint64_t bits = 0;
  TaintOrigin origin{};
  /// Whether its tainted bytes are those of the origin at the same places, lowest first.
  bool is_copy = false;

  explicit operator bool() const { return bits != 0; }
};

constexpr uint32_t kNotYetUsed = UINT32_MAX;
constexpr Taint kUnsetRegister{
    ~uint64_t{0}, {.kind = TaintOrigin::Kind::unset_register, .instruction = kNotYetUsed}};

/// Disjoint ranges of tainted bytes.
class TaintMap {
 public:
  /// Replaces whatever lay there.
  void assign(const TaintedBytes& bytes);

  /// Calls `visit(const TaintedBytes&)` for those within `range`, in order.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    for (auto entry = by_end_.upper_bound(range.begin);
         entry != by_end_.end() && entry->second.range.begin < range.end; ++entry) {
      visit(entry->second.slice(range));
    }
  }

 private:
  std::map<int64_t, TaintedBytes> by_end_;
};

}  // namespace npusim
