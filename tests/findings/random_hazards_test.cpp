// Random programs against naive models of overlapping buffers, the data cache, 32-bit wraps and
// control registers.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>
#include <string>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

class Writing {
 public:
  explicit Writing(unsigned seed) : random_(seed) {}

  int pick(int choices) { return static_cast<int>(random_() % choices); }
  /// Returns the number of its first line.
  int emit(const std::string& lines) {
    const int first = 1 + static_cast<int>(std::ranges::count(text, '\n'));
    text += lines + "\n";
    return first;
  }
  /// A loop over bytes, which goes through the interpreter's unchecked path.
  int scalar(bool stores, const std::string& buffer, int begin, int end) {
    return 1 + emit(fmt::format("mov %i, {0}\nl{1}: {2}\nadd %i, %i, 1\nblt %i, {3}, l{1}", begin,
                                text.size(),
                                stores ? fmt::format("st.u8 @{}, %i, 1", buffer)
                                       : fmt::format("ld.u8 %v, @{}, %i", buffer),
                                end));
  }
  [[nodiscard]] std::set<int> lines_with(FindingKind kind) const {
    const Outcome outcome = run_assembly(text);
    REQUIRE(outcome.completed);
    std::set<int> lines;
    for (const Finding& finding : outcome.findings) {
      CHECK((finding.kind != FindingKind::race && finding.kind != FindingKind::core_overlap));
      if (finding.kind == kind) {
        lines.insert(static_cast<int>(finding.site.line));
      }
    }
    return lines;
  }

  std::string text;

 private:
  std::mt19937 random_;
};

/// Runs `is_faulty(program)` for many seeds, and wants a fair share of each answer.
template <class Check>
void for_each_seed(Check is_faulty) {
  constexpr unsigned kSeeds = 300;
  unsigned faulty = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Writing program(seed);
    faulty += is_faulty(program) ? 1 : 0;
  }
  CHECK(faulty > kSeeds / 10);
  CHECK(faulty < kSeeds - kSeeds / 10);
}

TEST_CASE("overlapping buffers agree with a model of each byte's last writer") {
  for_each_seed([](Writing& program) {
    constexpr int kSize = 128;
    program.emit(".workspace w u8 128 zeroed\n.scoped b0 ub\n.scoped b1 ub\n.scoped b2 ub");
    struct Write {
      int time = -1;
      int buffer = 0;
    };
    std::array<Write, 2 * size_t{kSize} + 32> bytes{};
    std::array<int, 3> address{};
    std::array<int, 3> opened{-1, -1, -1};
    std::set<int> expected;
    for (int time = 0; time < 14; ++time) {
      const int id = program.pick(3);
      const std::string name = fmt::format("b{}", id);
      if (opened[id] < 0 || program.pick(8) == 0) {
        const bool frees = opened[id] >= 0 && program.pick(2) == 0;
        address[id] = 32 * program.pick(6);
        opened[id] = frees ? -1 : time;
        program.emit(frees ? "free @" + name
                           : fmt::format("alloc @{}, {}, {}", name, address[id], kSize));
        continue;
      }
      const bool writes = program.pick(2) == 0;
      const int unit = program.pick(3);
      const int begin = unit == 0 ? program.pick(64) : 32 * program.pick(3);
      const int size = unit == 2 ? 32 * (1 + program.pick(2)) : 1 + program.pick(64);
      const std::string at = fmt::format("@{}+{}", name, begin);
      const int line =
          unit == 0 ? program.scalar(writes, name, begin, begin + size)
          : unit == 1
              ? program.emit(fmt::format(fmt::runtime(writes ? "vdup.u8 {0}, 1, mask={1}"
                                                             : "vadd.u8 {0}, {0}, {0}, mask={1}"),
                                         at, size))
              : program.emit(fmt::format("copy.u8 {}, {}, length={}", writes ? at : "@w",
                                         writes ? "@w" : at, size / 32));
      program.emit("barrier all");
      for (int byte = address[id] + begin; byte < address[id] + begin + size; ++byte) {
        if (!writes && bytes.at(byte).time > opened[id] && bytes[byte].buffer != id) {
          expected.insert(line);
        }
        if (writes || unit == 1) {
          bytes.at(byte) = {time, id};
        }
      }
    }
    INFO(program.text);
    REQUIRE(program.lines_with(FindingKind::buffer_overlap) == expected);
    return !expected.empty();
  });
}

/// Real write-back caches that never evict, over bytes that hold the time of their write.
class NaiveCaches {
 public:
  static constexpr int kBytes = 192;

  void access(int core, bool is_scalar, bool writes, int byte) {
    const int number = byte / kLine;
    int* held = &memory_[byte];
    if (is_scalar) {
      const auto [line, is_new] = caches_[core].try_emplace(number);
      if (is_new) {
        std::copy_n(&memory_[size_t{kLine} * number], kLine, line->second.bytes.begin());
      }
      line->second.is_dirty = line->second.is_dirty || writes;
      held = &line->second.bytes[byte % kLine];
    }
    if (writes) {
      const auto rival = caches_[1 - core].find(number);
      went_wrong = went_wrong || (rival != caches_[1 - core].end() && rival->second.is_dirty);
      *held = newest_[byte] = ++time_;
    }
    went_wrong = went_wrong || *held != newest_[byte];
  }
  void flush(int core, int byte) {
    const auto line = caches_[core].extract(byte / kLine);
    for (int i = 0; line && line.mapped().is_dirty && i < kLine; ++i) {
      const int at = byte / kLine * kLine + i;
      memory_[at] = line.mapped().bytes[i];
      went_wrong = went_wrong || memory_[at] != newest_[at];
    }
  }
  void flush_all(int core) {
    for (int byte = 0; byte < kBytes; byte += kLine) {
      flush(core, byte);
    }
  }

