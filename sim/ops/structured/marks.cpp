// Finds an operation's undefined results, and where each began, by running it over marks.

#include <algorithm>
#include <array>
#include <iterator>
#include <tuple>

#include "sim/ops/structured/family.h"
#include "sim/ops/values/words.h"

namespace npusim::structured {
namespace {

/// For each view, a byte for each of its own.
using Marks = std::vector<std::vector<std::byte>>;

struct Source {
  size_t view;
  const TaintedBytes* bytes;
};

/// Sources whose results share one origin.
struct Cause {
  TaintOrigin origin;
  std::vector<Source> sources{};
};

/// Calls `visit(Range, std::byte)` for each stretch of equal marks that are not 0.
template <class Visit>
void for_each_stretch(const std::vector<std::byte>& marks, Visit visit) {
  using Words = std::array<uint64_t, 4>;
  const int64_t size = std::ssize(marks);
  for (int64_t at = 0, end = 0; at < size; at = end) {
    const std::byte mark = marks[at];
    const uint64_t word = std::to_integer<uint64_t>(mark) * 0x0101010101010101;
    for (; end + int64_t{sizeof(Words)} <= size; end += sizeof(Words)) {
      const auto [a, b, c, d] = word_at<Words>(&marks[end], 0);
      if (((a ^ word) | (b ^ word) | (c ^ word) | (d ^ word)) != 0) {
        break;
      }
    }
    while (end + int64_t{sizeof word} <= size && word_at<uint64_t>(&marks[end], 0) == word) {
      end += sizeof word;
    }
    while (end < size && marks[end] == mark) {
      ++end;
    }
    if (mark != std::byte{}) {
      visit(Range{at, end}, mark);
    }
  }
}

/// Of the sources that one instruction first read from one buffer, the first keeps its own range
/// and the others share their bounds: each cause costs a run.
std::vector<Cause> causes_of(const std::vector<Source>& sources) {
  const auto key = [](const TaintOrigin& origin) {
    return std::tuple(origin.kind, origin.buffer, origin.instruction);
  };
  std::vector<Cause> causes;
  for (const Source& source : sources) {
    const TaintOrigin& origin = source.bytes->origin;
    Cause* last = nullptr;
    int alike = 0;
    for (Cause& cause : causes) {
      if (key(cause.origin) == key(origin)) {
        last = &cause;
        ++alike;
      }
    }
    if (last == nullptr || (alike == 1 && last->origin.bytes != origin.bytes)) {
      last = &causes.emplace_back(Cause{origin});
      last->sources.reserve(sources.size());
    } else if (Range& bounds = last->origin.bytes; bounds != origin.bytes) {
      last->origin.is_sparse = true;
      bounds = {std::min(bounds.begin, origin.bytes.begin), std::max(bounds.end, origin.bytes.end)};
    }
    last->sources.push_back(source);
  }
  return causes;
}

class MarkTracer {
 public:
  MarkTracer(ArrayFunction run, const Operation& operation, UndefinedRanges results,
             const std::vector<Source>& sources)
      : run_(run), operation_(operation), results_(results), unexplained_(spread(sources)) {}

  /// Explains the results that these sources taint, and that have no origin yet.
  void blame(const Cause& cause) {
    const Marks marks = spread(cause.sources);
    for (size_t view = 0; view < marks.size(); ++view) {
      std::vector<std::byte> own(marks[view].size());
      for_each_stretch(marks[view], [&](Range range, std::byte) {
        std::copy_n(&unexplained_[view][range.begin], range.size(), &own[range.begin]);
        std::fill_n(&unexplained_[view][range.begin], range.size(), std::byte{});
      });
      explain(view, own, cause.origin);
    }
  }
  void blame_rest(const TaintOrigin& origin) {
    for (size_t view = 0; view < unexplained_.size(); ++view) {
      explain(view, unexplained_[view], origin);
    }
  }
  void follow_copies(const std::vector<Source>& copies);
  [[nodiscard]] bool has_read_values() const { return has_read_values_; }

 private:
  [[nodiscard]] Marks blank() const {
    Marks marks;
    marks.reserve(operation_.views.size());
    for (const View& view : operation_.views) {
      marks.emplace_back(view.elements * view.element_bytes);
    }
    return marks;
  }
  /// Leaves those of the written views.
  void run(Marks& marks) {
    Arrays arrays(operation_, marks);
    run_(arrays);
    has_read_values_ = has_read_values_ || arrays.has_read_values();
    for (size_t view = 0; view < marks.size(); ++view) {
      if (operation_.views[view].access == Access::read) {
        marks[view].clear();
      }
    }
  }
  [[nodiscard]] Marks spread(const std::vector<Source>& sources) {
    Marks marks = blank();
    for (const auto& [view, bytes] : sources) {
      const std::span part =
          std::span(marks[view]).subspan(bytes->range.begin, bytes->range.size());
      if (bytes->bits == kAllBits) {
        std::ranges::fill(part, kMarked);
        continue;
      }
      for (std::byte& mark : part) {
        mark |= std::byte{bytes->bits};
      }
    }
    run(marks);
    return marks;
  }
  void explain(size_t view, const std::vector<std::byte>& marks, const TaintOrigin& origin) {
    for_each_stretch(marks, [&](Range range, std::byte bits) {
      results_[view].push_back({range, origin, std::to_integer<uint8_t>(bits)});
    });
  }

