#include "debug/prompt/debugger.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "debug/explain/explanation.h"
#include "debug/prompt/state_text.h"
#include "debug/prompt/values_text.h"
#include "isa/assembly/assembly.h"
#include "isa/lists.h"
#include "isa/literals.h"
#include "isa/text.h"
#include "traces/text.h"

namespace npusim::debug {
namespace {

/// The first word, and the rest.
std::pair<std::string_view, std::string_view> split_word(std::string_view text) {
  text = trimmed(text, " \t\r\n");
  const size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), trimmed(text.substr(end))};
}

/// What comes before " if ", and after it.
std::pair<std::string_view, std::string_view> split_condition(std::string_view text) {
  const size_t at = text.find(" if ");
  return at == std::string_view::npos
             ? std::pair(text, std::string_view())
             : std::pair(trimmed(text.substr(0, at)), trimmed(text.substr(at + 4)));
}

/// "12 core 3" and "12 core=3" as "12,core=3".
std::string as_point(std::string_view text) {
  std::string point;
  for (std::string_view word; std::tie(word, text) = split_word(text), !word.empty();) {
    const bool is_key = word == "core" || word == "hit" || word == "thread";
    const bool goes_on =
        point.empty() || point.ends_with('=') || point.ends_with(',') || word.starts_with(',');
    point += fmt::format("{}{}{}", goes_on ? "" : ",", word == "thread" ? "core" : word,
                         is_key ? "=" : "");
  }
  return point;
}

}  // namespace

struct Debugger::Command {
  /// Its name, then others.
  std::vector<std::string> names;
  std::string_view operands;
  std::string_view help;
  void (*run)(Debugger& debugger, std::string_view arguments);
  /// Whether an empty line repeats it.
  bool repeats = false;
};

std::span<const Debugger::Command> Debugger::commands() {
  using Kind = Goal::Kind;
  using Text = std::string_view;
  static const std::vector<Command> kCommands{
      {{"break", "b"},
       "[FILE:]LINE [core C] [hit K] [if CONDITION]",
       "stop before that line",
       [](Debugger& d, Text text) { d.add_breakpoint(text, false); }},
      {{"tbreak"},
       "...",
       "the same, once",
       [](Debugger& d, Text text) { d.add_breakpoint(text, true); }},
      {{"watch"},
       "EXPRESSION [if CONDITION]",
       "stop after elements or a variable change",
       [](Debugger& d, Text text) { d.add_watch(text); }},
      {{"delete", "d"},
       "[NUMBER...]",
       "remove breakpoints and watches",
       [](Debugger& d, Text text) { d.remove(text); }},
      {{"continue", "c"},
       "[N]",
       "go on to a breakpoint, a watch, a finding or the end",
       [](Debugger& d, Text text) { d.move(Kind::none, false, text); },
       true},
      {{"step", "s"},
       "[N]",
       "go to this core's next line",
       [](Debugger& d, Text text) { d.move(Kind::line, false, text); },
       true},
      {{"next", "n"},
       "[N]",
       "the same, over calls",
       [](Debugger& d, Text text) { d.move(Kind::outer_line, false, text); },
       true},
      {{"stepi", "si"},
       "[N]",
       "go to its next instruction",
       [](Debugger& d, Text text) { d.move(Kind::instruction, false, text); },
       true},
      {{"finish"}, "", "go on until this call has returned", [](Debugger& d, Text) { d.finish(); }},
      {{"reverse-continue", "rc"},
       "[N]",
       "go back to a breakpoint, a watch or a finding",
       [](Debugger& d, Text text) { d.move(Kind::none, true, text); },
       true},
      {{"reverse-step", "rs"},
       "[N]",
       "go back a line",
       [](Debugger& d, Text text) { d.move(Kind::line, true, text); },
       true},
      {{"reverse-next", "rn"},
       "[N]",
       "the same, over calls",
       [](Debugger& d, Text text) { d.move(Kind::outer_line, true, text); },
       true},
      {{"reverse-stepi", "rsi"},
       "[N]",
       "go back an instruction",
       [](Debugger& d, Text text) { d.move(Kind::instruction, true, text); },
       true},
      {{"run", "r"},
       "",
       "start again, and continue",
       [](Debugger& d, Text) {
         d.session_.restart();
         d.stop().cause == Stop::Cause::breakpoint ? d.arrive() : d.move(Kind::none, false, "");
       }},
      {{"print", "p"},
       "EXPRESSION",
       "show a variable, a tensor, tile[0:8], or a sum of them",
       [](Debugger& d, Text text) {
         d.hooks_.print(
             fmt::format("{} = {}\n", traces::printable(text), values_text(d.evaluate(text))));
       }},
      {{"explain"},
       "ELEMENT|VARIABLE",
       "show where its value came from",
       [](Debugger& d, Text text) { d.show_origin(text); }},
      {{"where", "backtrace", "bt"},
       "",
       "show the line and the calls that led to it",
       [](Debugger& d, Text) {
         d.hooks_.print(StateText(d.session_.tracker(), d.stop()).stack());
       }},
      {{"list", "l"},
       "[LINE]",
       "show the source",
       [](Debugger& d, Text text) {
         const auto line = text.empty()
                               ? std::nullopt
                               : std::optional<uint32_t>(parse_count("a line", text, 1, INT32_MAX));
         d.hooks_.print(StateText(d.session_.tracker(), d.stop()).listing(line));
       }},
      {{"info", "i"},
       "TOPIC",
       "locals, pipes, flags, queues, buffers, registers, cores or breakpoints",
       [](Debugger& d, Text text) { d.show_info(text); }},
      {{"core", "thread"},
       "C",
       "look at another core, and step that one",
       [](Debugger& d, Text text) { d.choose_core(text); }},
      {{"help", "h"}, "", "show this list", [](Debugger& d, Text) { d.show_help(); }},
      {{"quit", "q", "exit"}, "", "leave", [](Debugger& d, Text) { d.has_quit_ = true; }},
  };
  return kCommands;
}

