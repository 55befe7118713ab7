#include "sim/reporter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "isa/lists.h"

namespace npusim {

void Reporter::at(const Location& declaration) {
  instruction_ = kAtDeclaration;
  declaration_ = declaration;
  ++occasion_;
}

Finding* Reporter::report(FindingKind kind, Severity severity, int64_t variant) {
  ++reports_;
  auto& [finding, occasion] = seen_[{kind, severity, instruction_, variant}];
  const bool is_new_occasion = std::exchange(occasion, occasion_) != occasion_;
  if (finding != nullptr) {
    last_ = finding;
    finding->count += is_new_occasion ? 1 : 0;
    return nullptr;
  }
  last_ = finding = &findings_.emplace_back(Finding{.kind = kind, .severity = severity});
  finding->site = instruction_ == kAtDeclaration ? site(declaration_) : site(instruction_);
  return finding;
}

Finding* Reporter::report_at(uint32_t instruction, FindingKind kind, Severity severity,
                             int64_t variant) {
  const uint32_t current = std::exchange(instruction_, instruction);
  Finding* finding = report(kind, severity, variant);
  instruction_ = current;
  return finding;
}

void Reporter::stop() {
  fatal_ = last_;
  throw RunStopped{};
}

void Reporter::stop(FindingKind kind, std::string message, std::string hint) {
  Finding* finding = report(kind, Severity::error, INT64_MIN);
  finding->message = std::move(message);
  finding->hint = std::move(hint);
  stop();
}

void Reporter::require_support(Opcode opcode, DType type) {
  const Support support = chip_.support(opcode, type);
  if (support == Support::extension) {
    extensions_.emplace(instruction_, opcode, type);
  }
  if (support != Support::missing) {
    return;
  }
  const auto types =
      types_where([&](DType each) { return chip_.support(opcode, each) != Support::missing; });
  const std::string_view mnemonic = info(opcode).mnemonic;
  if (types.empty()) {
    const std::string call = call_name();
    stop(FindingKind::unsupported,
         fmt::format("the chip {} lacks {}{}", chip_.name, mnemonic,
                     call == mnemonic ? "" : ", which " + call + " needs"),
         "use other instructions, or a chip that has it");
  }
  stop(FindingKind::unsupported,
       fmt::format("the chip {} lacks {} for {}", chip_.name, mnemonic, name_of(type)),
       fmt::format("convert to a type that it takes: {}", fmt::join(types, ", ")));
}

Site Reporter::site(const Location& location) const {
  const std::vector<SourceLine> stack = program_.stack(location);
  return {.file = location.file == 0 ? program_.name : stack[0].file,
          .line = location.line,
          .callers = {stack.begin() + 1, stack.end()},
          .call = program_.strings[location.call],
          .core = core_};
}

Site Reporter::site(uint32_t instruction, int core) const {
  if (program_.instructions.empty()) {
    return site(Location{});
  }
  // The end of the program counts as its last instruction.
  const size_t index = std::min<size_t>(instruction, program_.instructions.size() - 1);
  Site result = site(program_.instructions[index].location);
  result.core = core;
  result.instruction = static_cast<int64_t>(index);
  result.mnemonic = info(program_.instructions[index].opcode).mnemonic;
  return result;
}

std::string Reporter::describe(uint32_t instruction) const {
  const Site where = site(instruction);
  return fmt::format("{} at {}:{}", where.name(), where.file, where.line);
}

void Reporter::name_bytes(Site& site, BufferId buffer, Range offsets) const {
  site.buffer = name(buffer);
  site.begin = offsets.begin;
  site.end = offsets.end;
}

void Reporter::word_overflow(Finding& finding, DType type, const std::string& where) const {
  finding.message = fmt::format("{} overflows {}{}", finding.site.name(), name_of(type), where);
  if (type == DType::f16) {
    finding.message +=
        chip_.saturates_float16 ? "; this chip saturates at 65504" : "; the largest value is 65504";
  }
  finding.hint = "scale the operands down, or compute in a wider type";
}

}  // namespace npusim
