#include "debug/prompt/state_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "debug/prompt/values_text.h"
#include "isa/assembly/assembly.h"
#include "isa/literals.h"
#include "isa/text.h"
#include "traces/text.h"

namespace npusim::debug {

StateText::StateText(const Tracker& tracker, const Stop& stop)
    : tracker_(tracker), stop_(stop), state_(tracker.cores()[stop.core]) {}

const Location& StateText::location() const {
  const Statements::Path& path = tracker_.statements.path(stop_.instruction);
  return tracker_.statements[path[std::min(stop_.levels, path.size()) - 1]].location;
}

std::string StateText::source_line(const Location& location, uint32_t line) {
  const std::vector<std::string>& lines = text_.lines(location.file);
  return line >= 1 && line <= lines.size()
             ? fmt::format("{:5} | {}\n", line, traces::printable(lines[line - 1]))
             : "";
}

std::string StateText::describe(uint32_t own) const {
  return traces::printable(state_.core->context().reporter.describe(own));
}

std::string StateText::position() {
  const Location& here = location();
  const std::string line = source_line(here, here.line);
  const std::string& layer = program_.strings[here.scope];
  return traces::printable(fmt::format("core {}, {}{}, hit {}", state_.number,
                                       program_.describe(here), layer.empty() ? "" : " in " + layer,
                                       state_.visits.hits(scope().line))) +
         '\n' +
         (line.empty() ? fmt::format("      | {}\n", print_instruction(program_, stop_.instruction))
                       : line);
}

std::string StateText::stack() {
  const Statements& statements = tracker_.statements;
  std::string text;
  int number = 0;
  const auto add_frames = [&](uint32_t instruction, size_t levels) {
    for (const uint32_t each :
         statements.path(instruction) | std::views::take(levels) | std::views::reverse) {
      const Location& frame = statements[each].location;
      const std::string line = source_line(frame, frame.line);
      text += traces::printable(fmt::format("#{} {}  {}", number++, program_.describe(frame),
                                            trimmed(line.substr(line.find('|') + 1), " \n"))) +
              '\n';
    }
  };
  add_frames(stop_.instruction, std::min<size_t>(stop_.levels, INT32_MAX));
  for (const uint32_t after : state_.core->scalar().returns() | std::views::reverse) {
    add_frames(tracker_.whole_instruction(after - 1), INT32_MAX);
  }
  return text + fmt::format("on core {}, in block {}\n", state_.number, state_.core->block());
}

std::string StateText::listing(std::optional<uint32_t> line) {
  constexpr uint32_t kAround = 5;
  const Location& here = location();
  const auto last = static_cast<uint32_t>(text_.lines(here.file).size());
  const uint32_t middle = std::min(line.value_or(here.line), last);
  std::string text;
  for (uint32_t each = middle - std::min(middle, kAround); each <= middle + kAround; ++each) {
    const std::string row = source_line(here, each);
    text += each == here.line && !row.empty() ? '>' + row.substr(1) : row;
  }
  return text.empty() ? "the source is not at hand\n" : text;
}

std::string StateText::variables() const {
  const Scope names = scope();
  std::string text;
  for (const Variable* variable : names.variables()) {
    const std::string name(short_name(name_of(program_, *variable)));
    std::string value = "not in memory";
    if (variable->shape.empty()) {
      value = values_text(read(program_, *variable));
    } else if (const uint64_t own = tag_of(variable->bits) - 1; own < state_.used_at.size()) {
      const int64_t offset = offset_of(variable->bits);
      const bool has_length = std::ranges::min(variable->shape) > 0;
      value = fmt::format(
          "{}{} in {}{}", name_of(program_.instructions[variable->instruction].type),
          has_length ? ' ' + format_shape({variable->shape.begin(), variable->shape.end()}) : "",
          program_.buffers[tracker_.whole_buffer(own)].name,
          offset == 0 ? "" : fmt::format(", from byte {}", offset));
    }
    text += name.ends_with(".idle") || name.ends_with(".queued")
                ? ""
                : traces::printable(fmt::format("{} = {}", name, value)) + '\n';
  }
  return text.empty() ? "no variables here; see `info buffers` and `info registers`\n" : text;
}

std::string StateText::registers() const {
  const Program& own = tracker_.own_program();
  traces::Table table{"<register", "<value"};
  for (Register reg = 0; reg < own.register_count; ++reg) {
    const auto named = own.register_names.find(reg);
    const std::string name =
        named != own.register_names.end() ? '%' + named->second : fmt::format("r{}", reg);
    const Evaluated value = evaluate(scope(), name);
    const uint64_t bits = value.tensor.bits_at(0);
    table.add_row(
        {name, tag_of(bits) - 1 < own.buffers.size()
                   ? fmt::format("@{}{:+}", own.buffers[tag_of(bits) - 1].name, offset_of(bits))
                   : values_text(value)});
  }
  return table.text();
}

std::string StateText::cores() const {
  constexpr std::array kStates{"ready", "ready", "at a barrier", "waits for another core",
                               "finished"};
  traces::Table table{"", "core", "<kind", "block", "<state", "<at"};
  for (const CoreState& each : tracker_.cores()) {
    if (const Core* core = each.core) {
      const bool has_begun = core->is_in_block() || core->scalar().executed() > 0;
      table.add_row({each.number == state_.number ? "*" : "", std::to_string(each.number),
                     chip_.kinds.size() > 1 ? chip_.kinds[core->place().kind].name : "",
                     std::to_string(core->block()),
                     has_begun ? kStates[static_cast<size_t>(core->status())] : "not started",
                     core->is_in_block() ? describe(core->scalar().pc()) : ""});
    }
  }
  return table.text();
}

std::string StateText::pipes() const {
  const Core& core = *state_.core;
  const Clocks& clocks = state_.core->context().clocks;
  traces::Table table{"<pipe", "<state"};
  for (PipeId pipe = 1; pipe < static_cast<PipeId>(clocks.pipes()); ++pipe) {
    if (!core.place().uses(pipe)) {
      continue;
    }
    const std::vector<uint32_t> waiting = core.pipes().waiting(pipe);
    std::vector<std::string> unaware;
    for (PipeId other = 0; other < static_cast<PipeId>(clocks.pipes()); ++other) {
      if (other != pipe && core.place().uses(other) &&
          clocks.known(other)[pipe] < clocks.now(pipe)) {
        unaware.push_back(chip_.pipes[other].name);
      }
    }
    table.add_row({chip_.pipes[pipe].name,
                   !waiting.empty()
                       ? fmt::format("blocked by {}, with {} behind it", describe(waiting[0]),
                                     traces::counted(std::ssize(waiting) - 1, "instruction"))
                   : unaware.empty() ? "idle"
                                     : fmt::format("may still be working, for all that {} can tell",
                                                   fmt::join(unaware, ", "))});
  }
  return table.text();
}

std::string StateText::flags() const {
  const auto pipes = static_cast<PipeId>(state_.core->context().clocks.pipes());
  std::string text;
  for (PipeId from = 0; from < pipes; ++from) {
    for (PipeId to = 0; to < pipes; ++to) {
      const auto flags = from == to ? std::span<const Flag>() : state_.core->sync().flags(from, to);
      for (size_t id = 0; id < flags.size(); ++id) {
        if (const Flag& flag = flags[id]; flag.balance != 0) {
          text += fmt::format(
              "{} -> {}, id {}: {}\n", chip_.pipes[from].name, chip_.pipes[to].name, id,
              flag.balance > 0 ? "set by " + describe(flag.last_set) : "awaited, and not yet set");
        }
      }
    }
  }
  return text.empty() ? "no flag is set or awaited\n" : text;
}

std::string StateText::queues() const {
  const Scope names = scope();
  // The buffers of each queue, in order.
  std::map<std::string, std::vector<BufferId>> queues;
  for (BufferId own = 0; own < state_.used_at.size(); ++own) {
    const std::string& name = tracker_.own_program().buffers[own].name;
    if (state_.used_at[own] >= 0) {
      queues[name.substr(0, name.find('['))].push_back(own);
    }
  }
  traces::Table table{"<queue", "buffers", "free", "queued", "held", "<last used"};
  bool has_any = false;
  for (const auto& [name, buffers] : queues) {
    const std::string_view own = std::string_view(name).substr(name.rfind('.') + 1);
    const Variable* idle = names.variable(fmt::format("{}.idle", own));
    const Variable* queued = names.variable(fmt::format("{}.queued", own));
    if (idle == nullptr || queued == nullptr) {
      continue;
    }
    has_any = true;
    const int64_t free = std::popcount(idle->bits);
    const BufferId last =
        std::ranges::max(buffers, {}, [&](BufferId id) { return state_.used_at[id]; });
    table.add_row({name, std::to_string(buffers.size()), std::to_string(free),
                   std::to_string(queued->bits),
                   std::to_string(std::ssize(buffers) - free - static_cast<int64_t>(queued->bits)),
                   tracker_.own_program().buffers[last].name});
  }
  return has_any ? table.text() : "no queue has buffers; see `info buffers`\n";
}

std::string StateText::buffers() const {
  traces::Table table{"<buffer", "<memory", "address", "bytes"};
  for (BufferId own = 0; own < state_.used_at.size(); ++own) {
    const LiveBuffer& buffer = state_.core->context().buffers[own];
    if (buffer.live && (buffer.memory == kGlobalMemory || state_.core->is_in_block())) {
      table.add_row({program_.buffers[tracker_.whole_buffer(own)].name,
                     chip_.memories[buffer.memory].name,
                     buffer.memory == kGlobalMemory ? "" : std::to_string(buffer.address),
                     std::to_string(buffer.size)});
    }
  }
  return table.text();
}

}  // namespace npusim::debug