namespace {

Replay& with_instructions(Replay& replay) {
  if (replay.program.instructions.empty()) {
    throw InputError("the kernel has no instructions to debug");
  }
  return replay;
}

}  // namespace

Debugger::Debugger(Replay& replay, Hooks hooks)
    : replay_(with_instructions(replay)),
      hooks_(std::move(hooks)),
      session_(replay, hooks_.print) {}

void Debugger::execute(std::string_view line) {
  const std::string whole = split_word(line).first.empty() ? repeated_ : std::string(line);
  const auto [word, arguments] = split_word(whole);
  if (word.empty() || word.starts_with('#')) {
    return;
  }
  repeated_.clear();
  const auto is_named = [&, name = word](const Command& each) {
    return std::ranges::count(each.names, name) != 0;
  };
  const auto starts = [&, name = word](const Command& each) {
    return each.names[0].starts_with(name);
  };
  auto command = std::ranges::find_if(commands(), is_named);
  if (command == commands().end() && std::ranges::count_if(commands(), starts) == 1) {
    command = std::ranges::find_if(commands(), starts);
  }
  if (command == commands().end()) {
    throw InputError(
        unknown_name("command", traces::printable(word),
                     names_in(commands(), [](const Command& each) { return each.names[0]; })) +
        "\n  `help` lists the commands");
  }
  const std::string_view operands = command->operands;
  const bool may_have_none =
      operands.empty() || (operands.starts_with('[') && operands.ends_with("]") &&
                           operands.find(' ') == std::string_view::npos);
  if (arguments.empty() ? !may_have_none : operands.empty() && command->names[0] != "help") {
    throw InputError(fmt::format("usage: {} {}", command->names[0], operands));
  }
  repeated_ = command->repeats ? whole : "";
  command->run(*this, arguments);
}

Values Debugger::evaluate(std::string_view expression) {
  return debug::evaluate(StateText(session_.tracker(), stop()).scope(), expression);
}

SourceLine Debugger::place() {
  return replay_.program.stack(StateText(session_.tracker(), stop()).location())[0];
}

int Debugger::checked_core(int64_t core) const {
  // A graph's later launches may have more.
  const int64_t count =
      replay_.program.launches.empty() ? std::ssize(session_.tracker().cores()) : INT32_MAX;
  if (core >= count) {
    throw InputError(fmt::format("there is no core {}; the nearest is core {}", core, count - 1));
  }
  return static_cast<int>(core);
}

