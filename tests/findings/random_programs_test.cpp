// Random programs must give the values and the findings of the naive model.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

#include "tests/findings/naive_model.h"
#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

constexpr int kSlotBytes = 512;
constexpr int kSlots = 4;
constexpr int kLongestLoop = 90;
constexpr int kTensorBytes = 96 * kLongestLoop + 2048;
constexpr std::array<const char*, 4> kPipeNames{"s", "v", "mte2", "mte3"};

/// Writes a loop as assembly, and as steps of the model that take the loop's offset into GM.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    cores = 1 + pick(2);
    trips_ = pick(8) == 0 ? kLongestLoop : 1 + pick(3);
    trip_bytes_ = 32 * pick(4);
    core_bytes_ = pick(2) == 0 ? 1024 : 32 * pick(8);
    const int carefulness = pick(4);
    emit(fmt::format(".cores {}", cores));
    emit(fmt::format(".input x u8 {}", kTensorBytes));
    emit(fmt::format(".output y u8 {}", kTensorBytes));
    emit(fmt::format(".buffer a ub 0 {}", kSlots * kSlotBytes));
    emit(fmt::format("special %at, block_id"));
    emit(fmt::format("mul %at, %at, {}", core_bytes_));
    emit("mov %trip, 0");
    emit("loop:");
    NaivePipe last = kS;
    for (int count = 2 + pick(7); count > 0; --count) {
      const auto pipe = static_cast<NaivePipe>(pick(4));
      if (pick(4) <= carefulness) {
        order(last, pipe);
      }
      toggle_flag(static_cast<NaivePipe>(pick(4)), static_cast<NaivePipe>(pick(4)));
      pipe == kS ? scalar() : pipe == kV ? vector() : copy(pipe);
      last = pipe;
    }
    for (const auto& [from, to] : std::set(raised_)) {
      toggle_flag(from, to);
    }
    if (carefulness > 1) {
      order(last, kS);
    }
    emit(fmt::format("add %at, %at, {}", trip_bytes_));
    emit("add %trip, %trip, 1");
    emit(fmt::format("blt %trip, {}, loop", trips_));
  }

  void run(NaiveModel& model) const {
    for (int core = 0; core < cores; ++core) {
      model.begin_core();
      for (int trip = 0; trip < trips_; ++trip) {
        for (const Step& step : steps_) {
          step(model, core * core_bytes_ + trip * trip_bytes_);
        }
      }
    }
  }

  std::string text;
  int cores = 1;

 private:
  using Step = std::function<void(NaiveModel&, int)>;

  int pick(int choices) { return static_cast<int>(random_() % choices); }
  int emit(const std::string& line) {
    text += line + "\n";
    return ++lines_;
  }

  void add_work(NaivePipe pipe, int line, const std::vector<Assignment>& assignments) {
    steps_.emplace_back([=](NaiveModel& model, int at) {
      std::vector<Assignment> moved = assignments;
      for (Assignment& assignment : moved) {
        assignment.to.offset += assignment.to.memory == kUb ? 0 : at;
        for (Place& place : assignment.from) {
          place.offset += place.memory == kUb ? 0 : at;
        }
      }
      model.work(pipe, line, moved);
    });
  }

  void toggle_flag(NaivePipe from, NaivePipe to) {
    if (from == to) {
      return;
    }
    const bool sets = raised_.insert({from, to}).second;
    if (!sets) {
      raised_.erase({from, to});
    }
    emit(fmt::format("{}_flag {}, {}, 0", sets ? "set" : "wait", kPipeNames[from], kPipeNames[to]));
    steps_.emplace_back([=](NaiveModel& model, int) {
      sets ? model.set_flag(from, to) : model.wait_flag(from, to);
    });
  }

  void order(NaivePipe first, NaivePipe second) {
    if (pick(6) == 0) {
      emit("barrier all");
      steps_.emplace_back([](NaiveModel& model, int) { model.barrier_all(); });
    } else if (first == second && first != kS) {
      emit(fmt::format("barrier {}", kPipeNames[first]));
      steps_.emplace_back([=](NaiveModel& model, int) { model.barrier(first); });
    } else {
      for (int toggles = raised_.contains({first, second}) ? 3 : 2; toggles > 0; --toggles) {
        toggle_flag(first, second);
      }
    }
  }

  void copy(NaivePipe pipe) {
    const int bursts = 1 + pick(3);
    const int blocks = 1 + pick(2);
    const int local = kSlotBytes * pick(kSlots) + 32 * pick(3);
    const int global = pick(2) == 0 ? 32 * pick(4) : pick(128);
    const int local_gap = pick(3);
    const int global_gap = pick(3);
    const bool loads = pipe == kMte2;
    std::vector<Assignment> assignments;
    for (int burst = 0; burst < bursts; ++burst) {
      for (int byte = 0; byte < 32 * blocks; ++byte) {
        const Place in_ub{kUb, local + 32 * burst * (blocks + local_gap) + byte};
        const Place in_gm{loads ? kX : kY, global + 32 * burst * (blocks + global_gap) + byte};
        assignments.push_back(loads ? Assignment{in_ub, {in_gm}} : Assignment{in_gm, {in_ub}});
      }
    }
    emit(fmt::format("add %gm, %at, @{}+{}", loads ? "x" : "y", global));
    const std::string ends =
        loads ? fmt::format("@a+{}, %gm, gap=({}, {})", local, local_gap, global_gap)
              : fmt::format("%gm, @a+{}, gap=({}, {})", local, global_gap, local_gap);
    add_work(pipe, emit(fmt::format("copy.u8 {}, bursts={}, length={}", ends, bursts, blocks)),
             assignments);
  }

  void vector() {
    // Two repeats of two blocks, which no strides make overlap.
    constexpr std::array<std::pair<int, int>, 4> kStrides{{{1, 2}, {2, 1}, {1, 5}, {3, 2}}};
    const bool by_bits = pick(2) == 0;
    const int lanes = 1 + pick(64);
    const uint64_t first_lanes = ~uint64_t{0} >> (64 - lanes);
    const uint64_t mask = !by_bits       ? first_lanes
                          : pick(2) == 0 ? random_() | 1
                                         : 0x3333333333333333 & first_lanes;
    const int repeats = 1 + pick(2);
    const bool adds = pick(3) != 0;
    struct Operand {
      int start;
      int block_stride;
      int repeat_stride;
    };
    std::vector<Operand> operands;
    const int slot = pick(kSlots);
    for (int i = 0; i < (adds ? 3 : 1); ++i) {
      const auto [block_stride, repeat_stride] = kStrides[pick(kStrides.size())];
      const int own_slot = i == 0 ? slot : (slot + 1 + pick(kSlots - 1)) % kSlots;
      const Operand operand{kSlotBytes * own_slot + 32 * pick(3), block_stride, repeat_stride};
      operands.push_back(i == 1 && pick(2) == 0 ? operands[0] : operand);
    }
    const auto constant = static_cast<uint8_t>(adds ? 0 : pick(3));
    std::vector<Assignment> assignments;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (int lane = 0; lane < 64; ++lane) {
        std::vector<Place> places;
        for (const Operand& operand : operands) {
          places.push_back(
              {kUb, operand.start + lane % 32 +
                        32 * (repeat * operand.repeat_stride + lane / 32 * operand.block_stride)});
        }
        if (((mask >> lane) & 1) != 0) {
          assignments.push_back({places[0], {places.begin() + 1, places.end()}, constant});
        }
      }
    }
    const auto list = [&](int Operand::* member, const char* prefix) {
      std::string joined;
      for (const Operand& operand : operands) {
        joined += fmt::format("{}{}{}", joined.empty() ? "" : ", ", prefix, operand.*member);
      }
      return joined;
    };
    add_work(kV,
             emit(fmt::format(
                 "{}.u8 {}{}, {}, repeat={}, blk=({}), rep=({})", adds ? "vadd" : "vdup",
                 list(&Operand::start, "@a+"), adds ? "" : fmt::format(", {}", constant),
                 by_bits ? fmt::format("bits=({:#x}, 0)", mask) : fmt::format("mask={}", lanes),
                 repeats, list(&Operand::block_stride, ""), list(&Operand::repeat_stride, ""))),
             assignments);
  }

  /// A loop that moves bytes one by one, which goes through the interpreter's unchecked path.
  void scalar() {
    const int from = kSlotBytes * pick(kSlots) + pick(96);
    const int to = kSlotBytes * pick(kSlots) + pick(96);
    const int count = 1 + pick(40);
    const int step = 1 + pick(2);
    emit("mov %i, 0");
    const int label = emit(fmt::format("bytes{}:", lines_ + 1));
    const int line = emit(fmt::format("ld.u8 %byte, @a+{}, %i", from));
    emit(fmt::format(".loc {}", line));
    emit(fmt::format("st.u8 @a+{}, %i, %byte", to));
    emit(".loc");
    emit(fmt::format("add %i, %i, {}", step));
    emit(fmt::format("blt %i, {}, bytes{}", count, label));
    emit("mov %byte, 0");
    for (int i = 0; i < count; i += step) {
      add_work(kS, line, {{{kUb, to + i}, {{kUb, from + i}}}});
    }
  }

  std::mt19937_64 random_;
  int trips_ = 1;
  int trip_bytes_ = 0;
  int core_bytes_ = 0;
  int lines_ = 0;
  std::set<std::pair<NaivePipe, NaivePipe>> raised_;
  std::vector<Step> steps_;
};

