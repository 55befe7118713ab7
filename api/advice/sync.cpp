// Barriers and flags that can go, or be narrower. All are taken out at once; the races that follow
// say which are needed, and between which pipes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "api/advice/auto_sync.h"
#include "api/advice/topics.h"
#include "isa/edit/code.h"
#include "isa/literals.h"
#include "traces/text.h"

namespace npusim::api::advice {
namespace {

using Words = std::vector<std::string>;
constexpr size_t kMostOrders = 3;

/// A barrier's line, or the lines of a flag's sets and waits.
struct SyncSite {
  std::vector<SourceLine> lines{};
  std::vector<uint32_t> instructions{};
  int64_t stalled = 0;
  /// What must stand in its place.
  std::set<Order> orders{};
  bool is_needed = false;
};
using SyncSites = std::vector<SyncSite>;

/// The others are a compiler's, or part of a call that does more.
bool is_written_out(const Program& program, const Instruction& instruction) {
  constexpr auto kCalls = std::to_array<std::string_view>(
      {"PipeBarrier", "SetFlag", "WaitFlag", "pipe_barrier", "set_flag", "wait_flag", "__sync",
       "__sync_io", "__sync_move", "__sync_compute", "tpu_poll"});
  const std::string& call = program.strings[instruction.location.call];
  // BANG C may write one as inline assembly.
  return call.empty() ? program.dialect.empty() || program.dialect == "bang"
                      : std::ranges::count(kCalls, call) != 0;
}

class SyncSearch {
 public:
  SyncSearch(const Trials& trials, const char* topic, int rounds, size_t singles)
      : trials_(trials),
        program_(trials.program),
        topic_(topic),
        rounds_(rounds),
        singles_(singles) {}

  /// The user's instructions of these two kinds that ran.
  [[nodiscard]] std::vector<uint32_t> find(std::same_as<Trait> auto... traits) const {
    std::vector<uint32_t> found;
    for (uint32_t at = 0; at < program_.instructions.size() && trials_.is_editable(); ++at) {
      const Instruction& instruction = program_.instructions[at];
      if ((info(instruction.opcode).has(traits) || ...) && trials_.executions[at] > 0 &&
          is_written_out(program_, instruction)) {
        found.push_back(at);
      }
    }
    return found;
  }

  /// Makes one site of these instructions, and of any site that shares a line with them.
  void join(const std::vector<uint32_t>& instructions) {
    SyncSite joined{.instructions = instructions};
    for (const uint32_t at : instructions) {
      const auto other = std::ranges::find_if(sites_, [&](const SyncSite& site) {
        return std::ranges::count(site.lines, trials_.line_of(at)) != 0;
      });
      if (other != sites_.end()) {
        std::ranges::copy(other->instructions, std::back_inserter(joined.instructions));
        sites_.erase(other);
      }
    }
    std::ranges::sort(joined.instructions);
    for (const uint32_t at : joined.instructions) {
      joined.stalled += traces::sum(trials_.timing.instructions[at].stalled);
      if (std::ranges::count(joined.lines, trials_.line_of(at)) == 0) {
        joined.lines.push_back(trials_.line_of(at));
      }
    }
    sites_.push_back(std::move(joined));
  }

  template <class Wanted>
  Found run(const Wanted& is_worth_trying) && {
    std::erase_if(sites_, std::not_fn(is_worth_trying));
    std::ranges::stable_sort(sites_, std::greater{}, &SyncSite::stalled);
    const std::optional<int64_t> cycles = sites_.empty() ? std::nullopt : search();
    if (!cycles) {
      return {};
    }
    Found found;
    const size_t singles = sites_.size() == 1 ? 0 : singles_;
    for (const SyncSite& site : std::span(sites_).first(std::min(singles, sites_.size()))) {
      if (const auto alone = as_written({site}).cycles) {
        found.push_back(advice_for({site}, *alone));
      }
    }
    const double clearly_more = *cycles + Trials::kLeastGain * trials_.base.cycles;
    if (std::ranges::all_of(found,
                            [&](const Advice& each) { return each.cycles > clearly_more; })) {
      found.push_back(advice_for(sites_, *cycles));
    }
    return found;
  }