void Debugger::add(Breakpoint breakpoint, std::string_view noun) {
  if (!breakpoint.condition.empty()) {
    check_expression(replay_, breakpoint.condition);
  }
  hooks_.print(traces::printable(fmt::format("{} {}: {}{}{}", noun, ++last_number_, breakpoint.text,
                                             breakpoint.condition.empty() ? "" : " if ",
                                             breakpoint.condition)) +
               '\n');
  session_.breakpoints[last_number_] = std::move(breakpoint);
}

void Debugger::add_breakpoint(std::string_view arguments, bool is_temporary) {
  const auto [where, condition] = split_condition(arguments);
  const Point point = parse_point(as_point(where));
  add({.text = std::string(where),
       .line = replay_.statements.find(point.file, point.line),
       .core = point.core ? std::optional(checked_core(*point.core)) : std::nullopt,
       .hit = point.hit,
       .condition = std::string(condition),
       .is_temporary = is_temporary},
      "breakpoint");
}

void Debugger::add_watch(std::string_view arguments) {
  const auto [what, condition] = split_condition(arguments);
  Breakpoint watch{
      .text = std::string(what), .core = stop().core, .condition = std::string(condition)};
  watch.selection = debug::evaluate(StateText(session_.tracker(), stop()).scope(), what).selection;
  add(std::move(watch), "watch");
}

void Debugger::remove(std::string_view arguments) {
  std::map<int, Breakpoint>& breakpoints = session_.breakpoints;
  if (arguments.empty()) {
    breakpoints.clear();
  }
  for (std::string_view word; std::tie(word, arguments) = split_word(arguments), !word.empty();) {
    if (breakpoints.erase(static_cast<int>(parse_count("a number", word, 1, INT32_MAX))) == 0) {
      throw InputError(unknown_name(
          "breakpoint", word,
          names_in(breakpoints, [](const auto& entry) { return std::to_string(entry.first); })));
    }
  }
}

void Debugger::move(Goal::Kind kind, bool is_backward, std::string_view count) {
  Stop& now = session_.stop();
  if (now.cause == Stop::Cause::end && !is_backward) {
    throw InputError("the run is over; `reverse-step` goes back, and `run` starts again");
  }
  for (int64_t left = count.empty() ? 1 : parse_count("the count", count, 1, INT64_MAX); left > 0;
       --left) {
    const size_t levels = replay_.statements.path(now.instruction).size();
    // The line of a call and the first line in it start with the same instruction.
    if (kind == Goal::Kind::line && !is_backward && now.levels < levels) {
      ++now.levels;
      now.cause = Stop::Cause::step;
      continue;
    }
    const Goal goal{kind, now.core, {now.depth, std::min(now.levels, levels)}};
    is_backward ? session_.go_back(goal) : session_.go_on(goal);
    if (now.cause != (kind == Goal::Kind::none ? Stop::Cause::breakpoint : Stop::Cause::step)) {
      break;
    }
  }
  arrive();
  if (kind == Goal::Kind::instruction) {
    hooks_.print(fmt::format("      > {}\n", print_instruction(replay_.program, now.instruction)));
  }
}

void Debugger::finish() {
  const Stop& now = stop();
  const size_t levels = std::min(now.levels, replay_.statements.path(now.instruction).size());
  if ((levels == 1 && now.depth == 0) || now.cause == Stop::Cause::end) {
    throw InputError("there is no call to finish");
  }
  session_.go_on(
      {Goal::Kind::outer_line, now.core,
       levels > 1 ? std::pair(now.depth, levels - 1) : std::pair(now.depth - 1, SIZE_MAX)});
  arrive();
}

void Debugger::arrive() {
  show_stop();
  const auto met = session_.breakpoints.find(stop().number);
  if (met != session_.breakpoints.end() && met->second.is_temporary) {
    session_.breakpoints.erase(met);
  }
}

