#include "sim/check/undefined_findings.h"

#include <fmt/format.h>

#include <string>

namespace npusim {
namespace {

/// Such as "b[40:64]".
std::string describe_bytes(const Chip& chip, const Buffer& buffer, Range bytes) {
  std::string lane;
  if (!buffer.is_tensor() && bytes.begin >= 0) {
    const Memory& memory = chip.memories[chip.memory_id(buffer.memory)];
    const int64_t index = bytes.begin / memory.bytes;
    if (memory.lanes > 1 && index == (bytes.end - 1) / memory.bytes) {
      bytes = bytes.shifted(-index * memory.bytes);
      lane = fmt::format(" in lane {}", index);
    }
  }
  const int64_t size = size_of(buffer.type);
  return size == 1
             ? fmt::format("bytes {} to {} of '{}'{}", bytes.begin, bytes.end, buffer.name, lane)
             : fmt::format("{}[{}:{}]{}", buffer.name, bytes.begin / size,
                           (bytes.end + size - 1) / size, lane);
}

}  // namespace

std::string name_origin(const Reporter& reporter, const TaintOrigin& origin) {
  return origin.kind == TaintOrigin::Kind::unset_register
             ? "a scalar that was never set"
             : "'" + reporter.name(origin.buffer) + "'";
}

void add_first_use(Finding& finding, const Reporter& reporter, const TaintOrigin& origin) {
  if (origin.kind == TaintOrigin::Kind::unset_register) {
    finding.hint = "set it before it is read";
    if (origin.instruction != kNotYetUsed) {
      finding.message += fmt::format("; {} first used it", reporter.describe(origin.instruction));
      finding.other = reporter.site(origin.instruction);
    }
    return;
  }
  const Buffer& buffer = reporter.program().buffers[origin.buffer];
  finding.message += fmt::format(
      "; nothing had written {}{} when {} read it", origin.is_sparse ? "parts of " : "",
      describe_bytes(reporter.chip(), buffer, origin.bytes), reporter.describe(origin.instruction));
  finding.hint = buffer.role == Buffer::Role::input ? "use no more of an input than its data"
                 : buffer.is_tensor()
                     ? fmt::format("clear '{}' first, or write it before it is read", buffer.name)
                     : "write it before it is read, or leave those elements out";
  finding.other = reporter.site(origin.instruction);
  reporter.name_bytes(*finding.other, origin.buffer, origin.bytes);
}

void report_out_of_range(Reporter& reporter, const TaintOrigin& origin, std::string_view decided,
                         const Site& use) {
  if (Finding* finding = reporter.report_at(origin.instruction, FindingKind::operand_range,
                                            Severity::error, use.instruction)) {
    finding->message =
        fmt::format("{} takes 0 to {} on this chip, but gets {}; that decides {}",
                    finding->site.name(), origin.operands[1], origin.operands[0], decided);
    finding->hint = "scale the operand into that range, and restore its sign and scale afterwards";
    finding->site.buffer = use.buffer;
    finding->site.begin = use.begin;
    finding->site.end = use.end;
    finding->other = use;
  }
}

void report_undefined(Reporter& reporter, const TaintOrigin& origin, std::string_view role) {
  if (Finding* finding = reporter.report(FindingKind::uninitialized)) {
    finding->message = fmt::format("undefined data decides {}; it began in {}", role,
                                   name_origin(reporter, origin));
    add_first_use(*finding, reporter, origin);
    finding->site.buffer = finding->other ? finding->other->buffer : "";
  }
}

}  // namespace npusim