 private:
  /// Leaves only the sites that change.
  std::optional<int64_t> search() {
    // TIK adds whatever is needed in their place.
    if (trials_.is_tik()) {
      --rounds_;
      if (const Trial trial = as_written(sites_); trial.new_findings.empty()) {
        return trial.cycles;
      }
    } else if (const auto* on = find_parameter(trials_.prepared.lowered.parameters, "auto_sync");
               trials_.is_ascend_c() && on != nullptr && *on == "1") {
      keep_what_would_return();
    }
    for (int round = 0; round < rounds_ && !sites_.empty(); ++round) {
      std::vector<uint32_t> origins;
      const Trial trial = trials_.with_program(edited(sites_, origins));
      if (trial.new_findings.empty()) {
        return trial.cycles && trials_.is_tik() ? as_written(sites_).cycles : trial.cycles;
      }
      const bool has_race =
          std::ranges::count(trial.new_findings, FindingKind::race, &Finding::kind) != 0;
      const SyncSites tried = sites_;
      const auto origin = [&](const Site& site) {
        return origins[std::clamp<int64_t>(site.instruction, 0, std::ssize(origins) - 1)];
      };
      std::vector<std::pair<uint32_t, uint32_t>> pairs;
      for (const Finding& finding : trial.new_findings) {
        if (finding.kind == FindingKind::race || !has_race) {
          pairs.emplace_back(origin(finding.other.value_or(finding.site)), origin(finding.site));
        }
      }
      // The closest first, as what orders them may also order a pair that lies around them.
      std::ranges::stable_sort(pairs, {},
                               [&](auto pair) { return steps(pair.first, pair.second); });
      for (const auto& [earlier, later] : pairs) {
        restore(tried, earlier, later, has_race);
      }
      std::erase_if(sites_, [](const SyncSite& site) { return site.is_needed; });
    }
    return std::nullopt;
  }

  /// Leaves Ascend C's compiler nothing to add, so that the edited program is what it would give.
  void keep_what_would_return() {
    AutoSync compiler(trials_);
    for (SyncSite& site : sites_) {
      for (const uint32_t at : site.instructions) {
        site.orders.merge(compiler.remove(at));
      }
    }
    const PipeId vector_pipe = trials_.chip.vector_unit().pipe;
    std::erase_if(sites_, [&](const SyncSite& site) {
      const uint32_t at = site.instructions[0];
      // A flag may give way to a barrier on V.
      const bool is_flag = !info(program_.instructions[at].opcode).has(Trait::awaits_pipes);
      return site.orders.size() > (word(at, 0) == "all" ? kMostOrders
                                   : is_flag ? site.orders.count({vector_pipe, vector_pipe})
                                             : 0);
    });
  }

  /// Finds the site that most likely ordered two instructions, and has it do so again.
  void restore(const SyncSites& tried, uint32_t earlier, uint32_t later, bool is_race) {
    const Order order{pipe_of(earlier), pipe_of(later)};
    const int64_t often = std::min(trials_.executions[earlier], trials_.executions[later]);
    std::vector<std::tuple<bool, bool, bool, bool, uint32_t, size_t, uint32_t>> ranked;
    for (size_t site = 0; site < tried.size(); ++site) {
      const bool is_back = sites_[site].is_needed || sites_[site].orders.contains(order);
      for (const uint32_t at : tried[site].instructions) {
        ranked.emplace_back(!may_order(at, order) || tried[site].orders.contains(order),
                            steps(at, later) > steps(earlier, later),
                            2 * trials_.executions[at] < often, !is_back, steps(at, later), site,
                            at);
      }
    }
    const auto [is_unfit, is_outside, is_rare, is_new, distance, index, at] =
        std::ranges::min(ranked);
    SyncSite& site = sites_[index];
    // A pipe's first reader may pass the order on to the others. The next round shows if not.
    if (!is_unfit && std::ranges::count(site.orders, order.first, &Order::first) >
                         std::ranges::count(tried[index].orders, order.first, &Order::first)) {
      return;
    }
    site.orders.insert(order);
    const Ordering ordering = trials_.chip.ordering;
    site.is_needed = site.is_needed || !is_race || is_unfit || word(at, 0) != "all" ||
                     ordering == Ordering::regions || site.orders.size() > kMostOrders ||
                     (order.first == kScalarPipe &&
                      (order.second == kScalarPipe || ordering == Ordering::streams));
  }

