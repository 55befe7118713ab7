// Records with a score: filling, sorting and merging them.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

#include "sim/ops/structured/family.h"
#include "sim/ops/values/ranks.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

using namespace structured;

constexpr int64_t kProposalElements = 8;
constexpr int64_t kProposalScore = 4;
constexpr int64_t kProposalsPerRepeat = 16;
constexpr int64_t kScoresPerRepeat = 32;
constexpr int64_t kScoreRecordBytes = 8;
constexpr size_t kLists = 4;

/// Orders floats as numbers, with each NaN beyond the infinity of its sign.
int32_t rank_of(const std::byte* score, int bytes) {
  const uint32_t bits =
      bytes == 2 ? word_at<uint16_t>(score, 0) << 16U : word_at<uint32_t>(score, 0);
  const int32_t sign = static_cast<int32_t>(bits) >> 31;
  return (static_cast<int32_t>(bits & INT32_MAX) ^ sign) - sign;
}

/// Where each of `kCount` scores `pitch` bytes apart goes, from the largest down.
template <size_t kCount>
std::array<int32_t, kCount> sorted_places(const std::byte* scores, int64_t pitch, int bytes) {
  std::array<int32_t, kCount> keys;
  for (int64_t i = 0; i < int64_t{kCount}; ++i) {
    keys[i] = rank_of(scores + i * pitch, bytes);
  }
  std::array<int32_t, kCount> places;
  find_sorted_places(keys.data(), kCount, places.data());
  return places;
}

/// A proposal is as long as several records of scores.
void copy_record(std::byte* to, const std::byte* from, int64_t bytes) {
  std::memcpy(to, from, kScoreRecordBytes);
  for (int64_t at = kScoreRecordBytes; at < bytes; at += kScoreRecordBytes) {
    std::memcpy(to + at, from + at, kScoreRecordBytes);
  }
}

bool is_marked(const std::byte* score, int bytes) {
  return bytes == 2 ? word_at<uint16_t>(score, 0) != 0 : word_at<uint32_t>(score, 0) != 0;
}

/// An undefined score may land anywhere in its repeat and shift the others, so it marks them all.
void mark_unsorted(Arrays& arrays, const std::byte* scores, int64_t pitch, int64_t per_repeat) {
  const View& destination = arrays.operation.views[0];
  const int64_t bytes = destination.elements * destination.element_bytes / arrays.operation.repeats;
  for (int64_t i = 0; i < arrays.operation.repeats * per_repeat; ++i) {
    if (is_marked(scores + i * pitch, arrays.size)) {
      std::fill_n(arrays.write(0) + i / per_repeat * bytes, bytes, kMarked);
    }
  }
}

void resolve_proposal_part(Setup& setup) {
  setup.operation.overlap = Overlap::in_order;
  const int64_t part = setup.setting(Field::part, 0, 0, kProposalElements - 1);
  if (!setup.plain_repeats(kProposalsPerRepeat)) {
    return;
  }
  const int64_t count = setup.operation.elements;
  const Strided parts{part * setup.size, 1, {count}, {kProposalElements * setup.size}};
  const Strided dense{0, 1, {count}, {setup.size}};
  const bool fills = setup.operation.opcode == Opcode::vconcat;
  setup.seal(setup.add(0, Access::write, setup.size), fills ? parts : dense);
  setup.seal(setup.add(1, Access::read, setup.size), fills ? dense : parts);
}

void resolve_sort_proposals(Setup& setup) {
  setup.operation.overlap = Overlap::in_order;
  if (setup.plain_repeats(kProposalsPerRepeat * kProposalElements)) {
    setup.dense(0, Access::write, setup.operation.elements);
    setup.dense(1, Access::read, setup.operation.elements);
  }
}

int64_t run_sort_proposals(Arrays& arrays) {
  const int64_t record = kProposalElements * arrays.size;
  const std::byte* const scores = arrays.values(1) + kProposalScore * arrays.size;
  const std::byte* const source = arrays.read(1);
  std::byte* const destination = arrays.write(0);
  for (int64_t repeat = 0; repeat < arrays.operation.repeats; ++repeat) {
    const int64_t start = repeat * kProposalsPerRepeat * record;
    const auto places = sorted_places<kProposalsPerRepeat>(scores + start, record, arrays.size);
    for (int64_t i = 0; i < kProposalsPerRepeat; ++i) {
      copy_record(destination + start + places[i] * record, source + start + i * record, record);
    }
  }
  if (arrays.tracing()) {
    mark_unsorted(arrays, source + kProposalScore * arrays.size, record, kProposalsPerRepeat);
  }
  return kNoOverflow;
}

