#pragma once

// A deliberately naive model of an Ascend core: every byte keeps every access ever made to it, and
// every pipe the set of accesses that it knows to be complete.

#include <array>
#include <compare>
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

  auto operator<=>(const Place&) const = default;
};

/// One byte-wide result.
struct Assignment {
  enum class Rule : uint8_t {
    move,     ///< Of the one source.
    sum,      ///< Of the sources and the constant.
    compare,  ///< Bit k says whether source k is at least the constant.
    select,   ///< The second source if bit `constant` of the first is 1, else the third.
  };
  Place to;
  std::vector<Place> from;
  uint8_t constant = 0;
  Rule rule = Rule::move;
  int repeat = 0;
};

/// What may overlap within one instruction.
enum class NaiveOverlap : uint8_t {
  nothing,
  /// No repeat reads what an earlier one wrote.
  own_repeat,
  /// Also, a source that meets the destination in a repeat coincides with it there.
  in_place,
};

class NaiveModel {
 public:
  NaiveModel(const std::vector<uint8_t>& x, int y_bytes, int ub_bytes);

  void begin_core();
  void work(NaivePipe pipe, int line, const std::vector<Assignment>& assignments,
            NaiveOverlap overlap);
  /// Makes `y` start as zeros.
  void clear_y();
  void set_flag(NaivePipe from, NaivePipe to);
  void wait_flag(NaivePipe from, NaivePipe to);
  void barrier(NaivePipe pipe);
  void barrier_all();

  [[nodiscard]] std::vector<uint8_t> y() const;
  [[nodiscard]] bool cores_overlap() const;
  [[nodiscard]] bool has_unwritten_output() const;
  /// The bytes of `y` that were written with undefined data.
  [[nodiscard]] std::vector<int> undefined_output() const;
  /// The lines that first read the unwritten bytes that one of them comes from.
  [[nodiscard]] const std::set<int>& first_uses(int offset) const {
    return memories_[kY].at(offset).first_uses;
  }

  std::set<int> racing_lines;
  /// After such a line the values mean nothing.
  std::set<int> self_overlapping_lines;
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
    uint8_t undefined_bits = 0xff;
    std::set<int> first_uses{};
    bool written = false;
    bool changed = false;
    bool is_racy = false;
    std::vector<Touch> history{};
  };
  using Knowledge = std::vector<bool>;

  Byte& at(Place place) { return memories_[place.memory].at(place.offset); }
  Byte evaluate(const Assignment& assignment, int line);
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
