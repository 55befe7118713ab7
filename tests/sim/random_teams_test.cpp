// Random mixed programs against a model that keeps, for each pipe, the plain set of accesses that
// it follows.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bitset>
#include <deque>
#include <random>

#include "tests/support/simulation.h"

namespace npusim::test {
namespace {

constexpr int kTeams = 2;
constexpr int kCores = 3 * kTeams;
constexpr int kSlotsInTeam = 4;
constexpr size_t kMostAccesses = 1024;
constexpr std::array kPipeNames{"mte2", "mte3"};

class RandomTeams {
 public:
  /// It makes `faults` accesses that the model finds unordered with another core's.
  RandomTeams(unsigned seed, bool signals_launch, int faults) : random_(seed), faults_(faults) {
    for (int step = 0; step < 2500 && accesses_.size() < kMostAccesses; ++step) {
      const int core = below(kCores);
      const int choice = below(16);
      if (choice < 9) {
        access(core, step > 1500);
      } else if (choice < 12) {
        order_pipes(core);
      } else if (choice < 15) {
        wait(core);
      } else {
        signal(core, signals_launch ? below(3) : 1 + below(2));
      }
    }
    for (int core = 0; core < kCores; ++core) {
      while (wait(core)) {
      }
    }
  }

  [[nodiscard]] bool has_fault() const { return has_fault_; }

  [[nodiscard]] std::string text() const {
    std::string text = fmt::format(
        ".kinds cube=1, vector=2\n.blocks {}\n.workspace w i32 {}\n.buffer a l1 0 65536\n"
        ".buffer u ub 0 65536\n",
        kTeams, 8 * kTeams * kSlotsInTeam);
    // No two stores write the same bytes.
    for (size_t access = 0; access < accesses_.size(); ++access) {
      text += fmt::format(".data a i32 {0},0,0,0,0,0,0,0\n.data u i32 {0},0,0,0,0,0,0,0\n", access);
    }
    text += "special r0, core_id\nspecial r1, core_kind\nmul r1, r1, 4\nadd r0, r0, r1\n";
    for (int core = 0; core < kCores; ++core) {
      text += fmt::format("bne r0, {0}, after{0}\n{1}after{0}:\n", core, cores_[core].code);
    }
    return text;
  }

 private:
  using Known = std::bitset<kMostAccesses>;
  struct Access {
    int core;
    int slot;
    bool writes;
  };
  struct Core {
    std::string code;
    std::array<Known, 2> follows;
    std::array<Known, 2> own;
    /// By mode, which is also the id.
    std::array<std::deque<Known>, 3> signals;
  };

  static bool is_cube(int core) { return core >= 2 * kTeams; }
  static int team_of(int core) { return is_cube(core) ? core - 2 * kTeams : core / 2; }
  int below(int bound) { return static_cast<int>(random_() % bound); }

  void access(int index, bool may_fail) {
    Core& core = cores_[index];
    const int pipe = below(2);
    const int team = below(8) == 0 ? below(kTeams) : team_of(index);
    const Access access{index, team * kSlotsInTeam + below(kSlotsInTeam), pipe == 1};
    bool is_ordered = true;
    for (size_t at = 0; at < accesses_.size(); ++at) {
      const Access& other = accesses_[at];
      if (other.slot == access.slot && (other.writes || access.writes) && !core.follows[pipe][at]) {
        if (other.core == index) {
          return;
        }
        is_ordered = false;
      }
    }
    if (!is_ordered && (!may_fail || faults_ == 0)) {
      return;
    }
    faults_ -= is_ordered ? 0 : 1;
    has_fault_ = has_fault_ || !is_ordered;
    const std::string near =
        fmt::format("@{}+{}", is_cube(index) ? 'a' : 'u', 32 * accesses_.size());
    const std::string far = fmt::format("@w+{}", 32 * access.slot);
    core.code += fmt::format("copy.i32 {}, {}, length=1\n", access.writes ? far : near,
                             access.writes ? near : far);
    core.own[pipe].set(accesses_.size());
    accesses_.push_back(access);
  }

  void order_pipes(int index) {
    Core& core = cores_[index];
    const int from = below(2);
    const int to = below(2);
    core.code += from == to ? fmt::format("barrier {}\n", kPipeNames[to])
                            : fmt::format("set_flag {0}, {1}, 0\nwait_flag {0}, {1}, 0\n",
                                          kPipeNames[from], kPipeNames[to]);
    core.follows[to] |= core.follows[from] | core.own[from];
  }

  void signal(int index, int mode) {
    if (mode == 1 && is_cube(index)) {
      return;
    }
    const auto takes_part = [&](int core) { return mode == 0 || team_of(core) == team_of(index); };
    Known sent;
    for (int setter = 0; setter < kCores; ++setter) {
      if (takes_part(setter) && is_cube(setter) == is_cube(index)) {
        const int pipe = below(2);
        cores_[setter].code += fmt::format("set_core_flag {0}, {1}, {1}\n", kPipeNames[pipe], mode);
        sent |= cores_[setter].follows[pipe] | cores_[setter].own[pipe];
      }
    }
    for (int receiver = 0; receiver < kCores; ++receiver) {
      if (takes_part(receiver) && (is_cube(receiver) == is_cube(index)) == (mode != 2)) {
        cores_[receiver].signals[mode].push_back(sent);
      }
    }
  }

  bool wait(int index) {
    Core& core = cores_[index];
    for (int tried = 0, mode = below(3); tried < 3; ++tried, mode = (mode + 1) % 3) {
      if (!core.signals[mode].empty()) {
        core.code += fmt::format("wait_core_flag {}\n", mode);
        for (Known& known : core.follows) {
          known |= core.signals[mode].front();
        }
        core.signals[mode].pop_front();
        return true;
      }
    }
    return false;
  }

  std::mt19937 random_;
  int faults_;
  bool has_fault_ = false;
  std::array<Core, kCores> cores_;
  std::vector<Access> accesses_;
};

TEST_CASE("an overlap between cores is seen exactly when no chain of flags orders it") {
  Listener listener;
  int faulty = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const RandomTeams program(seed, seed % 2 == 0, seed % 3 == 0 ? 0 : 1);
    const std::string text = program.text();
    const Outcome outcome = run_assembly(text, {}, "", {.threads = 2});
    INFO(outcome.summary());
    REQUIRE(outcome.completed);
    // An overlap on which no output depends leaves a note.
    const auto count = [&](FindingKind kind) {
      return std::ranges::count(outcome.findings, kind, &Finding::kind);
    };
    CHECK((count(FindingKind::core_overlap) + std::ssize(outcome.notes) > 0) ==
          program.has_fault());
    CHECK(count(FindingKind::race) == 0);
    faulty += program.has_fault() ? 1 : 0;

    const Outcome traced = run_assembly(text, {}, "", {.listeners = {&listener}});
    CHECK(traced.summary() == outcome.summary());
    CHECK(traced.timing.cycles == outcome.timing.cycles);
  }
  CHECK(faulty == 16);
}

}  // namespace
}  // namespace npusim::test