  ArrayFunction run_;
  const Operation& operation_;
  UndefinedRanges results_;
  bool has_read_values_ = false;
  /// The undefined bits of the results that have no origin yet.
  Marks unexplained_;
};

/// Finds where each byte goes, by moving the digits of its number. No digit is 0 or kMarked.
void MarkTracer::follow_copies(const std::vector<Source>& copies) {
  constexpr int64_t kBase = 254;
  std::vector<int64_t> starts{0};
  for (const Source& copy : copies) {
    starts.push_back(starts.back() + copy.bytes->range.size());
  }
  std::vector<Marks> digits;
  for (int64_t place = 1; digits.empty() || place < starts.back(); place *= kBase) {
    Marks& marks = digits.emplace_back(blank());
    int64_t number = 0;
    for (const auto& [view, bytes] : copies) {
      for (int64_t at = bytes->range.begin; at < bytes->range.end; ++at) {
        marks[view][at] = static_cast<std::byte>(1 + number++ / place % kBase);
      }
    }
    run(marks);
  }
  for (size_t view = 0; view < unexplained_.size(); ++view) {
    std::vector<TaintedBytes>& results = results_[view];
    for (int64_t at = 0; at < std::ssize(unexplained_[view]); ++at) {
      const auto is_moved = [&](const Marks& marks) {
        return marks[view][at] != std::byte{} && marks[view][at] != kMarked;
      };
      if (unexplained_[view][at] == std::byte{} || !std::ranges::all_of(digits, is_moved)) {
        continue;
      }
      int64_t number = 0;
      for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
        number = number * kBase + std::to_integer<int64_t>((*digit)[view][at]) - 1;
      }
      const size_t index = std::ranges::upper_bound(starts, number) - starts.begin() - 1;
      const TaintedBytes& source = *copies[index].bytes;
      const int64_t from = source.range.begin + number - starts[index];
      const TaintedBytes byte = source.slice({from, from + 1}, at - from);
      TaintedBytes* last = results.empty() ? nullptr : &results.back();
      if (last != nullptr && last->is_copy && last->range.end == at &&
          last->origin.buffer == byte.origin.buffer &&
          last->origin.bytes.end == byte.origin.bytes.begin) {
        ++last->range.end;
        ++last->origin.bytes.end;
      } else {
        results.push_back(byte);
      }
      unexplained_[view][at] = std::byte{};
    }
  }
}

}  // namespace

bool spread_marks(ArrayFunction run, const Operation& operation, UndefinedRanges undefined) {
  std::vector<Source> sources;
  // An output's unwritten bytes may go back to their place, so those are followed one by one.
  std::vector<Source> copies;
  thread_local std::vector<std::vector<TaintedBytes>> read;
  read.resize(undefined.size());
  for (size_t view = 0; view < undefined.size(); ++view) {
    std::swap(read[view], undefined[view]);
    sources.reserve(sources.size() + read[view].size());
    for (const TaintedBytes& bytes : read[view]) {
      const bool is_followed =
          bytes.is_copy && bytes.origin.kind == TaintOrigin::Kind::unwritten_output &&
          only_moves(operation) &&
          operation.views[view].element_bytes == operation.views[0].element_bytes;
      (is_followed ? copies : sources).push_back({view, &bytes});
    }
    undefined[view].clear();
  }
  std::vector<Cause> causes = causes_of(sources);
  const size_t first_of_copies = causes.size();
  std::ranges::move(causes_of(copies), std::back_inserter(causes));
  sources.insert(sources.end(), copies.begin(), copies.end());
  if (sources.empty()) {
    return false;
  }
  MarkTracer tracer(run, operation, undefined, sources);
  for (size_t index = 0; index < causes.size(); ++index) {
    if (index == first_of_copies) {
      tracer.follow_copies(copies);
    }
    index + 1 < causes.size() ? tracer.blame(causes[index])
                              : tracer.blame_rest(causes[index].origin);
  }
  for (std::vector<TaintedBytes>& results : undefined) {
    const auto begin_of = [](const TaintedBytes& bytes) { return bytes.range.begin; };
    if (!std::ranges::is_sorted(results, {}, begin_of)) {
      std::ranges::stable_sort(results, {}, begin_of);
    }
  }
  return tracer.has_read_values();
}

}  // namespace npusim::structured
