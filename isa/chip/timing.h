#pragma once

// The parameters of the timing model; docs/timing.md gives the formulas.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/chip/section.h"
#include "isa/instructions.h"

namespace npusim {

struct ScalarTiming : Section {
  int64_t alu_cycles = whole("alu_cycles", 1, kCycles, "An integer operation or a branch.");
  int64_t multiply_cycles = whole("multiply_cycles", 3, kCycles, "An integer multiply.");
  int64_t divide_cycles = whole("divide_cycles", 20, kCycles, "A divide or a square root.");
  int64_t float_cycles = whole("float_cycles", 4, kCycles, "A floating-point operation.");
  int64_t convert_cycles = whole("convert_cycles", 3, kCycles, "A conversion with a float.");
  int64_t library_cycles = whole("library_cycles", 80, kCycles, "A function such as exp.");
  int64_t flush_line_cycles =
      whole("flush_line_cycles", 10, kCycles, "Flushing one line of the data cache.");
  int64_t flush_cache_cycles =
      whole("flush_cache_cycles", 200, kCycles, "Flushing the whole data cache.");
  int64_t taken_branch_cycles =
      whole("taken_branch_cycles", 2, kCycles, "More for a branch that is taken.");
  int64_t issue_cycles =
      whole("issue_cycles", 2, kCycles, "Handing a vector or DMA instruction to its pipe.");
  int64_t sync_cycles = whole("sync_cycles", 1, kCycles, "Issuing a flag or a barrier.");
};

struct MemoryTiming : Section {
  int64_t load_cycles = whole("load_cycles", 2, kCycles, "A scalar load.");
  int64_t store_cycles = whole("store_cycles", 1, kCycles, "A scalar store.");
  bool off_chip = false;
};

struct VectorRate {
  /// For each vector, and for each instruction.
  double cycles = 1;
  int64_t setup_cycles = 0;
};

/// For elements up to 16 bits wide, then for wider ones.
using VectorRates = std::array<VectorRate, 2>;

struct VectorTiming : Section {
  int64_t latency_cycles =
      whole("latency_cycles", 0, kCycles,
            "From an instruction's last vector entering the unit to its result.");
  int64_t least_cycles =
      whole("least_cycles", 1, kSomeCycles, "From one instruction's start to the next one's.");
  double read_write_conflict_cycles =
      real("read_write_conflict_cycles", 1, kCycles,
           "More for each vector that is read and written in one bank.");
  int64_t partial_block_cycles =
      whole("partial_block_cycles", 0, kCycles,
            "More for a comparison whose bits end part of the way through a block.");
  /// By opcode.
  std::array<VectorRates, kInstructions.size()> rates{};

  [[nodiscard]] const VectorRate& rate(Opcode opcode, DType type, DType source_type) const {
    return rates[static_cast<size_t>(opcode)][size_of(type) > 2 || size_of(source_type) > 2];
  }
};

/// Copies are timed by which of their ends lie off the chip.
enum class Path : uint8_t { local, load, store, global };
constexpr int kPathCount = 4;

struct PathTiming : Section {
  double bytes_per_cycle = real("bytes_per_cycle", 64, kRate, "The rate of one engine.");
  int64_t latency_cycles = whole("latency_cycles", 0, kCycles, "From a request to its completion.");
  int64_t cached_latency_cycles = 0;
  /// As in DmaTiming, unless a unit has its own.
  double least_cycles = 1;
  int64_t outstanding_requests = 32;
  /// For each copy that stays on the chip.
  int64_t setup_cycles = 0;
};

struct DmaTiming : Section {
  /// Each Path, and then those of the units that have their own rates.
  std::vector<PathTiming> paths{};
  /// By unit, the place of its own rates among those, or 0.
  std::vector<uint8_t> unit_paths{};
  double least_cycles = real("least_cycles", 1, kSomeCycles,
                             "From one copy's start to the next one's on its engine.");
  int64_t request_bytes =
      whole("request_bytes", 1, kGranule, "Off-chip traffic is rounded out to multiples of this.");
  int64_t line_bytes = whole("line_bytes", 512, {"bytes", 32, 1 << 16, true},
                             "A request stays within one aligned line, which is also the cache's.");
  int64_t outstanding_requests =
      whole("outstanding_requests", 32, {"", 1, 1e6}, "That one engine has in flight.");
  double shared_line_slowdown = real(
      "shared_line_slowdown", 1, {"", 1, 1000},
      "How many times longer the cache or DRAM takes over lines that another core is loading too.");
  int64_t full_burst_bytes = whole("full_burst_bytes", 1, kGranule,
                                   "A shorter off-chip burst takes as long as one of this size.");
  int64_t channels = whole("channels", 1, {"", 1, 64},
                           "A copy's rate is in proportion to how many of these it touches.");
  int64_t channel_bytes =
      whole("channel_bytes", 4096, kGranule, "Consecutive bytes in one channel.");

