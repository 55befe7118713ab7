#include <algorithm>

#include "isa/chip/schema.h"

namespace npusim {
namespace {

constexpr Quantity kCycles{"cycles", 0, 1e5};
constexpr Quantity kSomeCycles{"cycles", 1, 1e5};
constexpr Quantity kLongCycles{"cycles", 0, 1e9};
constexpr Quantity kCyclesPerVector{"cycles", 0.01, 1e4};
constexpr Quantity kRate{"bytes/cycle", 0.01, 1e6};
constexpr Quantity kBandwidth{"GB/s", 0.1, 1e7};
constexpr Quantity kGranule{"bytes", 1, 1 << 16, true};

/// The names of the vector cost classes, from CostClass::vector_unary on.
const std::vector<std::string> kClassNames{"unary",   "binary",         "ternary", "convert",
                                           "divide",  "transcendental", "reduce",  "reduce_block",
                                           "shuffle", "gather",         "sort"};

void declare_scalar(ChipBinder& binder, ScalarTiming& scalar) {
  binder.enter("scalar");
  binder.declare("alu_cycles", scalar.alu_cycles, kCycles, "An integer operation or a branch.");
  binder.declare("multiply_cycles", scalar.multiply_cycles, kCycles, "An integer multiply.");
  binder.declare("divide_cycles", scalar.divide_cycles, kCycles, "A divide or a square root.");
  binder.declare("float_cycles", scalar.float_cycles, kCycles, "A floating-point operation.");
  binder.declare("convert_cycles", scalar.convert_cycles, kCycles, "A conversion with a float.");
  binder.declare("library_cycles", scalar.library_cycles, kCycles, "A function such as exp.");
  binder.declare("taken_branch_cycles", scalar.taken_branch_cycles, kCycles,
                 "More for a branch that is taken.");
  binder.declare("issue_cycles", scalar.issue_cycles, kCycles,
                 "Handing a vector or DMA instruction to its pipe.");
  binder.declare("sync_cycles", scalar.sync_cycles, kCycles, "Issuing a flag or a barrier.");
}

VectorRates declare_rates(ChipBinder& binder, const std::string& group) {
  VectorRates rates;
  auto& [narrow, wide] = rates;
  binder.enter("vector." + group);
  binder.declare("narrow_cycles", narrow.cycles, kCyclesPerVector,
                 "For each vector of elements up to 16 bits wide.");
  binder.declare("narrow_setup_cycles", narrow.setup_cycles, kCycles,
                 "For each such instruction, and not overlapped with the next.");
  binder.declare("wide_cycles", wide.cycles, kCyclesPerVector,
                 "For each vector of wider elements.");
  binder.declare("wide_setup_cycles", wide.setup_cycles, kCycles,
                 "For each such instruction, and not overlapped with the next.");
  return rates;
}

void declare_vector(ChipBinder& binder, VectorTiming& vector) {
  binder.enter("vector");
  binder.declare("latency_cycles", vector.latency_cycles, kCycles,
                 "From an instruction's last vector entering the unit to its result.");
  binder.declare("least_cycles", vector.least_cycles, kSomeCycles,
                 "From one instruction's start to the next one's.");
  binder.declare("read_write_conflict_cycles", vector.read_write_conflict_cycles, kCycles,
                 "More for each vector that is read and written in one bank.");
  binder.declare("partial_block_cycles", vector.partial_block_cycles, kCycles,
                 "More for a comparison whose bits end part of the way through a block.");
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
    binder.parsed("instructions", "", "That leave their class for this one.",
                  [&](const std::string& list) {
                    for (const std::string_view mnemonic : words_of(list)) {
                      vector.rates[static_cast<size_t>(parse_opcode(mnemonic))] = rate;
                    }
                  });
  }
}

void declare_dma(ChipBinder& binder, DmaTiming& dma) {
  binder.enter("dma");
  binder.declare("least_cycles", dma.least_cycles, kSomeCycles,
                 "From one copy's start to the next one's on its engine.");
  binder.declare("request_bytes", dma.request_bytes, kGranule,
                 "Off-chip traffic is rounded out to multiples of this.");
  binder.declare("line_bytes", dma.line_bytes, {"bytes", 32, 1 << 16, true},
                 "A request stays within one aligned line, which is also the cache's.");
  binder.declare("outstanding_requests", dma.outstanding_requests, {"", 1, 1e6},
                 "That one engine has in flight.");
  binder.declare("full_burst_bytes", dma.full_burst_bytes, kGranule,
                 "A shorter off-chip burst takes as long as one of this size.");
  binder.declare("channels", dma.channels, {"", 1, 64},
                 "A copy's rate is in proportion to how many of these it touches.");
  binder.declare("channel_bytes", dma.channel_bytes, kGranule, "Consecutive bytes in one channel.");
  constexpr std::array<const char*, kPathCount> kNames{"dma.local", "dma.load", "dma.store",
                                                       "dma.global"};
  for (size_t position = 0; position < kNames.size(); ++position) {
    PathTiming& path = dma.paths[position];
    binder.enter(kNames[position]);
    binder.declare("bytes_per_cycle", path.bytes_per_cycle, kRate, "The rate of one engine.");
    binder.declare("latency_cycles", path.latency_cycles, kCycles,
                   "From a request to its completion.");
    path.cached_latency_cycles = path.latency_cycles;
    if (static_cast<Path>(position) == Path::load || static_cast<Path>(position) == Path::store) {
      binder.declare("cached_latency_cycles", path.cached_latency_cycles, kCycles,
                     "The same, if the cache has the line.");
    }
  }
}

void declare_shared(ChipBinder& binder, SharedTiming& shared) {
  binder.enter("dram");
  binder.declare("gb_per_s", shared.dram_gb_per_s, kBandwidth,
                 "Sustained by the whole chip, reads and writes together.");
  binder.enter("cache");
  binder.declare("bytes", shared.cache_bytes, {"bytes", 0, 1LL << 32},
                 "The L2 cache before global memory; 0 if none is modelled.");
  binder.declare("read_gb_per_s", shared.cache_read_gb_per_s, kBandwidth,
                 "Sustained by the whole chip if it only reads.");
  binder.declare("write_gb_per_s", shared.cache_write_gb_per_s, kBandwidth,
                 "Sustained by the whole chip if it only writes.");
}

}  // namespace

