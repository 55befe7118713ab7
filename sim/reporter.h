#pragma once

#include <list>
#include <map>
#include <set>
#include <tuple>

#include "isa/chip.h"
#include "isa/program.h"
#include "sim/finding.h"
#include "sim/memory/span.h"

namespace npusim {

/// Thrown after a finding past which results would mean nothing.
struct RunStopped {};

/// The instructions that ran though the real chip lacks them, by their indices.
using Extensions = std::set<std::tuple<uint32_t, Opcode, DType>>;

/// Collects the findings of one core, or of the run as a whole, and folds repeats into a count.
class Reporter {
 public:
  Reporter(const Program& program, const Chip& chip, int core)
      : program_(program), chip_(chip), core_(core) {}

  /// Sets where later findings are: at an instruction, or at a declaration.
  void at(uint32_t instruction) {
    instruction_ = instruction;
    ++occasion_;
  }
  void at(const Location& declaration);
  [[nodiscard]] uint32_t instruction() const { return instruction_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Chip& chip() const { return chip_; }

  /// A new finding for the caller to word, or null if this only repeats one. `variant` tells
  /// findings of one kind at one instruction apart.
  Finding* report(FindingKind kind, Severity severity = Severity::error, int64_t variant = 0);
  /// The same at another instruction than the current one.
  Finding* report_at(uint32_t instruction, FindingKind kind, Severity severity,
                     int64_t variant = 0);
  /// Stops the run at the finding last reported.
  [[noreturn]] void stop();
  [[noreturn]] void stop(FindingKind kind, std::string message, std::string hint);
  /// Stops the run if the chip lacks the instruction, and notes it if it is an extension.
  void require_support(Opcode opcode, DType type);

  [[nodiscard]] Site site(uint32_t instruction, int core) const;
  [[nodiscard]] Site site(uint32_t instruction) const { return site(instruction, core_); }
  /// The current instruction, as the user's source calls it.
  [[nodiscard]] std::string call_name() const { return site(instruction_).name(); }
  /// "vadd at kernel.s:12".
  [[nodiscard]] std::string describe(uint32_t instruction) const;
  [[nodiscard]] const std::string& name(BufferId buffer) const {
    return program_.buffers[buffer].name;
  }
  void name_bytes(Site& site, BufferId buffer, Range offsets) const;
  /// Words a numeric-overflow finding.
  void word_overflow(Finding& finding, DType type, const std::string& where) const;

  /// Counts every report, repeats too.
  [[nodiscard]] int64_t reports() const { return reports_; }
  [[nodiscard]] const std::list<Finding>& findings() const { return findings_; }
  /// The finding that stopped the run, or null.
  [[nodiscard]] const Finding* fatal() const { return fatal_; }
  [[nodiscard]] const Extensions& extensions() const { return extensions_; }

 private:
  static constexpr uint32_t kAtDeclaration = UINT32_MAX;

  [[nodiscard]] Site site(const Location& location) const;

  const Program& program_;
  const Chip& chip_;
  int core_;
  uint32_t instruction_ = kAtDeclaration;
  Location declaration_{};
  int64_t reports_ = 0;
  std::list<Finding> findings_;
  /// Each finding with its last occasion, since several operands may report it on one.
  std::map<std::tuple<FindingKind, Severity, uint32_t, int64_t>, std::pair<Finding*, uint64_t>>
      seen_;
  uint64_t occasion_ = 0;
  Finding* last_ = nullptr;
  Finding* fatal_ = nullptr;
  Extensions extensions_;
};

}  // namespace npusim