  [[nodiscard]] const PathTiming& operator[](Path path) const {
    return paths[static_cast<size_t>(path)];
  }
};

enum class CacheContents : uint8_t { empty, inputs, dirty };

/// What all cores share.
struct SharedTiming : Section {
  double dram_peak_gb_per_s =
      real("dram.peak_gb_per_s", 100, kBandwidth, "Of the whole chip, before the overheads.");
  double dram_gb_per_s = 0;
  int64_t dram_request_overhead_bytes =
      whole("dram.request_overhead_bytes", 0, {"bytes", 0, 1 << 16},
            "Each request takes as long as this many more bytes.");
  int64_t dram_page_overhead_bytes =
      whole("dram.page_overhead_bytes", 0, {"bytes", 0, 1 << 16},
            "The same for each page of dma.channel_bytes that a load opens.");
  int64_t dram_write_overhead_bytes =
      whole("dram.write_overhead_bytes", 0, {"bytes", 0, 1 << 16},
            "A write takes this many more again, as the bus turns round.");
  int64_t dram_loaded_latency_cycles =
      whole("dram.loaded_latency_cycles", 0, kCycles,
            "What the queues inside DRAM add to its latency when it is always busy.");
  CacheContents cache_at_launch = CacheContents::empty;
  int64_t cache_bytes = whole("cache.bytes", 0, {"bytes", 0, 1LL << 32},
                              "The L2 cache before global memory; 0 if none is modelled.");
  double cache_read_gb_per_s = real("cache.read_gb_per_s", 1000, kBandwidth,
                                    "Sustained by the whole chip if it only reads.");
  double cache_write_gb_per_s = real("cache.write_gb_per_s", 1000, kBandwidth,
                                     "Sustained by the whole chip if it only writes.");
};

/// What validation found on kernels that the chip was not fitted to.
struct Accuracy : Section {
  int64_t kernels =
      whole("kernels", 0, {"", 0, 1e6}, "That were validated; 0 once the chip is changed.");
  double mean_percent = real("mean_percent", 0, {"%", 0, 1e4}, "The error of their total times.");
  double worst_percent = real("worst_percent", 0, {"%", 0, 1e4}, "The largest such error.");
  double shortest_us =
      real("shortest_us", 0, {"us", 0, 1e9}, "They say nothing of a shorter kernel.");
};

struct AccuracyClass {
  std::string_view key;
  std::string_view kernels;
};

/// By UnitRole.
constexpr std::array<AccuracyClass, 4> kAccuracyClasses{{{"scalar", "scalar-bound kernels"},
                                                         {"vector", "vector-bound kernels"},
                                                         {"matrix", "cube-only kernels"},
                                                         {"memory", "memory-bound kernels"}}};

struct ChipTiming : Section {
  int64_t launch_cycles =
      whole("launch.cycles", 0, kLongCycles, "Starting and completing a kernel on one core.");
  int64_t launch_cycles_per_core =
      whole("launch.cycles_per_core", 0, kLongCycles, "More for each further core.");
  int64_t launch_cycles_per_matrix_core =
      whole("launch.cycles_per_matrix_core", 0, kLongCycles,
            "More again for each core that uses a matrix unit.");
  int64_t flag_cycles = whole("sync.flag_cycles", 0, kCycles, "From a set to the end of its wait.");
  int64_t core_flag_cycles =
      whole("sync.core_flag_cycles", 1, kSomeCycles,
            "From the last set of a cross-core flag to the end of its wait.");
  int64_t core_barrier_cycles = whole("sync.core_barrier_cycles", 1, kSomeCycles,
                                      "From the last core's arrival to the release of all.");
  std::array<Accuracy, kAccuracyClasses.size()> accuracy{};
  ScalarTiming scalar{};
  /// In the chip's order.
  std::vector<MemoryTiming> memories{};
  VectorTiming vector{};
  DmaTiming dma{};
  SharedTiming shared{};

  /// How many times as long as its bytes alone DRAM takes over consecutive lines.
  [[nodiscard]] double dram_overhead() const {
    return 1 +
           static_cast<double>(shared.dram_request_overhead_bytes) /
               static_cast<double>(dma.line_bytes) +
           static_cast<double>(shared.dram_page_overhead_bytes) /
               static_cast<double>(dma.channel_bytes);
  }
};

}  // namespace npusim
