#pragma once

// Transfers that leave the chip: one engine's requests, and the cache and DRAM that all share.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "isa/chip/timing.h"
#include "sim/timing/arithmetic.h"
#include "sim/timing/cache.h"
#include "sim/timing/events.h"

namespace npusim {

/// One DMA engine. A transfer goes out in equal rounds of at most one window of requests, so that
/// engines take turns at the cache and DRAM. Times here keep their fractions of a cycle.
struct DmaEngine {
  /// When it can send its next round, and when its window of requests would have drained.
  double next = 0;
  double drained = 0;

  // The transfer under way.
  int64_t rounds_left = 0;
  double start = 0;
  double end = 0;
  double latency = 0;
  /// Of the next transfer's start.
  double earliest_next = 0;
  /// When it would end if nothing else used the cache and DRAM.
  double end_alone = 0;
  /// The part of that in which data moves.
  double moving_cycles = 0;
  // Each round's share of the window, and its time in the engine, the cache and DRAM.
  double share = 0;
  double port_cycles = 0;
  double cache_cycles = 0;
  double dram_cycles = 0;
};

class MemorySystem {
 public:
  explicit MemorySystem(const Chip& chip);

  /// Both must be called in time order over the whole chip.
  void begin(DmaEngine& engine, PipeId pipe, const Cost& cost);
  void send_round(DmaEngine& engine);

  /// Fills in the bytes moved and the peak rate.
  void report(Timing& timing) const;
  Cache& cache() { return cache_; }

 private:
  struct Port {
    double cycles_per_byte;
    /// Of an engine's window.
    double share_of_request;
    double share_of_byte;
  };

  /// The aligned granules that the runs touch; a mean over alignments if they start unevenly.
  static int64_t granules(int64_t address, const Runs& runs, int shift);

  const DmaTiming& dma_;
  int request_shift_;
  int line_shift_;
  double dram_cycles_per_byte_;
  /// For reads, then writes.
  std::array<double, 2> cache_cycles_per_byte_;
  /// For each of DmaTiming::paths.
  std::vector<Port> ports_{};
  Cache cache_;
  double cache_free_ = 0;
  double dram_free_ = 0;

  int64_t bytes_read_ = 0;
  int64_t bytes_written_ = 0;
  int64_t dram_bytes_ = 0;
  // The least time that the payload needs in the cache, and in the engines of each pipe.
  double cache_floor_ = 0;
  std::array<double, kMostPipes> engine_floor_{};
};

inline int64_t MemorySystem::granules(int64_t address, const Runs& runs, int shift) {
  const int64_t last = (int64_t{1} << shift) - 1;
  if (runs.count == 1 || (runs.stride & last) == 0) {
    return runs.count * (((address & last) + runs.length + last) >> shift);
  }
  const int64_t step = runs.stride & -runs.stride;
  const int64_t steps = ((address & (step - 1)) + runs.length + step - 1) & -step;
  return (runs.count * (steps + last + 1 - step) + last) >> shift;
}

inline void MemorySystem::begin(DmaEngine& engine, PipeId pipe, const Cost& cost) {
  const PathTiming& path = dma_.paths[cost.rates];
  const Port& port = ports_[cost.rates];
  const bool is_write = static_cast<Path>(cost.path) == Path::store;
  const int64_t requests = granules(cost.address, cost.runs, line_shift_);
  const int64_t traffic = granules(cost.address, cost.runs, request_shift_) << request_shift_;
  const auto payload = static_cast<double>(cost.bytes);

  int64_t dram_bytes = static_cast<Path>(cost.path) == Path::global ? 2 * traffic : traffic;
  engine.latency = static_cast<double>(path.latency_cycles);
  engine.cache_cycles = 0;
  if (cost.is_cached) {
    const Cache::Outcome outcome = cache_.access(cost.address, cost.runs, is_write);
    const int64_t fetched = is_write && !cost.is_atomic ? 0 : outcome.missed_lines;
    dram_bytes = (fetched + outcome.lines_written_back) << line_shift_;
    if (outcome.missed_lines < requests) {
      engine.latency -= static_cast<double>((path.latency_cycles - path.cached_latency_cycles) *
                                            (requests - outcome.missed_lines)) /
                        static_cast<double>(requests);
    }
    engine.cache_cycles = static_cast<double>(traffic) * cache_cycles_per_byte_[is_write];
    cache_floor_ += payload * cache_cycles_per_byte_[is_write];
  }
  engine.dram_cycles = static_cast<double>(dram_bytes) * dram_cycles_per_byte_;
  engine.port_cycles =
      static_cast<double>(std::max(traffic, cost.runs.count * dma_.full_burst_bytes)) *
      port.cycles_per_byte;
  if (cost.channels < dma_.channels) {
    engine.port_cycles *= static_cast<double>(dma_.channels) / cost.channels;
  }
  engine.share = static_cast<double>(requests) * port.share_of_request;
  engine.rounds_left = 1;
  if (requests > path.outstanding_requests) {
    engine.rounds_left = divide_up(requests, path.outstanding_requests);
    const double part = 1 / static_cast<double>(engine.rounds_left);
    engine.share *= part;
    engine.port_cycles *= part;
    engine.cache_cycles *= part;
    engine.dram_cycles *= part;
  }
  engine.start = engine.next;
  engine.earliest_next = engine.start + path.least_cycles;
  const double round = std::max({engine.port_cycles, engine.cache_cycles, engine.dram_cycles});
  engine.moving_cycles = round + static_cast<double>(engine.rounds_left - 1) *
                                     std::max(round, engine.share * engine.latency);
  engine.end_alone = engine.start + engine.moving_cycles + engine.latency;

  bytes_read_ += cost.reads_global ? cost.bytes : 0;
  bytes_written_ += cost.writes_global ? cost.bytes : 0;
  dram_bytes_ += dram_bytes;
  engine_floor_[pipe] +=
      payload * std::max(port.cycles_per_byte, engine.latency * port.share_of_byte);
}

inline void MemorySystem::send_round(DmaEngine& engine) {
  const double now = engine.next;
  double sent = now + engine.port_cycles;
  double wait = 0;
  const auto queue_at = [&](double& free, double cycles) {
    if (cycles > 0) {
      wait = std::max(wait, free - now);
      free = std::max(free, now) + cycles;
      sent = std::max(sent, free);
    }
  };
  queue_at(cache_free_, engine.cache_cycles);
  queue_at(dram_free_, engine.dram_cycles);
  engine.end = std::max(engine.end, sent + engine.latency);

  // Little's law: each request holds its place in the window for a whole round trip.
  const double round_trip = engine.latency + wait;
  engine.drained = std::max(engine.drained, now) + engine.share * round_trip;
  engine.next =
      std::max(now + engine.port_cycles, engine.drained - (1 - engine.share) * round_trip);
  if (--engine.rounds_left == 0) {
    engine.next = std::max(engine.next, engine.earliest_next);
  }
}

}  // namespace npusim