TEST_CASE("random programs agree with the naive model") {
  std::vector<uint8_t> x(kTensorBytes);
  std::ranges::generate(x, std::mt19937(1));
  std::map<std::string, int> seen;
  for (unsigned seed = 0; seed < 500; ++seed) {
    const RandomProgram program(seed);
    INFO("seed ", seed, "\n", program.text);
    NaiveModel model(x, kTensorBytes, kSlots * kSlotBytes);
    program.run(model);
    const Outcome outcome = run_assembly(program.text, {{"x", bytes_of(x)}}, "", {.threads = 1});
    REQUIRE(outcome.completed);

    std::set<int> racing_lines;
    std::set<FindingKind> kinds;
    for (const Finding& finding : outcome.findings) {
      kinds.insert(finding.kind);
      if (finding.kind == FindingKind::race) {
        racing_lines.insert(static_cast<int>(finding.site.line));
      }
    }
    // Colliding loads leave whole bursts racy, where the model spares bytes equal by chance.
    if (model.loads_collided) {
      REQUIRE(std::ranges::includes(racing_lines, model.racing_lines));
    } else {
      REQUIRE(racing_lines == model.racing_lines);
    }
    REQUIRE(kinds.contains(FindingKind::core_overlap) == model.cores_overlap());
    REQUIRE(kinds.contains(FindingKind::unwritten_output) == model.has_unwritten_output());
    if (!model.cores_overlap()) {
      REQUIRE(kinds.contains(FindingKind::uninitialized) == model.has_undefined_output());
      REQUIRE(outcome.values<uint8_t>("y") == model.y());
    }
    const Outcome threaded = run_assembly(program.text, {{"x", bytes_of(x)}}, "", {.threads = 2});
    REQUIRE(threaded.summary() == outcome.summary());
    REQUIRE(threaded.timing.cycles == outcome.timing.cycles);
    REQUIRE(threaded.tensors == outcome.tensors);

    ++seen[racing_lines.empty() ? "ordered" : "racing"];
    ++seen[model.cores_overlap() ? "overlapping" : "disjoint"];
    ++seen[model.has_undefined_output() ? "undefined" : "defined"];
  }
  REQUIRE(seen.size() == 6);
  for (const auto& [verdict, count] : seen) {
    CHECK_MESSAGE(count >= 25, verdict);
  }
}

}  // namespace
}  // namespace npusim::test
