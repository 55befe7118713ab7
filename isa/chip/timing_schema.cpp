#include <algorithm>

#include "isa/chip/schema.h"

namespace npusim {
namespace {

constexpr Quantity kCyclesPerVector{"cycles", 0.01, 1e4};

/// The names of the vector cost classes, from CostClass::vector_unary on.
const std::vector<std::string> kClassNames{"unary",   "binary",         "ternary", "convert",
                                           "divide",  "transcendental", "reduce",  "reduce_block",
                                           "shuffle", "gather",         "sort"};

VectorRates declare_rates(ChipBinder& binder, const std::string& group) {
  VectorRates rates;
  auto& [narrow, wide] = rates;
  binder.enter("vector." + group);
  binder.declare("narrow_cycles", narrow.cycles, kCyclesPerVector,
                 "For each vector of elements up to 16 bits wide.");
  binder.declare("narrow_setup_cycles", narrow.setup_cycles, Section::kCycles,
                 "For each such instruction, and not overlapped with the next.");
  binder.declare("wide_cycles", wide.cycles, kCyclesPerVector,
                 "For each vector of wider elements.");
  binder.declare("wide_setup_cycles", wide.setup_cycles, Section::kCycles,
                 "For each such instruction, and not overlapped with the next.");
  return rates;
}

void declare_vector(ChipBinder& binder, VectorTiming& vector) {
  vector = {{binder, "vector"}};
  for (size_t position = 0; position < kClassNames.size(); ++position) {
    const VectorRates rate = declare_rates(binder, kClassNames[position]);
    for (const InstructionInfo& row : kInstructions) {
      if (static_cast<size_t>(row.cost) ==
          static_cast<size_t>(CostClass::vector_unary) + position) {
        vector.rates[static_cast<size_t>(row.opcode)] = rate;
      }
    }
  }
  for (const std::string& group : binder.sections("vector")) {
    if (std::ranges::find(kClassNames, group) != kClassNames.end()) {
      continue;
    }
    const VectorRates rate = declare_rates(binder, group);
    if (!binder.has("instructions")) {
      binder.fail_section(unknown_name("class of vector instructions", group, kClassNames) +
                          "; a new one needs `instructions`");
    }
    binder.each_word("instructions", "", "That leave their class for this one.",
                     [&](const std::string& mnemonic) {
                       vector.rates[static_cast<size_t>(parse_opcode(mnemonic))] = rate;
                     });
  }
}

void declare_dma(ChipBinder& binder, DmaTiming& dma) {
  dma = {{binder, "dma"}};
  constexpr std::array<const char*, kPathCount> kNames{"dma.local", "dma.load", "dma.store",
                                                       "dma.global"};
  for (size_t position = 0; position < kNames.size(); ++position) {
    PathTiming& path = dma.paths[position];
    path = {{binder, kNames[position]}};
    path.cached_latency_cycles = path.latency_cycles;
    if (static_cast<Path>(position) == Path::load || static_cast<Path>(position) == Path::store) {
      binder.declare("cached_latency_cycles", path.cached_latency_cycles, Section::kCycles,
                     "The same, if the cache has the line.");
    }
  }
}

}  // namespace

void declare_timing(ChipBinder& binder, const Chip& chip, ChipTiming& timing) {
  timing = {{binder, ""}};
  timing.scalar = {{binder, "scalar"}};
  for (const Memory& memory : chip.memories) {
    MemoryTiming& access =
        timing.memories.emplace_back(MemoryTiming{{binder, "memory." + memory.name}});
    access.off_chip = memory.scope == Memory::Scope::chip;
    if (!access.off_chip) {
      binder.declare("off_chip", access.off_chip, "Whether it lies in DRAM, as gm does.");
    }
  }
  declare_vector(binder, timing.vector);
  declare_dma(binder, timing.dma);
  timing.shared = {{binder, ""}};
}

}  // namespace npusim
