#pragma once

// The parameters of the timing model. chip_timing_schema.cpp says what each means, and
// docs/timing.md gives the formulas.

#include <array>
#include <cstdint>
#include <vector>

#include "isa/instructions.h"

namespace npusim {

struct ScalarTiming {
  int64_t alu_cycles = 1;
  int64_t multiply_cycles = 3;
  int64_t divide_cycles = 20;
  int64_t float_cycles = 4;
  int64_t convert_cycles = 3;
  int64_t library_cycles = 80;
  int64_t taken_branch_cycles = 2;
  int64_t issue_cycles = 2;
  int64_t sync_cycles = 1;
};

struct MemoryTiming {
  int64_t load_cycles = 2;
  int64_t store_cycles = 1;
  bool off_chip = false;
};

struct VectorRate {
  /// For each vector, and for each instruction.
  double cycles = 1;
  int64_t setup_cycles = 0;
};

/// For elements up to 16 bits wide, then for wider ones.
using VectorRates = std::array<VectorRate, 2>;

struct VectorTiming {
  int64_t latency_cycles = 0;
  int64_t least_cycles = 1;
  int64_t read_write_conflict_cycles = 1;
  int64_t partial_block_cycles = 0;
  /// By opcode.
  std::array<VectorRates, kInstructions.size()> rates{};

  [[nodiscard]] const VectorRate& rate(Opcode opcode, DType type, DType source_type) const {
    return rates[static_cast<size_t>(opcode)][size_of(type) > 2 || size_of(source_type) > 2];
  }
};

/// Copies are timed by which of their ends lie off the chip.
enum class Path : uint8_t { local, load, store, global };
constexpr int kPathCount = 4;

struct PathTiming {
  double bytes_per_cycle = 64;
  int64_t latency_cycles = 0;
  int64_t cached_latency_cycles = 0;
};

struct DmaTiming {
  std::array<PathTiming, kPathCount> paths{};
  double least_cycles = 1;
  int64_t request_bytes = 1;
  int64_t line_bytes = 512;
  int64_t outstanding_requests = 32;
  int64_t full_burst_bytes = 1;
  int64_t channels = 1;
  int64_t channel_bytes = 4096;

  [[nodiscard]] const PathTiming& operator[](Path path) const {
    return paths[static_cast<size_t>(path)];
  }
};

/// What all cores share.
struct SharedTiming {
  double dram_gb_per_s = 100;
  int64_t cache_bytes = 0;
  double cache_read_gb_per_s = 1000;
  double cache_write_gb_per_s = 1000;
};

struct ChipTiming {
  int64_t launch_cycles = 0;
  int64_t launch_cycles_per_core = 0;
  int64_t flag_cycles = 0;
  int64_t core_barrier_cycles = 1;
  ScalarTiming scalar{};
  /// In the chip's order.
  std::vector<MemoryTiming> memories{};
  VectorTiming vector{};
  DmaTiming dma{};
  SharedTiming shared{};
};

}  // namespace npusim
