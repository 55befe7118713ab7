#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program.h"

namespace npusim {

enum class FindingKind : uint8_t {
  memory_overflow,
  out_of_bounds,
  misaligned,
  operand_range,
  race,
  core_overlap,
  deadlock,
  flag_misuse,
  uninitialized,
  unwritten_output,
  numeric_overflow,
  not_a_number,
  buffer_overlap,
  stale_cache,
  integer_overflow,
  state_misuse,
  unsupported,
  limit,
  assertion,
};

enum class Severity : uint8_t { warning, error };

/// One side of a finding.
struct Site {
  std::string file{};
  uint32_t line = 0;
  /// The inlined calls that led to the line, innermost first.
  std::vector<SourceLine> callers{};
  /// The dialect's function that the line calls, if the program says.
  std::string call{};

  /// As messages call it.
  [[nodiscard]] const std::string& name() const { return call.empty() ? mnemonic : call; }
  /// -1 where it does not apply, here and below.
  int core = -1;
  int64_t instruction = -1;
  std::string mnemonic{};
  std::string buffer{};
  /// Byte offsets into the buffer, the end excluded.
  int64_t begin = -1;
  int64_t end = -1;
};

struct Finding {
  FindingKind kind{};
  Severity severity = Severity::error;
  std::string message{};
  /// What to change.
  std::string hint{};
  Site site{};
  std::optional<Site> other{};
  /// How often it occurred; the details are those of the first time.
  int64_t count = 1;
};

/// Makes errors of one kind warnings: all of them, or those in one tensor or buffer.
struct Allowance {
  FindingKind kind{};
  std::string buffer{};

  [[nodiscard]] bool covers(FindingKind found, std::string_view in_buffer) const {
    return found == kind && (buffer.empty() || buffer == in_buffer);
  }
};

/// Such as "out-of-bounds".
std::string_view name_of(FindingKind kind);
std::string_view name_of(Severity severity);
/// Throws InputError with the nearest valid name.
FindingKind parse_finding_kind(std::string_view name);
/// `KIND` or `KIND:TENSOR`. Throws InputError.
Allowance parse_allowance(std::string_view text);
std::string to_string(const Allowance& allowance);

}  // namespace npusim
