#include "sim/check/undefined_memo.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <tuple>
#include <unordered_map>

#include "isa/lists.h"
#include "sim/view/walk.h"

namespace npusim {
namespace {

Region& region_of(const Operation& operation, size_t slot) {
  return *operation.views[slot].buffer->region;
}

bool stays_on_core(const Operation& operation) {
  return std::ranges::none_of(operation.all_views(),
                              [](const View& view) { return view.buffer->region->is_shared(); });
}

/// A pattern takes in the gaps of a span, unless they are as wide as those between lanes.
bool covers_gaps(const Span& span) {
  constexpr int64_t kWideGap = 4096;
  return span.count > 1 && span.stride - span.length < kWideGap;
}

bool is_written(const View& view) { return view.access != Access::read; }

/// What lies in a destination's gaps stays there, and so is part of the effect.
bool matters_before(const View& view) {
  return view.access != Access::write || std::ranges::any_of(view.spans, covers_gaps);
}

/// All that an operation's views and its rule follow from, if it is not resolved each time.
using OperationKey = std::vector<uint64_t>;

void fill_key(const Operation& operation, OperationKey& key) {
  const Instruction& instruction = operation.operands.instruction();
  const size_t operands =
      instruction.operands.size() +
      sum_of(instruction.settings, [](const Setting& setting) { return setting.values.size(); });
  key.resize(2 + operands + 2 * operation.views.size());
  auto word = key.begin();
  *word++ = operation.operands.index();
  *word++ = static_cast<uint64_t>(operation.order);
  for (size_t position = 0; position < operands; ++position) {
    *word++ = operation.operands[position];
  }
  for (const View& view : operation.all_views()) {
    *word++ = view.buffer->position;
    *word++ = view.buffer->size;
  }
}

}  // namespace

UndefinedEffect::UndefinedEffect(const Operation& operation, std::vector<TaintedBytes> results)
    : before_(patterns_of(operation, matters_before)), results_(std::move(results)) {
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    if (view.access == Access::write) {
      continue;
    }
    for (const Span& span : view.spans) {
      for_each_run(span.shifted(view.position), [&](Range run) {
        view.buffer->region->for_each_unwritten(
            run, [&](Range bytes) { poisoned_.emplace_back(slot, bytes); });
      });
    }
  }
}

void UndefinedEffect::complete(const Operation& operation) {
  after_ = patterns_of(operation, is_written);
}

auto UndefinedEffect::patterns_of(const Operation& operation, bool (*is_wanted)(const View&))
    -> Patterns {
  std::vector<std::pair<size_t, Range>> parts;
  for (size_t slot = 0; slot < operation.views.size(); ++slot) {
    const View& view = operation.views[slot];
    if (!is_wanted(view)) {
      continue;
    }
    for (const Span& span : view.spans) {
      for_each_run(covers_gaps(span) ? Span::of(span.bounds()) : span,
                   [&](Range run) { parts.emplace_back(slot, run.shifted(view.position)); });
    }
  }
  const auto memory_of = [&](const auto& part) { return operation.views[part.first].memory; };
  std::ranges::sort(
      parts, {}, [&](const auto& part) { return std::tuple(memory_of(part), part.second.begin); });
  Patterns patterns;
  for (auto first = parts.begin(), next = first; first != parts.end(); first = next) {
    auto [slot, range] = *next++;
    for (; next != parts.end() && memory_of(*next) == memory_of(*first) &&
           next->second.begin <= range.end;
         ++next) {
      range.end = std::max(range.end, next->second.end);
    }
    patterns.emplace_back(slot, UndefinedPattern(region_of(operation, slot), range));
  }
  return patterns;
}

bool UndefinedEffect::begin_again(const Operation& operation) const {
  for (const auto& [slot, pattern] : before_) {
    if (!pattern.matches(region_of(operation, slot))) {
      return false;
    }
  }
  for (const auto& [slot, bytes] : poisoned_) {
    region_of(operation, slot).lay_poison(bytes);
  }
  return true;
}

void UndefinedEffect::mark_results(const Operation& operation) const {
  for (const auto& [slot, pattern] : after_) {
    pattern.impose_on(region_of(operation, slot));
  }
}

int64_t UndefinedEffect::host_bytes() const {
  const auto bytes_of = [](const auto& entry) { return entry.second.host_bytes(); };
  return sum_of(before_, bytes_of) + sum_of(after_, bytes_of) +
         static_cast<int64_t>(2 * sizeof *this + poisoned_.size() * sizeof poisoned_[0] +
                              results_.size() * sizeof(TaintedBytes));
}

struct UndefinedMemo::Table {
  struct Hash {
    size_t operator()(const OperationKey& words) const {
      uint64_t hash = 0;
      for (const uint64_t word : words) {
        hash = std::rotl(hash * 0x9e3779b97f4a7c15, 32) + word;
      }
      return hash;
    }
  };

  /// Keeping an effect costs so much, and a miss earns 1. So where nothing repeats, few are kept.
  static constexpr int64_t kPrice = 32;
  static constexpr int64_t kMostCredit = 1024 * kPrice;

  uint64_t run = 0;
  /// The newest first.
  std::unordered_map<OperationKey, std::vector<UndefinedEffect>, Hash> effects{};
  int64_t host_bytes = 0;
  int64_t credit = kMostCredit;
  OperationKey key{};
};

UndefinedMemo::UndefinedMemo() {
  static std::atomic<uint64_t> runs;
  run_ = ++runs;
}

UndefinedMemo::Table& UndefinedMemo::table() const {
  thread_local Table table;
  if (table.run != run_) {
    table = {.run = run_};
  }
  return table;
}

const UndefinedEffect* UndefinedMemo::recall(const Operation& operation) const {
  Table& mine = table();
  if (mine.effects.empty() || !stays_on_core(operation)) {
    return nullptr;
  }
  fill_key(operation, mine.key);
  const auto found = mine.effects.find(mine.key);
  if (found == mine.effects.end()) {
    return nullptr;
  }
  for (const UndefinedEffect& effect : found->second) {
    if (effect.begin_again(operation)) {
      mine.credit = std::min(mine.credit + Table::kPrice / 4, Table::kMostCredit);
      return &effect;
    }
  }
  return nullptr;
}

bool UndefinedMemo::wants(const Operation& operation, size_t ranges) const {
  // Fewer are followed as fast as they are compared.
  constexpr size_t kFewestRanges = 4;
  return ranges >= kFewestRanges && stays_on_core(operation) && ++table().credit >= Table::kPrice;
}

void UndefinedMemo::keep(const Operation& operation, UndefinedEffect effect) const {
  constexpr int64_t kMostHostBytes = 8 << 20;
  constexpr size_t kMostForOperation = 4;
  Table& mine = table();
  mine.credit -= Table::kPrice;
  if (mine.host_bytes > kMostHostBytes) {
    mine.effects.clear();
    mine.host_bytes = 0;
  }
  mine.host_bytes += effect.host_bytes();
  fill_key(operation, mine.key);
  std::vector<UndefinedEffect>& effects = mine.effects[mine.key];
  if (effects.size() == kMostForOperation) {
    effects.pop_back();
  }
  effects.insert(effects.begin(), std::move(effect));
}

}  // namespace npusim
