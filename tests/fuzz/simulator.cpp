// Any program that assembles ends in findings or an InputError, and touches only its own memory.
// The fast paths give what the careful ones do, and compiled loops just what interpreted ones do.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include "isa/assembly/assembly.h"
#include "isa/validate.h"
#include "sim/observer.h"
#include "sim/simulate.h"

namespace {

using namespace npusim;

constexpr int64_t kInstructionLimit = 2000;
constexpr int64_t kCompileAfter = 100;
constexpr int64_t kMostBoundElements = 4096;
constexpr int kMostFuzzedBlocks = 4;
constexpr Register kMostFuzzedRegisters = 4096;

const Chip& chip_of(const Program& program) {
  static const auto chips = [] {
    std::map<std::string, Chip> loaded;
    for (const std::string& name : builtin_chip_names()) {
      loaded.emplace(name, load_chip(name));
    }
    return loaded;
  }();
  return chips.at(chips.contains(program.chip) ? program.chip : "ascend310");
}

struct Outcome {
  Simulation simulation;
  std::vector<std::vector<std::byte>> tensors;
};

/// Has the cores run in a fixed order, and every access checked.
struct Careful : Observer {
  int64_t unseen_until(const Core& /*core*/) override { return 0; }
  [[nodiscard]] bool reads_findings() const override { return true; }
};

enum class Way : uint8_t { careful, interpreted, compiled };

Outcome run(const Program& program, Way way) {
  Launch launch{.threads = 1,
                .instruction_limit = kInstructionLimit,
                .compile_after = way == Way::compiled ? kCompileAfter : INT64_MAX};
  launch.print = [](int, std::string_view) {};
  Careful careful;
  launch.observer = way == Way::careful ? &careful : nullptr;
  // Allocations of the exact size let the sanitizer see an overrun of one byte.
  std::vector<std::vector<std::byte>> memories(program.buffers.size());
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.is_tensor() && !(buffer.role == Buffer::Role::workspace && buffer.shape)) {
      const int64_t elements = element_count(buffer.shape.value_or(Shape{kMostBoundElements}));
      memories[id].resize(std::min(elements, kMostBoundElements) * size_of(buffer.type),
                          std::byte{1});
      launch.bindings.push_back({id, memories[id], buffer.role == Buffer::Role::inout});
    }
  }
  for (const Argument& argument : program.arguments) {
    launch.arguments.push_back(argument.fallback.value_or(kMostBoundElements));
  }
  return {simulate(program, chip_of(program), launch), std::move(memories)};
}

bool agree(const Outcome& fast, const Outcome& careful) {
  const auto kinds = [](const Outcome& outcome) {
    std::set<FindingKind> found;
    for (const Finding& finding : outcome.simulation.findings) {
      found.insert(finding.kind);
    }
    return found;
  };
  // The fast path notices the instruction limit only at a branch.
  if (kinds(careful).contains(FindingKind::limit)) {
    return true;
  }
  return kinds(fast) == kinds(careful) &&
         (careful.simulation.has_errors() ||
          (fast.tensors == careful.tensors &&
           fast.simulation.executions == careful.simulation.executions));
}

bool are_same(const Outcome& compiled, const Outcome& interpreted) {
  const auto told = [](const Finding& finding) { return std::tie(finding.message, finding.count); };
  const Simulation& one = compiled.simulation;
  const Simulation& other = interpreted.simulation;
  return std::ranges::equal(one.findings, other.findings, {}, told, told) &&
         one.timing.cycles == other.timing.cycles && one.executions == other.executions &&
         (one.has_errors() || compiled.tensors == interpreted.tensors);
}

/// Byte mutations seldom leave text that assembles, so most changes are made to the program.
void mutate(Program& program, std::minstd_rand& random) {
  const auto pick = [&](auto& items) -> auto& { return items[random() % items.size()]; };
  const auto number = [&] {
    // Small, or next to a power of two.
    const uint64_t edge = (uint64_t{1} << random() % 64) + random() % 3 - 1;
    const std::array<uint64_t, 4> choices{random() % 9, random() % 9 * 32, edge, -edge};
    return static_cast<int64_t>(pick(choices));
  };
  const auto address = [&] {
    return Operand::address(random() % std::max<size_t>(program.buffers.size(), 1),
                            number() % 4096);
  };
  Instruction& instruction = pick(program.instructions);
  switch (random() % 7) {
    case 0: instruction = pick(program.instructions); break;
    case 1: instruction.type = static_cast<DType>(random() % kDTypeCount); break;
    case 2: {
      const InstructionInfo& row = pick(kInstructions);
      instruction.opcode = row.opcode;
      instruction.source_type = instruction.type;
      instruction.operands.resize(least_operands(row));
      for (size_t i = 0; row.is_operation() && i < instruction.operands.size(); ++i) {
        instruction.operands[i] =
            is_memory_operand(row.operands[i]) ? address() : Operand::immediate(number());
      }
      break;
    }
    case 3:
      if (!instruction.operands.empty()) {
        pick(instruction.operands) = random() % 2 == 0 ? address() : Operand::immediate(number());
      }
      break;
    case 4: {
      FieldInfo field = pick(kFields);
      while (info(instruction.opcode).is_operation() &&
             !info(instruction.opcode).takes(field.field)) {
        field = pick(kFields);
      }
      Setting& setting = instruction.settings.emplace_back(Setting{field.field});
      setting.values.resize(1 + random() % field.most_values);
      std::ranges::generate(setting.values, [&] { return Operand::immediate(number()); });
      break;
    }
    case 5:
      if (!instruction.settings.empty()) {
        pick(pick(instruction.settings).values) = Operand::immediate(number());
      }
      break;
    default: instruction.settings.resize(random() % (instruction.settings.size() + 1));
  }
  std::erase_if(instruction.settings, [&](const Setting& setting) {
    return !info(instruction.opcode).takes(setting.field);
  });
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  try {
    Program program = assemble({data, size}, "fuzz.s");
    if (!program.instructions.empty() && random() % 8 != 0) {
      mutate(program, random);
      validate(program);
      return print(program, false).copy(data, most);
    }
  } catch (const InputError&) {
    // An invalid program is left to the byte mutations.
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  constexpr int kLeaveOutOfCorpus = -1;
  try {
    Program program = assemble({data, size}, "fuzz.s");
    if (program.register_count > kMostFuzzedRegisters) {
      return kLeaveOutOfCorpus;
    }
    program.grid.blocks = std::clamp<int64_t>(program.grid.blocks, 1, kMostFuzzedBlocks);
    const Outcome interpreted = run(program, Way::interpreted);
    if (!agree(interpreted, run(program, Way::careful)) ||
        !are_same(run(program, Way::compiled), interpreted)) {
      std::abort();
    }
    return 0;
  } catch (const InputError&) {
    return kLeaveOutOfCorpus;
  }
}