void resolve_sort_scores(Setup& setup) {
  setup.operation.overlap = Overlap::in_order;
  if (setup.plain_repeats(kScoresPerRepeat)) {
    const int64_t count = setup.operation.elements;
    setup.seal(setup.add(0, Access::write, kScoreRecordBytes), count);
    setup.dense(1, Access::read, count);
    setup.seal(setup.add(2, Access::read, 4), count);
  }
}

int64_t run_sort_scores(Arrays& arrays) {
  const std::byte* const keys = arrays.values(1);
  const std::byte* const scores = arrays.read(1);
  const std::byte* const indices = arrays.read(2);
  std::byte* const records = arrays.write(0);
  const int size = arrays.size;
  for (int64_t start = 0; start < arrays.operation.elements; start += kScoresPerRepeat) {
    int64_t i = start;
    for (const int64_t place : sorted_places<kScoresPerRepeat>(keys + start * size, size, size)) {
      const uint32_t score =
          size == 2 ? word_at<uint16_t>(scores, i) : word_at<uint32_t>(scores, i);
      set_word(records, start + place, std::array{score, word_at<uint32_t>(indices, i++)});
    }
  }
  if (arrays.tracing()) {
    mark_unsorted(arrays, scores, arrays.size, kScoresPerRepeat);
  }
  return kNoOverflow;
}

/// The lists of one vmrgsort4 or vmrgsort.
class Merge {
 public:
  using Counts = std::array<int64_t, kLists>;
  using Lists = std::array<const std::byte*, kLists>;

  explicit Merge(const Operation& operation)
      : size_(size_of(operation.type)),
        stops_early_(operation.operands.get(Field::exhaust, 0) != 0) {
    if (operation.opcode == Opcode::vmrgsort4) {
      record_bytes = kProposalElements * size_;
      score_offset_ = kProposalScore * size_;
    }
    for (size_t list = 0; list < kLists; ++list) {
      lengths[list] = operation.operands.get(Field::lengths, 0, list);
    }
  }

  /// The records of each list, all repeats together; null for an empty one.
  template <class Read>
  [[nodiscard]] Lists lists(Read read) const {
    Lists records{};
    for (size_t list = 0, view = 1; list < kLists; ++list) {
      records[list] = lengths[list] == 0 ? nullptr : read(view++);
    }
    return records;
  }

  /// Calls `take(list, byte offset)` for each record in turn, and returns how many each list gave.
  template <class Take>
  Counts run(const Lists& records, int64_t repeat, Take take) const {
    constexpr int64_t kEmpty = std::numeric_limits<int64_t>::max();
    // The least key goes first: it has minus the rank, its slot and its list. Each list ends in an
    // empty one.
    thread_local std::vector<int64_t> storage;
    storage.resize(std::max<size_t>(storage.size(), total(lengths) + kLists));
    int64_t* const keys = storage.data();
    const int64_t bytes = record_bytes;
    Counts starts{};
    Counts heads{};
    for (int64_t list = 0, slot = 0; list < int64_t{kLists}; ++list) {
      starts[list] = slot;
      const int64_t end = slot + lengths[list];
      for (int64_t at = repeat * lengths[list] * bytes + score_offset_; slot < end;
           ++slot, at += bytes) {
        keys[slot] = -int64_t{rank_of(records[list] + at, size_)} << 32 | slot << 2 | list;
      }
      keys[slot++] = kEmpty;
      heads[list] = keys[starts[list]];
    }
    // The heads stay in order with no branch, which random scores would defeat.
    const auto sift = [](int64_t& larger, int64_t other) {
      const int64_t smaller = std::min(larger, other);
      larger ^= other ^ smaller;
      return smaller;
    };
    std::ranges::sort(heads);
    Counts taken{};
    for (auto [best, second, third, last] = heads; best != kEmpty;) {
      const int64_t slot = static_cast<uint32_t>(best) >> 2;
      const size_t list = best & 3;
      take(list, (repeat * lengths[list] + slot - starts[list]) * bytes);
      taken[list] = slot - starts[list] + 1;
      int64_t next = keys[slot + 1];
      if (stops_early_ && next == kEmpty) {
        break;
      }
      best = sift(next, second);
      second = sift(next, third);
      third = sift(next, last);
      last = next;
    }
    return taken;
  }

