#include "sim/timing/memory_system.h"

namespace npusim {
namespace {

double cycles_per_byte(const Chip& chip, double gb_per_s) {
  return chip.clock_mhz / (1000 * gb_per_s);
}

}  // namespace

MemorySystem::MemorySystem(const Chip& chip)
    : dma_(chip.timing->dma),
      shared_(chip.timing->shared),
      request_shift_(std::countr_zero(static_cast<uint64_t>(dma_.request_bytes))),
      line_shift_(std::countr_zero(static_cast<uint64_t>(dma_.line_bytes))),
      page_shift_(std::countr_zero(static_cast<uint64_t>(dma_.channel_bytes))),
      dram_cycles_per_byte_(
          cycles_per_byte(chip, shared_.dram_gb_per_s * chip.timing->dram_overhead())),
      sustained_cycles_per_byte_(cycles_per_byte(chip, shared_.dram_gb_per_s)),
      cycles_per_page_(static_cast<double>(shared_.dram_page_overhead_bytes) *
                       dram_cycles_per_byte_),
      has_overheads_(chip.timing->dram_overhead() > 1 || shared_.dram_write_overhead_bytes > 0 ||
                     shared_.dram_loaded_latency_cycles > 0),
      cache_cycles_per_byte_{cycles_per_byte(chip, chip.timing->shared.cache_read_gb_per_s),
                             cycles_per_byte(chip, chip.timing->shared.cache_write_gb_per_s)},
      cache_(chip.timing->shared.cache_bytes, dma_.line_bytes) {
  for (const PathTiming& path : dma_.paths) {
    const double share = 1 / static_cast<double>(path.outstanding_requests);
    ports_.push_back({1 / path.bytes_per_cycle, share, share / static_cast<double>(dma_.line_bytes),
                      static_cast<double>(path.cached_latency_cycles),
                      static_cast<double>(path.latency_cycles)});
  }
}

void MemorySystem::report(Timing& timing) const {
  timing.global_bytes_read = bytes_read_;
  timing.global_bytes_written = bytes_written_;
  const int64_t bytes = bytes_read_ + bytes_written_;
  if (bytes == 0) {
    timing.peak_global_bytes_per_cycle = 1 / sustained_cycles_per_byte_;
    return;
  }
  const double floor = std::max(
      {static_cast<double>(std::min(dram_bytes_, bytes)) * sustained_cycles_per_byte_, cache_floor_,
       std::ranges::max(engine_floor_) / static_cast<double>(timing.cores.size())});
  timing.peak_global_bytes_per_cycle = static_cast<double>(bytes) / floor;
}

}  // namespace npusim
