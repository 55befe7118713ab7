#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/memory/span.h"

namespace npusim {

/// A set of byte positions: a three-level bitmap that keeps bits only for pages partly in the set,
/// so long ranges cost next to nothing and scattered bytes constant time. It holds no negative one.
class ByteSet {
 public:
  void add(Range range) { assign<true>(range); }
  void remove(Range range) { assign<false>(range); }
  void add(const Span& span);
  void remove(const Span& span);
  void clear() { groups_.clear(); }

  /// True until the first add() after a clear().
  [[nodiscard]] bool untouched() const { return groups_.empty(); }
  [[nodiscard]] bool contains(Range range) const {
    return in_full_words(range) || find<false>(range) >= range.end;
  }
  [[nodiscard]] bool meets(Range range) const { return find<true>(range) < range.end; }
  [[nodiscard]] bool contains(const Span& span) const { return first_of<false>(span).empty(); }
  /// The first of the span's bytes that are in the set; empty if there are none.
  [[nodiscard]] Range first_within(const Span& span) const { return first_of<true>(span); }

  /// The first position in `range` that is in the set (or not), or `range.end`.
  template <bool kMember>
  [[nodiscard]] int64_t find(Range range) const;

  /// Replaces `code`. Sets that give the same code have the same members in `range`.
  void encode(Range range, std::vector<uint64_t>& code) const;

  /// Calls `visit(Range)` for each stretch of `range` that is in the set (or not).
  template <bool kMember, class Visit>
  void for_each(Range range, Visit visit) const {
    while ((range.begin = find<kMember>(range)) < range.end) {
      const int64_t end = find<!kMember>(range);
      visit(Range{range.begin, end});
      range.begin = end;
    }
  }

 private:
  static constexpr int kWordShift = 6;
  static constexpr int kPageShift = 12;
  static constexpr int kGroupShift = 18;

  /// Which of 64 children are wholly in the set, and which have any byte in it. Only the children
  /// that are partly in the set hold anything themselves.
  struct Summary {
    uint64_t all;
    uint64_t any;
  };
  struct Page : Summary {
    std::array<uint64_t, 64> words;
  };
  struct Group : Summary {
    std::unique_ptr<std::array<Page, 64>> pages;
  };

  /// A bit for each child of 2^shift bytes that the range meets; it lies within one parent.
  static uint64_t children(Range range, int shift) {
    return (~uint64_t{0} << ((range.begin >> shift) & 63)) &
           (~uint64_t{0} >> (~((range.end - 1) >> shift) & 63));
  }
  /// Whether it lies within one page, and there in words that are wholly in the set.
  [[nodiscard]] bool in_full_words(Range range) const {
    const auto index = static_cast<uint64_t>(range.begin) >> kGroupShift;
    if (((range.begin ^ (range.end - 1)) >> kPageShift) != 0 || index >= groups_.size()) {
      return false;
    }
    const Group& group = groups_[index];
    const int64_t page = (range.begin >> kPageShift) & 63;
    return (group.all >> page & 1) != 0 ||
           ((group.any >> page & 1) != 0 &&
            (children(range, kWordShift) & ~(*group.pages)[page].all) == 0);
  }
  template <bool kMember>
  [[nodiscard]] Range first_of(const Span& span) const;
  /// Adds whole words, or more of one word, to a page that is partly in the set and stays so. False
  /// in any other case.
  bool add_in_page(Range range);
  template <bool kMember>
  void assign(Range range);
  template <bool kMember>
  static void assign_in_page(Group& group, Range range);

  std::vector<Group> groups_;
};

}  // namespace npusim