void declare_timing(ChipBinder& binder, const Chip& chip, ChipTiming& timing) {
  binder.enter("launch");
  binder.declare("cycles", timing.launch_cycles, kLongCycles,
                 "Starting and completing a kernel on one core.");
  binder.declare("cycles_per_core", timing.launch_cycles_per_core, kLongCycles,
                 "More for each further core.");
  binder.enter("sync");
  binder.declare("flag_cycles", timing.flag_cycles, kCycles, "From a set to the end of its wait.");
  binder.declare("core_barrier_cycles", timing.core_barrier_cycles, kSomeCycles,
                 "From the last core's arrival to the release of all.");
  declare_scalar(binder, timing.scalar);
  for (const Memory& memory : chip.memories) {
    MemoryTiming& access = timing.memories.emplace_back();
    binder.enter("memory." + memory.name);
    binder.declare("load_cycles", access.load_cycles, kCycles, "A scalar load.");
    binder.declare("store_cycles", access.store_cycles, kCycles, "A scalar store.");
    access.off_chip = memory.scope == Memory::Scope::chip;
    if (!access.off_chip) {
      binder.declare("off_chip", access.off_chip, "Whether it lies in DRAM, as gm does.");
    }
  }
  declare_vector(binder, timing.vector);
  declare_dma(binder, timing.dma);
  declare_shared(binder, timing.shared);
}

}  // namespace npusim