  /// The instructions that lie between two, by way of the program's end if need be.
  [[nodiscard]] uint32_t steps(uint32_t from, uint32_t to) const {
    const auto size = static_cast<uint32_t>(program_.instructions.size());
    return (to + size - from - 1) % size;
  }

  [[nodiscard]] PipeId pipe_of(uint32_t at) const { return trials_.timing.instructions[at].pipe; }
  [[nodiscard]] const std::string& word(uint32_t at, size_t operand) const {
    return program_.strings[program_.instructions[at].operands[operand].value];
  }

  [[nodiscard]] bool may_order(uint32_t at, Order order) const {
    if (word(at, 0) == "all") {
      return true;
    }
    const Opcode opcode = program_.instructions[at].opcode;
    return trials_.chip.pipe_id(word(at, 0)) == order.first &&
           !info(opcode).has(Trait::sets_flag) &&
           (pipe_of(at) == order.second || pipe_of(at) == kScalarPipe);
  }

  /// Queues take the lowest ids, and the vendor keeps those from 6 on.
  [[nodiscard]] int free_flag(Order order) const {
    int id = std::min(trials_.chip.flags, 6) - 1;
    const auto is_taken = [&](const Instruction& other) {
      const auto names = [&](size_t operand, PipeId pipe) {
        return program_.strings[other.operands[operand].value] == trials_.chip.pipes[pipe].name;
      };
      return info(other.opcode).has(Trait::sets_flag) && names(0, order.first) &&
             names(1, order.second) && other.operands[2] == Operand::immediate(id);
    };
    while (id > 0 && std::ranges::any_of(program_.instructions, is_taken)) {
      --id;
    }
    return id;
  }

  [[nodiscard]] std::vector<Words> code_for(const SyncSite& site) const {
    std::vector<Words> code;
    for (const Order& order : site.orders) {
      const std::string& from = trials_.chip.pipes[order.first].name;
      if (trials_.chip.ordering == Ordering::streams) {
        code.push_back({"drain", from});
      } else if (order.first == order.second) {
        code.push_back({"barrier", from});
      } else {
        for (const char* mnemonic : {"set_flag", "wait_flag"}) {
          code.push_back({mnemonic, from, trials_.chip.pipes[order.second].name,
                          std::to_string(free_flag(order))});
        }
      }
    }
    code.erase(std::unique(code.begin(), code.end()), code.end());
    return code;
  }

  /// `origins` gets the old index of each new instruction.
  Program edited(const SyncSites& sites, std::vector<uint32_t>& origins) const {
    Program program = program_;
    std::map<uint32_t, edit::Code> replacements;
    for (const SyncSite& site : sites) {
      for (const uint32_t at : site.instructions) {
        edit::Code& code = replacements[at];
        for (const Words& words : code_for(site)) {
          code.push_back(
              {.opcode = parse_opcode(words[0]), .location = program_.instructions[at].location});
          for (const std::string& each : std::span(words).subspan(1)) {
            const auto id = parse_integer(each);
            code.back().operands.push_back(id ? Operand::immediate(*id)
                                              : Operand::string(program.intern(each)));
          }
        }
      }
    }
    uint32_t at = 0;
    edit::expand(program.instructions, [&](const Instruction&) -> std::optional<edit::Code> {
      const auto found = replacements.find(at);
      const bool stays = found == replacements.end();
      origins.insert(origins.end(), stays ? 1 : found->second.size(), at++);
      return stays ? std::nullopt : std::optional(found->second);
    });
    return program;
  }

