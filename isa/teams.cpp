#include "isa/teams.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "isa/errors.h"
#include "isa/text.h"

namespace npusim {
namespace {

int kind_named(const Chip& chip, const std::string& name) {
  std::vector<std::string> names;
  for (const CoreKind& kind : chip.kinds) {
    if (kind.is_helper) {
      continue;
    }
    if (is_same_word(kind.name, name)) {
      return static_cast<int>(&kind - chip.kinds.data());
    }
    names.push_back(kind.name);
  }
  throw InputError(fmt::format("the chip {} has no such cores: {}", chip.name,
                               unknown_name("kind of core", name, names)));
}

struct PipeUse {
  /// The pipes that every kernel has, and those on which an instruction of this one could run.
  PipeSet used = 0;
  /// Those to which a copy could go if its source is no live buffer.
  PipeSet on_fault = 0;
};

PipeUse pipe_use(const Program& program, const Chip& chip) {
  const MemoryId local = chip.vector_memory;
  PipeSet pipes = 1U << kScalarPipe | 1U << chip.vector_unit().pipe;
  PipeSet on_fault = 0;
  const auto pipe_of = [&](Opcode opcode, MemoryId to, std::optional<MemoryId> from) {
    return 1U << chip.pipe_of(opcode, to, from).value_or(kScalarPipe);
  };
  for (const auto& [from, to] :
       {Route{kGlobalMemory, local}, {local, kGlobalMemory}, {local, local}}) {
    pipes |= pipe_of(Opcode::copy, to, from);
  }
  std::vector<MemoryId> declared{kGlobalMemory};
  for (size_t id = 0; id < chip.memories.size(); ++id) {
    if (std::ranges::any_of(program.buffers, [&](const Buffer& buffer) {
          return is_same_word(buffer.memory, chip.memories[id].name);
        })) {
      declared.push_back(static_cast<MemoryId>(id));
    }
  }
  decltype(Unit::instructions) seen;
  for (const Instruction& instruction : program.instructions) {
    if (seen[static_cast<size_t>(instruction.opcode)]) {
      continue;
    }
    seen.set(static_cast<size_t>(instruction.opcode));
    const std::string_view operands = info(instruction.opcode).operands;
    const bool has_source = operands.size() > 1 && is_memory_operand(operands[1]);
    for (const MemoryId to : declared) {
      (has_source ? on_fault : pipes) |= pipe_of(instruction.opcode, to, std::nullopt);
      for (const MemoryId from : declared) {
        pipes |= pipe_of(instruction.opcode, to, from);
      }
    }
  }
  for (const std::string& word : program.strings) {
    for (size_t id = 0; id < chip.pipes.size(); ++id) {
      pipes |= is_same_word(word, chip.pipes[id].name) ? 1U << id : 0;
    }
  }
  return {pipes, on_fault};
}

}  // namespace

int kind_of_entry(const Program& program, const Chip& chip, const Instruction& entry) {
  return program.at(entry.location,
                    [&] { return kind_named(chip, program.strings[entry.operands[0].value]); });
}

Team::Team(const Program& program, const Chip& chip) : cores(chip.kinds.size()) {
  const Grid& grid = program.grid;
  for (const KindShare& share : grid.kinds) {
    cores[kind_named(chip, share.kind)] = share.cores;
  }
  std::vector<bool> has_entry(cores.size());
  for (const Instruction& instruction : program.instructions) {
    if (!info(instruction.opcode).has(Trait::starts_kind)) {
      continue;
    }
    const int kind = kind_of_entry(program, chip, instruction);
    if (has_entry[kind]) {
      throw InputError(fmt::format("{}: {} cores have an entry already",
                                   program.describe(instruction.location), chip.kinds[kind].name));
    }
    has_entry[kind] = true;
    cores[kind] = grid.kinds.empty() ? 1 : cores[kind];
  }
  is_mixed =
      (grid.kinds.empty() ? std::ranges::count(has_entry, true) : std::ssize(grid.kinds)) > 1;
  if (grid.kinds.empty() && std::ranges::count(has_entry, true) == 0) {
    cores.front() = 1;
  }
  // A team spans the cores that its scarcest kind serves.
  int span = 1;
  for (size_t kind = 0; kind < cores.size(); ++kind) {
    span = std::max(span, cores[kind] > 0 ? chip.kinds[kind].serves : 1);
  }
  most = chip.cores / span;
  for (size_t kind = 0; kind < cores.size(); ++kind) {
    const int room = span / chip.kinds[kind].serves;
    cores[kind] *= grid.kinds.empty() ? room : 1;
    if (cores[kind] > room) {
      throw InputError(fmt::format("a block of this launch on {} has at most {} {} core{}, not {}",
                                   chip.name, room, chip.kinds[kind].name, room == 1 ? "" : "s",
                                   cores[kind]));
    }
    size += cores[kind];
  }
  if (size == 0 || most == 0) {
    throw InputError(size == 0 ? "`.kinds` gives a block no cores"
                               : fmt::format("a block of this launch spans {} cores, but {} has {}",
                                             span, chip.name, chip.cores));
  }
  if ((is_mixed || span > 1) && (grid.group != 0 || chip.cluster_cores != 0)) {
    throw InputError("a launch on several kinds of core cannot have groups or clusters as well");
  }
}

std::vector<CorePlace> place_cores(const Program& program, const Chip& chip, int teams,
                                   int helpers) {
  const Team shape(program, chip);
  const auto [used, on_fault] = pipe_use(program, chip);
  const auto pipe_count = static_cast<int>(std::bit_width(used | on_fault));
  std::vector<CorePlace> places;
  for (int kind = 0; kind < std::ssize(chip.kinds); ++kind) {
    const int each = shape.cores[kind];
    for (int core = 0; core < teams * each; ++core) {
      places.push_back(
          {kind, core / each, core % each, each, chip.kinds[kind].pipes & used, pipe_count});
    }
  }
  for (int cluster = 0; cluster < helpers; ++cluster) {
    places.push_back({.kind = static_cast<int>(chip.helper_kind() - chip.kinds.data()),
                      .team = cluster * chip.cluster_cores,
                      .pipes = used,
                      .pipe_count = pipe_count});
  }
  return places;
}

bool has_other_kinds(const Chip& chip, std::span<const CorePlace> places) {
  return !places.empty() && places.back().kind != 0 && !chip.kinds[places.back().kind].is_helper;
}

std::string name_of_core(const Chip& chip, std::span<const CorePlace> places, int core) {
  return has_other_kinds(chip, places)
             ? fmt::format("{} core {}", chip.kinds[places[core].kind].name, core)
             : fmt::format("core {}", core);
}

}  // namespace npusim