  bool went_wrong = false;

 private:
  static constexpr int kLine = 64;
  struct Line {
    std::array<int, kLine> bytes{};
    bool is_dirty = false;
  };

  std::array<int, kBytes> memory_{};
  std::array<int, kBytes> newest_{};
  std::array<std::map<int, Line>, 2> caches_;
  int time_ = 0;
};

TEST_CASE("stale-cache is reported exactly where real caches would lose a write") {
  for_each_seed([](Writing& program) {
    NaiveCaches model;
    program.emit(
        ".cores 2\n.workspace w u8 192 zeroed\n.buffer a ub 0 64 zeroed\nspecial %id, block_id");
    for (int phase = 1 + program.pick(4); phase > 0; --phase) {
      const int core = program.pick(2);
      program.emit(fmt::format("bne %id, {}, done{}", core, phase));
      for (int step = 1 + program.pick(3); step > 0; --step) {
        const bool is_scalar = program.pick(3) != 0;
        const bool writes = program.pick(2) == 0;
        const int begin = program.pick(NaiveCaches::kBytes - 32);
        const int end = begin + (is_scalar ? 1 + program.pick(24) : 32);
        if (is_scalar) {
          program.scalar(writes, "w", begin, end);
        } else {
          program.emit(fmt::format(
              fmt::runtime(writes ? "copy.u8 @w+{}, @a, length=1" : "copy.u8 @a, @w+{}, length=1"),
              begin));
        }
        program.emit("barrier all");
        for (int byte = begin; byte < end; ++byte) {
          model.access(core, is_scalar, writes, byte);
        }
        if (const int flush = program.pick(5); flush == 0) {
          program.emit("dcache_flush_all");
          model.flush_all(core);
        } else if (flush == 1) {
          program.emit(fmt::format("dcache_flush @w+{}", begin));
          model.flush(core, begin);
        }
      }
      program.emit(fmt::format("done{}: core_barrier all", phase));
    }
    model.flush_all(0);
    model.flush_all(1);
    INFO(program.text);
    REQUIRE(program.lines_with(FindingKind::stale_cache).empty() == !model.went_wrong);
    return model.went_wrong;
  });
}

TEST_CASE("state-misuse is reported exactly where a kernel depends on, or harms, its neighbours") {
  for_each_seed([](Writing& program) {
    std::set<int> expected;
    // For each register that the kernel has set, the line that left it changed, or 0.
    std::map<std::string, int> changed;
    for (int step = 0; step < 3; ++step) {
      const std::string name = std::array{"mask", "counter", "atomic"}[program.pick(3)];
      const int changes = program.pick(3) == 0 ? 1 : 0;
      if (name != "mask") {
        changed[name] = changes * program.emit(fmt::format("set_control {}, {}", name, changes));
      } else if (program.pick(3) != 0) {
        changed[name] = changes * program.emit(fmt::format("set_mask -1, {}", changes - 1));
      } else if (const int line = program.emit("get_control %low, mask_low");
                 !changed.contains(name)) {
        expected.insert(line);
      }
    }
    for (const auto& [name, line] : changed) {
      expected.insert(line);
    }
    expected.erase(0);
    INFO(program.text);
    REQUIRE(program.lines_with(FindingKind::state_misuse) == expected);
    return !expected.empty();
  });
}

TEST_CASE("integer-overflow is reported exactly where 64 bits would give another address") {
  for_each_seed([](Writing& program) {
    int64_t exact = program.pick(1 << 16);
    auto wrapped = static_cast<int32_t>(exact);
    program.emit(fmt::format(".workspace w u8 4294967296\nmov %x, {}", exact));
    for (int step = 0; step < 3; ++step) {
      const int operation = program.pick(5);
      const int64_t b = operation == 0   ? program.pick(1 << 12)
                        : operation == 1 ? program.pick(12)
                        : operation == 2 ? 1 + program.pick(64)
                                         : program.pick(INT32_MAX);
      const auto apply = [&](int64_t a) {
        return std::array{a * (operation == 0 ? b : 1), a * (int64_t{1} << b % 12),
                          a / std::max<int64_t>(b, 1), a + b, a - b}[operation];
      };
      program.emit(fmt::format("{}.i32 %x, %x, {}",
                               std::array{"mul", "shl", "div", "add", "sub"}[operation], b));
      exact = apply(exact);
      wrapped = static_cast<int32_t>(apply(wrapped));
    }
    program.emit("cvt.i64.i32 %x, %x\nld.u8 %v, @w+2147483648, %x");
    INFO(program.text);
    REQUIRE(program.lines_with(FindingKind::integer_overflow).empty() == (exact == wrapped));
    return exact != wrapped;
  });
}

}  // namespace
}  // namespace npusim::test