  /// How many records a repeat gives before an undefined score has a say, if one ever has. A list's
  /// marks may be null.
  [[nodiscard]] std::optional<int64_t> decided(const Lists& records, const Lists& marks,
                                               int64_t repeat) const {
    std::optional<int64_t> count;
    Counts taken{};
    run(records, repeat, [&](size_t chosen, int64_t) {
      int rivals = 0;
      bool is_undefined = false;
      for (size_t list = 0; list < kLists; ++list) {
        if (taken[list] < lengths[list]) {
          const int64_t score =
              (repeat * lengths[list] + taken[list]) * record_bytes + score_offset_;
          is_undefined =
              is_undefined || (marks[list] != nullptr && is_marked(marks[list] + score, size_));
          ++rivals;
        }
      }
      if (!count && is_undefined && rivals > 1) {
        count = total(taken);
      }
      ++taken[chosen];
    });
    return count;
  }

  static int64_t total(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

  Counts lengths{};
  int64_t record_bytes = kScoreRecordBytes;

 private:
  int size_;
  bool stops_early_;
  int64_t score_offset_ = 0;
};

void resolve_merge(Setup& setup) {
  Operation& operation = setup.operation;
  for (size_t list = 0; list < kLists; ++list) {
    setup.setting(Field::lengths, 0, 0, setup.chip.limits.merged_list, list);
  }
  const bool stops_early = setup.setting(Field::exhaust, 0, 0, 1) != 0;
  const Merge merge(operation);
  const int64_t elements = merge.record_bytes / setup.size;
  int64_t records = Merge::total(merge.lengths);
  if (!setup.plain_repeats(records * elements)) {
    return;
  }
  View& destination = setup.add(0, Access::write, setup.size);
  for (size_t list = 0; list < kLists; ++list) {
    if (merge.lengths[list] != 0) {
      setup.seal(setup.add(list + 2, Access::read, setup.size, merge.record_bytes),
                 {0,
                  2,
                  {operation.repeats, merge.lengths[list] * elements},
                  {records * merge.record_bytes, setup.size}});
    }
  }
  int64_t most = records;
  if (stops_early) {
    setup.setting(Field::repeat, 1, 0, 1);
    setup.lay_poison();
    Arrays arrays(operation);
    const auto lists = merge.lists([&](size_t view) { return arrays.values(view); });
    records = Merge::total(merge.run(lists, 0, [](size_t, int64_t) {}));
    std::vector<std::vector<std::byte>> marks(operation.views.size());
    const auto marks_of = [&](size_t view) {
      marks[view] = undefined_bits(setup.resolver.reporter(), operation.views[view]);
      return marks[view].empty() ? nullptr : marks[view].data();
    };
    const Merge::Lists marked = merge.lists(marks_of);
    most = marked != Merge::Lists{} && merge.decided(lists, marked, 0) ? most : records;
  }
  setup.seal_up_to(destination, operation.repeats * records * elements, most * elements);
  setup.optional_result(ByteCount(2), ElementCount(kLists));
}

int64_t run_merge(Arrays& arrays) {
  const Merge merge(arrays.operation);
  const auto sources = merge.lists([&](size_t view) { return arrays.read(view); });
  const auto values =
      arrays.tracing() ? merge.lists([&](size_t view) { return arrays.values(view); }) : sources;
  const View& results = arrays.operation.views[0];
  const int64_t repeat_bytes = results.elements * results.element_bytes / arrays.operation.repeats;
  std::byte* destination = arrays.write(0);
  Merge::Counts taken{};
  for (int64_t repeat = 0; repeat < arrays.operation.repeats; ++repeat) {
    std::byte* const start = destination;
    taken = merge.run(values, repeat, [&](size_t list, int64_t offset) {
      copy_record(destination, sources[list] + offset, merge.record_bytes);
      destination += merge.record_bytes;
    });
    if (!arrays.tracing()) {
      std::fill(destination, start + repeat_bytes, kPoison);
      continue;
    }
    const std::optional<int64_t> decided = merge.decided(values, sources, repeat);
    if (decided) {
      std::fill(start + *decided * merge.record_bytes, start + repeat_bytes, kMarked);
    }
    taken.fill(decided && arrays.operation.operands.get(Field::exhaust, 0) != 0 ? -1 : 0);
  }
  if (const size_t view = optional_result_view(arrays.operation)) {
    std::byte* const numbers = arrays.write(view);
    for (size_t list = 0; list < kLists; ++list) {
      set_word(numbers, static_cast<int64_t>(list), static_cast<uint16_t>(taken[list]));
    }
  }
  return kNoOverflow;
}

}  // namespace

const OperationFamily families::kProposalPart = family<resolve_proposal_part, run_move>();
const OperationFamily families::kSortProposals =
    family<resolve_sort_proposals, run_sort_proposals>();
const OperationFamily families::kSortScores = family<resolve_sort_scores, run_sort_scores>();
const OperationFamily families::kMerge = family<resolve_merge, run_merge>(Resolves::each_time);

}  // namespace npusim