void Debugger::show_stop() {
  using Cause = Stop::Cause;
  const Stop& now = stop();
  hooks_.print(hooks_.describe_findings(now.findings));
  has_met_error_ =
      has_met_error_ || std::ranges::count(now.findings, Severity::error, &Finding::severity) != 0;
  const bool is_whole =
      now.cause == Cause::end &&
      std::ranges::none_of(session_.tracker().cores(), [](const CoreState& state) {
        return state.core != nullptr && state.core->status() != Core::Status::finished;
      });
  const std::string lead =
      now.cause == Cause::breakpoint  ? fmt::format("breakpoint {}: ", now.number)
      : now.cause == Cause::watch     ? fmt::format("watch {}: {}\nafter ", now.number, now.change)
      : now.cause == Cause::finding   ? "after "
      : now.cause == Cause::interrupt ? "interrupted: "
      : now.cause == Cause::end       ? "the run cannot go on from "
                                      : "";
  hooks_.print(is_whole ? "the run has ended\n"
                        : lead + StateText(session_.tracker(), now).position());
  if (is_whole) {
    hooks_.on_end();
  }
}

void Debugger::choose_core(std::string_view arguments) {
  const auto& cores = session_.tracker().cores();
  const auto number =
      static_cast<size_t>(checked_core(parse_count("a core", arguments, 0, INT32_MAX)));
  if (number >= cores.size() || cores[number].core == nullptr) {
    throw InputError(fmt::format("this launch has no core {}; see `info cores`", number));
  }
  const Core& core = *cores[number].core;
  const Tracker& tracker = session_.tracker();
  Stop& now = session_.stop();
  if (now.core != static_cast<int>(number)) {
    now.core = static_cast<int>(number);
    now.instruction = tracker.whole_instruction(
        std::min<size_t>(core.scalar().pc(), tracker.own_program().instructions.size() - 1));
    now.levels = SIZE_MAX;
    now.depth = core.scalar().returns().size();
  }
  hooks_.print(core.is_in_block()
                   ? StateText(tracker, now).position()
                   : fmt::format("core {} {}\n", number,
                                 core.status() == Core::Status::finished
                                     ? "has finished"
                                     : "has not started; `step` runs up to its first line"));
}

void Debugger::show_info(std::string_view topic) {
  const StateText state(session_.tracker(), stop());
  const auto breakpoints = [&] {
    std::string text;
    for (const auto& [number, each] : session_.breakpoints) {
      text += traces::printable(fmt::format("{} {} {}{}{}", number, each.line ? "break" : "watch",
                                            each.text, each.condition.empty() ? "" : " if ",
                                            each.condition)) +
              '\n';
    }
    return text.empty() ? "no breakpoints\n" : text;
  };
  const std::vector<std::pair<std::string, std::function<std::string()>>> topics{
      {"breakpoints", breakpoints},
      {"locals", [&] { return state.variables(); }},
      {"pipes", [&] { return state.pipes(); }},
      {"flags", [&] { return state.flags(); }},
      {"queues", [&] { return state.queues(); }},
      {"buffers", [&] { return state.buffers(); }},
      {"registers", [&] { return state.registers(); }},
      {"cores", [&] { return state.cores(); }},
      {"threads", [&] { return state.cores(); }}};
  const auto found =
      std::ranges::find_if(topics, [&](const auto& each) { return each.first.starts_with(topic); });
  if (found == topics.end()) {
    throw InputError(unknown_name("topic", topic,
                                  names_in(topics, [](const auto& each) { return each.first; })));
  }
  hooks_.print(found->second());
}

void Debugger::show_origin(std::string_view expression) {
  const Scope scope = StateText(session_.tracker(), stop()).scope();
  const Evaluated value = debug::evaluate(scope, expression);
  if (!value.selection && value.variable == nullptr) {
    throw InputError("explain takes a variable or one element, such as tile[3]");
  }
  const Time now = scope.tracker.time(scope.state);
  const Subject subject =
      value.selection
          ? subject_of(std::string(expression), value.selection->array,
                       only_index(*value.selection, expression.substr(0, expression.find('['))),
                       value, stop().cause == Stop::Cause::end ? std::nullopt : std::optional(now))
          : subject_of(std::string(expression), replay_.program, *value.variable, now);
  Replay twin = replay_.twin();
  twin.launch().poll = poll_;
  hooks_.print(describe(explain(twin, subject, false), replay_.program));
}

void Debugger::show_help() {
  traces::Table table{"<command", "<"};
  for (const Command& command : commands()) {
    table.add_row({fmt::format("{} {}", fmt::join(command.names, ", "), command.operands),
                   std::string(command.help)});
  }
  hooks_.print(table.text());
}

}  // namespace npusim::debug