  /// With the change made as the user would make it.
  [[nodiscard]] Trial as_written(const SyncSites& sites) const {
    if (!trials_.is_tik()) {
      std::vector<uint32_t> origins;
      return trials_.with_program(edited(sites, origins));
    }
    std::vector<LineEdit> edits;
    for (const SyncSite& site : sites) {
      for (const SourceLine& line : site.lines) {
        edits.push_back({.kind = LineEdit::Kind::sync, .at = line, .code = code_for(site)});
      }
    }
    return trials_.with_edits(std::move(edits));
  }

  [[nodiscard]] std::string name_of(const SyncSite& site) const {
    const uint32_t at = site.instructions[0];
    const InstructionInfo& row = info(program_.instructions[at].opcode);
    if (program_.dialect == "bang" && program_.instructions[at].location.call == 0) {
      return "the inline sync";
    }
    return row.has(Trait::sets_flag) || row.has(Trait::waits_for_flag)
               ? fmt::format("the flag from {} to {}", word(at, 0), word(at, 1))
               : fmt::format("`{} {}`", row.mnemonic, word(at, 0));
  }

  [[nodiscard]] Advice advice_for(const SyncSites& sites, int64_t cycles) const {
    Advice advice{.topic = topic_, .cycles = cycles};
    // By what goes and what comes.
    std::map<std::pair<std::string, std::string>, std::vector<SourceLine>> changes;
    for (const SyncSite& site : sites) {
      std::vector<std::string> code;
      for (const Words& words : code_for(site)) {
        code.push_back(
            fmt::format("`{} {}`", words[0], fmt::join(std::span(words).subspan(1), ", ")));
      }
      std::ranges::copy(site.lines, std::back_inserter(changes[{name_of(site), listed(code)}]));
      std::ranges::copy(site.lines, std::back_inserter(advice.lines));
    }
    std::vector<std::string> parts;
    for (auto& [change, lines] : changes) {
      std::ranges::sort(lines, {}, [](const SourceLine& at) { return std::tie(at.file, at.line); });
      parts.push_back(change.second.empty()
                          ? fmt::format("remove {} at {}", change.first, places_of(lines))
                          : fmt::format("replace {} at {} by {}", change.first, places_of(lines),
                                        change.second));
    }
    advice.text = traces::capitalised(fmt::format("{}.", fmt::join(parts, "; ")));
    return advice;
  }

  const Trials& trials_;
  const Program& program_;
  const char* topic_;
  int rounds_;
  /// How many sites are also tried alone.
  size_t singles_;
  SyncSites sites_{};
};

}  // namespace

Found barriers(const Trials& trials) {
  SyncSearch search(trials, "barrier", 5, 2);
  for (const uint32_t at : search.find(Trait::awaits_pipes)) {
    search.join({at});
  }
  // The last one hands the results to the host.
  const std::vector<bool> matters = traces::precedes_work(trials.base.view());
  return std::move(search).run([&](const SyncSite& site) {
    return std::ranges::all_of(site.instructions, [&](uint32_t at) { return matters[at]; });
  });
}

Found flags(const Trials& trials) {
  SyncSearch search(trials, "flag", 3, 0);
  const std::vector<Instruction>& code = trials.program.instructions;
  const std::vector<uint32_t> found = search.find(Trait::sets_flag, Trait::waits_for_flag);
  // A set goes with the wait that follows it. The others go together if their pipes agree.
  std::map<std::pair<int64_t, int64_t>, std::vector<uint32_t>> apart;
  for (size_t next = 0; next < found.size(); ++next) {
    const uint32_t at = found[next];
    const uint32_t after = found[std::min(next + 1, found.size() - 1)];
    if (info(code[at].opcode).has(Trait::sets_flag) &&
        info(code[after].opcode).has(Trait::waits_for_flag) &&
        code[at].operands == code[after].operands &&
        trials.executions[at] == trials.executions[after]) {
      search.join({at, after});
      ++next;
    } else {
      apart[{code[at].operands[0].value, code[at].operands[1].value}].push_back(at);
    }
  }
  for (const auto& [pipes, instructions] : apart) {
    search.join(instructions);
  }
  return std::move(search).run([&](const SyncSite& site) { return trials.matter(site.stalled); });
}

}  // namespace npusim::api::advice
