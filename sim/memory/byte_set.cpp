#include "sim/memory/byte_set.h"

#include <bit>

namespace npusim {
namespace {

constexpr uint64_t kAll = ~uint64_t{0};

int64_t next_boundary(int64_t position, int shift) { return ((position >> shift) + 1) << shift; }

void set_bits(uint64_t& word, uint64_t bits, bool value) {
  word = value ? word | bits : word & ~bits;
}

}  // namespace

template <bool kMember>
int64_t ByteSet::find(Range range) const {
  const auto some = [](const Summary& summary) { return kMember ? summary.any : ~summary.all; };
  const auto every = [](const Summary& summary) { return kMember ? summary.all : ~summary.any; };
  int64_t at = kMember ? std::max<int64_t>(range.begin, 0) : range.begin;
  // Moves `at` on to the first of these children from its own on, or else past their parent.
  const auto skip_to = [&at](uint64_t children, int shift) {
    const uint64_t rest = children >> (at >> shift & 63);
    if (rest == 0) {
      at = next_boundary(at, shift + 6);
    } else if ((rest & 1) == 0) {
      at = ((at >> shift) + std::countr_zero(rest)) << shift;
    }
    return rest != 0;
  };
  const auto is_among = [&at](uint64_t children, int shift) {
    return (children >> (at >> shift & 63) & 1) != 0;
  };
  while (at < range.end) {
    const auto index = static_cast<uint64_t>(at) >> kGroupShift;
    if (index >= groups_.size()) {
      return kMember ? range.end : at;
    }
    const Group& group = groups_[index];
    if (!skip_to(some(group), kPageShift)) {
      continue;
    }
    if (is_among(every(group), kPageShift)) {
      break;
    }
    const Page& page = (*group.pages)[at >> kPageShift & 63];
    if (!skip_to(some(page), kWordShift)) {
      continue;
    }
    if (is_among(every(page), kWordShift)) {
      break;
    }
    if (const uint64_t word = page.words[at >> kWordShift & 63];
        skip_to(kMember ? word : ~word, 0)) {
      break;
    }
  }
  return std::min(at, range.end);
}

template <bool kMember>
Range ByteSet::first_of(const Span& span) const {
  // Skips from one sought byte to the next, so that the runs between them cost nothing.
  int64_t index = 0;
  for (Range rest = span.bounds(); (rest.begin = find<kMember>(rest)) < rest.end;) {
    if (span.run(index).end <= rest.begin && span.run(++index).end <= rest.begin) {
      index = span.runs_meeting(rest).begin;
    }
    const Range run = span.run(index);
    if (run.begin <= rest.begin) {
      return {rest.begin, find<!kMember>({rest.begin, run.end})};
    }
    rest.begin = run.begin;
  }
  return {};
}

template <bool kMember>
void ByteSet::assign_in_page(Group& group, Range range) {
  const uint64_t page_bit = children(range, kPageShift);
  if (((kMember ? group.all : ~group.any) & page_bit) != 0) {
    return;
  }
  if (!group.pages) {
    group.pages = std::make_unique_for_overwrite<std::array<Page, 64>>();
  }
  Page& page = (*group.pages)[std::countr_zero(page_bit)];
  if (((group.all | ~group.any) & page_bit) != 0) {
    page.all = page.any = kMember ? 0 : kAll;
  }
  const auto assign_in_word = [&](Range part) {
    const uint64_t word_bit = children(part, kWordShift);
    uint64_t& word = page.words[std::countr_zero(word_bit)];
    if (((page.all | ~page.any) & word_bit) != 0) {
      word = (page.all & word_bit) != 0 ? kAll : 0;
    }
    set_bits(word, children(part, 0), kMember);
    set_bits(page.all, word_bit, word == kAll);
    set_bits(page.any, word_bit, word != 0);
  };
  const Range whole{std::min(range.end, (range.begin + 63) & ~int64_t{63}),
                    range.end & ~int64_t{63}};
  if (range.begin < whole.begin) {
    assign_in_word({range.begin, whole.begin});
  }
  if (!whole.empty()) {
    set_bits(page.all, children(whole, kWordShift), kMember);
    set_bits(page.any, children(whole, kWordShift), kMember);
  }
  if (whole.begin <= whole.end && whole.end < range.end) {
    assign_in_word({whole.end, range.end});
  }
  set_bits(group.all, page_bit, page.all == kAll);
  set_bits(group.any, page_bit, page.any != 0);
}

template <bool kMember>
void ByteSet::assign(Range range) {
  range.begin = std::max<int64_t>(range.begin, 0);
  if (!kMember) {
    range.end = std::min(range.end, static_cast<int64_t>(groups_.size()) << kGroupShift);
  }
  if (range.empty()) {
    return;
  }
  if (const auto last = static_cast<size_t>((range.end - 1) >> kGroupShift);
      last >= groups_.size()) {
    groups_.resize(last + 1);
  }
  constexpr int64_t kPageMask = (int64_t{1} << kPageShift) - 1;
  while (!range.empty()) {
    Group& group = groups_[range.begin >> kGroupShift];
    Range part{range.begin,
               std::min(range.end & ~kPageMask, next_boundary(range.begin, kGroupShift))};
    if ((range.begin & kPageMask) == 0 && !part.empty()) {
      set_bits(group.all, children(part, kPageShift), kMember);
      set_bits(group.any, children(part, kPageShift), kMember);
    } else {
      part.end = std::min(range.end, next_boundary(range.begin, kPageShift));
      assign_in_page<kMember>(group, part);
    }
    if (group.all == kAll) {
      group.pages.reset();
    }
    range.begin = part.end;
  }
}

[[gnu::always_inline]] inline bool ByteSet::add_in_page(Range range) {
  const auto index = static_cast<uint64_t>(range.begin) >> kGroupShift;
  if (((range.begin ^ (range.end - 1)) >> kPageShift) != 0 || range.empty() ||
      index >= groups_.size()) {
    return false;
  }
  Group& group = groups_[index];
  const int64_t page_index = (range.begin >> kPageShift) & 63;
  if ((((group.any & ~group.all) >> page_index) & 1) == 0) {
    return false;
  }
  Page& page = (*group.pages)[page_index];
  const uint64_t words = children(range, kWordShift);
  if (((range.begin | range.end) & 63) != 0) {
    if ((words & (words - 1)) != 0 || (page.any & ~page.all & words) == 0) {
      return false;
    }
    uint64_t& word = page.words[(range.begin >> kWordShift) & 63];
    if (const uint64_t bits = word | children(range, 0); bits != kAll) {
      word = bits;
      return true;
    }
  }
  if ((page.all | words) == kAll) {
    return false;
  }
  page.all |= words;
  page.any |= words;
  return true;
}

void ByteSet::add(const Span& span) {
  if (span.count > 1 && contains(span.bounds())) {
    return;
  }
  for (int64_t i = 0; i < span.count; ++i) {
    if (const Range run = span.run(i); !add_in_page(run)) {
      add(run);
    }
  }
}

void ByteSet::remove(const Span& span) {
  if (meets(span.bounds())) {
    for (int64_t i = 0; i < span.count; ++i) {
      remove(span.run(i));
    }
  }
}

/// For each page: which of its words are full, which are spelt out, and those.
void ByteSet::encode(Range range, std::vector<uint64_t>& code) const {
  static const Group kEmpty{};
  code.clear();
  for (Range part{range.begin, range.begin}; (part.begin = part.end) < range.end;) {
    part.end = std::min(range.end, next_boundary(part.begin, kPageShift));
    const auto index = static_cast<uint64_t>(part.begin) >> kGroupShift;
    const Group& group = index < groups_.size() ? groups_[index] : kEmpty;
    const uint64_t page_bit = children(part, kPageShift);
    const uint64_t words = children(part, kWordShift);
    if ((group.any & ~group.all & page_bit) == 0) {
      code.push_back((group.all & page_bit) != 0 ? words : 0);
      code.push_back(0);
      continue;
    }
    const Page& page = (*group.pages)[std::countr_zero(page_bit)];
    const uint64_t mixed = page.any & ~page.all & words;
    code.push_back(page.all & words);
    code.push_back(mixed);
    for (uint64_t left = mixed; left != 0; left &= left - 1) {
      code.push_back(page.words[std::countr_zero(left)]);
    }
  }
}

template int64_t ByteSet::find<true>(Range) const;
template int64_t ByteSet::find<false>(Range) const;
template Range ByteSet::first_of<true>(const Span&) const;
template Range ByteSet::first_of<false>(const Span&) const;
template void ByteSet::assign<true>(Range);
template void ByteSet::assign<false>(Range);

}  // namespace npusim
