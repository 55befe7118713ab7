#include "sim/timing/cache.h"
#include "tests/timing/harness.h"

namespace npusim::timing_tests {
namespace {

// Round numbers; at 1000 MHz a GB/s is a byte a cycle.
constexpr int kPort = 64;
constexpr int kMiss = 400;
constexpr int kHit = 100;
constexpr int kLeast = 20;
constexpr int kDram = 256;
constexpr int kCacheRate = 512;
constexpr int kCacheBytes = 1 << 20;
constexpr int kWindowBytes = 32 * 512;

const Chip& round_chip() {
  static const Chip chip =
      changed(load_chip("ascend910b"), {{"clock_mhz", "1000"},
                                        {"dma.load.bytes_per_cycle", "64"},
                                        {"dma.store.bytes_per_cycle", "64"},
                                        {"dma.load.latency_cycles", "400"},
                                        {"dma.load.cached_latency_cycles", "100"},
                                        {"dma.store.latency_cycles", "100"},
                                        {"dma.store.cached_latency_cycles", "100"},
                                        {"dma.least_cycles", "20"},
                                        {"dma.outstanding_requests", "32"},
                                        {"dma.shared_line_slowdown", "1"},
                                        {"dram.peak_gb_per_s", "256"},
                                        {"dram.request_overhead_bytes", "0"},
                                        {"dram.page_overhead_bytes", "0"},
                                        {"dram.write_overhead_bytes", "0"},
                                        {"dram.loaded_latency_cycles", "0"},
                                        {"cache.bytes", "1048576"},
                                        {"cache.read_gb_per_s", "512"},
                                        {"cache.write_gb_per_s", "512"}});
  return chip;
}

const std::string kMemory = ".workspace g u8 33554432 zeroed\n.buffer u ub 0 131072 zeroed\n";

int64_t load_cycles(const std::string& text) { return busy(round_chip(), "mte2", kMemory + text); }

/// Each core makes `passes` over its own `bytes` of g, from `first` on, in copies of 16 KiB.
std::string sweep(const std::string& label, int bytes, int passes, const std::string& copy,
                  int first = 0) {
  return fmt::format(R"(
  special %base, block_id
  mul %base, %base, {1}
  add %base, %base, @g+{4}
  add %end, %base, {1}
  mov %pass, 0
{0}_pass:
  mov %at, %base
{0}_copy:
  copy.u8 {3}, length=512
  add %at, %at, 16384
  blt %at, %end, {0}_copy
  add %pass, %pass, 1
  blt %pass, {2}, {0}_pass
)",
                     label, bytes, passes, copy, first);
}

doctest::Approx near(double cycles) { return doctest::Approx(cycles).epsilon(0.04); }

TEST_CASE("a load takes its latency and its bytes, and less once the cache has them") {
  const std::string load = "copy.u8 @u, @g, length=256\nbarrier all\n";
  CHECK(load_cycles(load) == kMiss + 8192 / kPort);
  CHECK(load_cycles(times(2, load)) == kMiss + kHit + 2 * 8192 / kPort);
  CHECK(load_cycles(times(2, "copy.u8 @u, @g, length=256, bypass=1\nbarrier all\n")) ==
        2 * (kMiss + 8192 / kPort));
}

TEST_CASE("loads overlap their latencies, but start no closer than the least time") {
  CHECK(load_cycles("copy.u8 @u, @g, length=128\ncopy.u8 @u, @g+4096, length=128") ==
        kMiss + 8192 / kPort);
  CHECK(load_cycles(times(8, "copy.u8 @u, @g, length=4, bypass=1\n")) ==
        7 * kLeast + kMiss + 128 / kPort);
}

TEST_CASE("traffic is rounded out to whole requests") {
  const auto load = [](int offset, int bytes) {
    return load_cycles(fmt::format("copy_pad.u8 @u, @g+{}, length={}, bypass=1", offset, bytes)) -
           kMiss;
  };
  CHECK(load(0, 1) == 128 / kPort);
  CHECK(load(0, 128) == 128 / kPort);
  CHECK(load(0, 129) == 256 / kPort);
  CHECK(load(1, 128) == 256 / kPort);
}

TEST_CASE("the window of outstanding requests bounds one engine") {
  CHECK(load_cycles("copy.u8 @u, @g, length=512") == kMiss + kWindowBytes / kPort);
  CHECK(load_cycles("copy.u8 @u, @g, length=2048") == 4 * kMiss + kWindowBytes / kPort);
  // Short bursts fill it with fewer bytes, and one that straddles two lines takes two places.
  const auto bursts = [](int offset) {
    return load_cycles(
        fmt::format("copy.u8 @u, @g+{}, bursts=128, length=8, gap=(0, 56), bypass=1", offset));
  };
  CHECK(bursts(256) == 4 * kMiss + 32 * 256 / kPort);
  CHECK(bursts(384) == 8 * kMiss + 16 * 256 / kPort);
}

TEST_CASE("cores share DRAM, between reads and writes too") {
  constexpr int kBytes = 1 << 20;
  const std::string reads = sweep("r", kBytes, 1, "@u, %at, bypass=1");
  CHECK(core_cycles(round_chip(), kMemory + reads, 2) == near(1.0 * kBytes / kWindowBytes * kMiss));
  CHECK(core_cycles(round_chip(), kMemory + reads, 16) == near(16.0 * kBytes / kDram));
  const Timing both =
      time_of(round_chip(),
              kMemory + reads + sweep("w", kBytes, 1, "%at, @u+65536, bypass=1", 16 * kBytes), 16);
  CHECK(both.cycles - both.launch_cycles == near(32.0 * kBytes / kDram));
  CHECK(both.peak_global_bytes_per_cycle == near(kDram));
  for (const CoreTiming& core : both.cores) {
    CHECK(core.cycles == near(32.0 * kBytes / kDram));
  }
}

TEST_CASE("what fits in the cache is read again at its rate, and what does not at DRAM's") {
  const auto second_passes = [](int bytes) {
    const auto run = [&](int passes) {
      return core_cycles(round_chip(), kMemory + sweep("r", bytes / 16, passes, "@u, %at"), 16);
    };
    return (run(9) - run(1)) / 8;
  };
  CHECK(second_passes(kCacheBytes) == near(1.0 * kCacheBytes / kCacheRate));
  CHECK(second_passes(2 * kCacheBytes) == near(2.0 * kCacheBytes / kDram));
}

TEST_CASE("writes reach DRAM only when the cache evicts them") {
  const Chip chip = changed(round_chip(), {{"dram.peak_gb_per_s", "32"}});
  const auto write = [&](int bytes) {
    return core_cycles(chip, kMemory + sweep("w", bytes / 16, 1, "%at, @u"), 16);
  };
  CHECK(write(kCacheBytes) < kCacheBytes / kCacheRate + 500);
  CHECK(write(9 * kCacheBytes) == near(8.0 * kCacheBytes / 32));
}

/// The cycles of one copy that DRAM, at a byte a cycle, holds up; without its latency.
int64_t dram_cycles(const char* overhead, const char* bytes, const std::string& copies) {
  const Chip chip = changed(round_chip(), {{"dram.peak_gb_per_s", "1"}, {overhead, bytes}});
  const Timing timing = time_of(chip, kMemory + copies);
  const auto& pipes = timing.cores[0].pipes;
  const int64_t stores = pipes[chip.pipe_id("mte3")].busy;
  return stores > 0 ? stores - kHit : pipes[chip.pipe_id("mte2")].busy - kMiss;
}

TEST_CASE("DRAM charges for each request, each page that a load opens and each write") {
  const std::string dense = "copy.u8 @u, @g, length=256, bypass=1";
  const std::string rows = "copy.u8 @u, @g, bursts=16, length=4, gap=(0, 252), bypass=1";
  CHECK(dram_cycles("dram.request_overhead_bytes", "100", dense) == 8192 + 16 * 100);
  CHECK(dram_cycles("dram.request_overhead_bytes", "100", rows) == 2048 + 16 * 100);
  CHECK(dram_cycles("dram.page_overhead_bytes", "100", dense) == 8192 + 2 * 100);
  CHECK(dram_cycles("dram.page_overhead_bytes", "100", rows) == 2048 + 16 * 100);
  CHECK(dram_cycles("dram.write_overhead_bytes", "100", dense) == 8192);
  CHECK(dram_cycles("dram.write_overhead_bytes", "100", "copy.u8 @g, @u, length=256, bypass=1") ==
        8192 + 16 * 100);
}

TEST_CASE("a sustained rate in a chip file holds whatever the overheads are") {
  const Chip chip =
      changed(round_chip(), {{"dram.gb_per_s", "1"}, {"dram.request_overhead_bytes", "100"}});
  CHECK(busy(chip, "mte2", kMemory + "copy.u8 @u, @g, length=256") == kMiss + 8192);
}

TEST_CASE("a burst that misses fetches the lines at its ends again") {
  Cache cache(kCacheBytes, 512);
  CHECK(cache.access(2, {2048, 2048, 1}, false).missed_lines == 5);
  const Cache::Outcome next = cache.access(2050, {2048, 2048, 1}, false);
  CHECK(next.missed_lines == 4);
  CHECK(next.refetched_lines == 1);
  CHECK(cache.access(2050, {2048, 2048, 1}, false).refetched_lines == 0);
  // Whole lines that it holds are not.
  CHECK(cache.access(0, {8192, 8192, 1}, false).refetched_lines == 0);
}

TEST_CASE("cores that load the same lines at once are served more slowly") {
  constexpr int kCores = 16;
  constexpr int kBytes = 1 << 20;
  const Chip chip = changed(round_chip(), {{"dma.shared_line_slowdown", "2"}});
  const std::string own = sweep("r", kBytes, 1, "@u, %at, bypass=1");
  std::string same = own;
  same.replace(same.find("block_id"), 8, "block_id\nmov %base, 0");
  CHECK(core_cycles(chip, kMemory + own, kCores) == near(1.0 * kCores * kBytes / kDram));
  // All but the first to ask.
  CHECK(core_cycles(chip, kMemory + same, kCores) == near((2.0 * kCores - 1) * kBytes / kDram));
}

TEST_CASE("DRAM's latency grows with the square of its load") {
  constexpr int kLoaded = 1000;
  constexpr int kCopies = 500;
  const Chip chip =
      changed(round_chip(), {{"dram.peak_gb_per_s", "8"}, {"dram.loaded_latency_cycles", "1000"}});
  const double period =
      static_cast<double>(core_cycles(
          chip, kMemory + times(kCopies, "copy.u8 @u, @g, length=64, bypass=1\nbarrier all\n"))) /
      kCopies;
  constexpr double kDramCycles = 2048.0 / 8;
  const double load = kDramCycles / period;
  CHECK(period == near(kDramCycles + kMiss + kLoaded * load * load));
  CHECK(period > 1.1 * (kDramCycles + kMiss));
}

TEST_CASE("a store waits behind loads that bypass the cache, and not behind misses") {
  const Chip chip = changed(round_chip(), {{"dram.peak_gb_per_s", "1"}});
  const auto store = [&](int bypass) {
    return busy(chip, "mte3",
                kMemory + fmt::format("copy.u8 @u, @g, length=256, bypass={}\n"
                                      "copy.u8 @g+65536, @u+65536, length=16",
                                      bypass));
  };
  CHECK(store(0) < kHit + 2 * kLeast);
  CHECK(store(1) == near(kHit + 8192));
}

TEST_CASE("the cache starts empty, with the inputs, or with lines to write back") {
  const auto load = [](const char* contents) {
    return busy(changed(round_chip(), {{"dram.peak_gb_per_s", "1"}, {"cache.at_launch", contents}}),
                "mte2",
                ".workspace g u8 8192 zeroed\n.buffer u ub 0 8192\ncopy.u8 @u, @g, length=256");
  };
  CHECK(load("empty") == kMiss + 8192);
  CHECK(load("inputs") == kHit + 8192 / kPort);
  CHECK(load("dirty") == kMiss + 2 * 8192);
}

TEST_CASE("the cache takes addresses below 0, where a faulty copy may start") {
  Cache cache(kCacheBytes, 512);
  CHECK(cache.access(-4, {1024, 1024, 1}, false).missed_lines == 3);
  CHECK(cache.access(-4, {1024, 1024, 1}, false).missed_lines == 0);
}

TEST_CASE("the BM1684X slows short runs and copies that touch few pages") {
  const Chip chip = load_chip("bm1684x");
  const double rate = chip.timing->dma[Path::load].bytes_per_cycle;
  const auto load = [&](const char* settings) {
    return busy(chip, "gdma",
                fmt::format(".workspace g f32 1048576 zeroed\n.buffer m lmem 0 65536\n"
                            "copy.f32 @m, @g, {}",
                            settings));
  };
  CHECK(load("shape=(1, 64, 1, 64)") == std::floor(16384 / rate));
  CHECK(load("shape=(1, 128, 1, 32)") == std::floor(2 * 16384 / rate));
  CHECK(load("shape=(1, 1, 1, 1024)") == std::floor(4 * 4096 / rate));
  CHECK(load("shape=(1, 1, 1, 1025)") == std::floor(2 * 4100 / rate));
  CHECK(load("shape=(1, 8, 16, 32), stride1=(0, 1024, 64, 1)") == std::floor(2 * 16384 / rate));
}

TEST_CASE("a parallel region costs the longer of its engines") {
  const Chip chip = load_chip("bm1684x");
  const std::string memory = ".workspace g f32 1048576 zeroed\n.buffer m lmem 0 262144 zeroed\n";
  const std::string load = "copy.f32 @m, @g, shape=(1, 64, 1, 64)\n";
  const std::string abs = "vabs.f32 @m+65536, @m+131072, shape=(1, 64, 100, 16)\n";
  const int64_t load_time = core_cycles(chip, memory + load);
  CHECK(core_cycles(chip, memory + load + abs) == load_time + 100);
  const Timing region =
      time_of(chip, memory + "parallel_begin\n" + load + abs + "parallel_end\n" + abs);
  CHECK(region.cycles == load_time + 100);
  CHECK(region.cores[0].overlap_cycles == 100);
  CHECK(region.cores[0].dma_cycles == load_time);
}

TEST_CASE("a wait ends a flag's delay after the set, wherever the program puts it") {
  const Chip& chip = round_chip();
  const ChipTiming& timing = *chip.timing;
  const std::string load = "copy.u8 @u, @g, length=256\n";
  const std::string set = "set_flag mte2, v, 0\n";
  const std::string use = "wait_flag mte2, v, 0\nvabs.f16 @u, @u, repeat=32\n";
  const int64_t expected = timing.scalar.issue_cycles + kMiss + 8192 / kPort + timing.flag_cycles +
                           32 + timing.vector.latency_cycles;
  CHECK(core_cycles(chip, kMemory + load + set + use) == expected);
  CHECK(core_cycles(chip, kMemory + load + use + set) == expected);
}

TEST_CASE("issue stalls once a queue is full") {
  const Chip chip = changed(round_chip(), {{"pipe.v.queue_depth", "5"}});
  const auto stalled = [&](int count) {
    return time_of(chip, kMemory + times(count, "vabs.f16 @u, @u, repeat=200\n"))
        .cores[0]
        .pipes[kScalarPipe]
        .stalled[static_cast<size_t>(StallReason::queue_full)];
  };
  // One runs and five wait. The next is issued when the second starts.
  CHECK(stalled(6) == 0);
  CHECK(stalled(7) == 200 - 6 * chip.timing->scalar.issue_cycles);
}

TEST_CASE("cores leave a barrier together, and each adds to the launch") {
  const ChipTiming& timing = *round_chip().timing;
  const Timing run =
      time_of(round_chip(),
              "special r0, block_id\nbne r0, 2, meet\ndiv r0, r0, 3\nmeet: core_barrier all", 3);
  for (const CoreTiming& core : run.cores) {
    CHECK(core.cycles == 2 * timing.scalar.alu_cycles + timing.scalar.divide_cycles +
                             timing.scalar.sync_cycles + timing.core_barrier_cycles);
  }
  CHECK(run.cycles - run.cores[0].cycles ==
        timing.launch_cycles + 2 * timing.launch_cycles_per_core);
}

}  // namespace
}  // namespace npusim::timing_tests
