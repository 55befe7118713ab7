#pragma once

// A deliberately naive model of an Ascend core: every byte keeps every access ever made to it, and
// every pipe the set of accesses that it knows to be complete.

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <vector>

namespace npusim::test {

enum NaivePipe : uint8_t { kS, kV, kMte2, kMte3 };
enum NaiveMemory : uint8_t { kUb, kX, kY };

struct Place {
  NaiveMemory memory;
  int offset;
};

/// One byte-wide result: the sum of its sources, plus a constant.
struct Assignment {
  Place to;
  std::vector<Place> from;
  uint8_t constant = 0;
};

class NaiveModel {
 public:
  NaiveModel(const std::vector<uint8_t>& x, int y_bytes, int ub_bytes);

  void begin_core();
  void work(NaivePipe pipe, int line, const std::vector<Assignment>& assignments);
  void set_flag(NaivePipe from, NaivePipe to);
  void wait_flag(NaivePipe from, NaivePipe to);
  void barrier(NaivePipe pipe);
  void barrier_all();

  [[nodiscard]] std::vector<uint8_t> y() const;
  [[nodiscard]] bool cores_overlap() const;
  [[nodiscard]] bool has_unwritten_output() const;
  [[nodiscard]] bool has_undefined_output() const;

  std::set<int> racing_lines;
  /// Whether two unordered loads wrote different data to one place.
  bool loads_collided = false;

 private:
  struct Touch {
    int id;
    int core;
    NaivePipe pipe;
    bool writes;
  };
  struct Byte {
    uint8_t value = 0xcd;
    bool defined = false;
    bool written = false;
    bool changed = false;
    bool is_racy = false;
    std::vector<Touch> history{};
  };
  using Knowledge = std::vector<bool>;

  Byte& at(Place place) { return memories_[place.memory].at(place.offset); }
  [[nodiscard]] bool is_unordered(const Touch& earlier, NaivePipe pipe) const;
  [[nodiscard]] Knowledge completion(NaivePipe pipe) const;
  void learn(NaivePipe pipe, const Knowledge& knowledge);

  std::array<std::vector<Byte>, 3> memories_;
  int core_ = -1;
  /// The pipe of each piece of work.
  std::vector<NaivePipe> issued_;
  std::array<Knowledge, 4> known_;
  std::map<std::pair<NaivePipe, NaivePipe>, std::deque<Knowledge>> flags_;
};

}  // namespace npusim::test
