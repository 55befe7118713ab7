#include "sim/memory/byte_set.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "sim/check/access_log.h"

namespace npusim {
namespace {

class Dice {
 public:
  int64_t operator()(int64_t choices) { return static_cast<int64_t>(random_() % choices); }
  Span span(int64_t within) {
    const int64_t length = 1 + (*this)(8);
    return {(*this)(within), length, length + 1 + (*this)(6), 1 + (*this)(5)};
  }

 private:
  std::mt19937_64 random_{1};
};

std::set<int64_t> bytes_in(const Span& span) {
  std::set<int64_t> bytes;
  for (int64_t i = 0; i < span.count * span.length; ++i) {
    bytes.insert(span.start + i / span.length * span.stride + i % span.length);
  }
  return bytes;
}

TEST_CASE("a byte set agrees with an array of flags across words, pages and groups") {
  constexpr int64_t kBytes = 3 << 18;
  Dice dice;
  const auto any_range = [&] {
    const int64_t unit = std::array{1, 64, 4096, 1 << 18}[dice(4)];
    const int64_t begin = std::clamp<int64_t>(dice(kBytes) / unit * unit + dice(3) - 1, 0, kBytes);
    return Range{begin, std::min(kBytes, begin + dice(3) * unit + dice(3))};
  };
  ByteSet set;
  std::string flags(kBytes, 'n');
  for (int step = 0; step < 3000; ++step) {
    const Range changed = any_range();
    const bool adds = dice(2) == 0;
    adds ? set.add(changed) : set.remove(changed);
    flags.replace(changed.begin, changed.size(), changed.size(), adds ? 'y' : 'n');
    for (const Range asked :
         {any_range(), Range{std::max<int64_t>(0, changed.begin - 70), kBytes}}) {
      const auto first = [&](char flag) {
        return static_cast<int64_t>(std::min<size_t>(flags.find(flag, asked.begin), asked.end));
      };
      REQUIRE(set.find<true>(asked) == first('y'));
      REQUIRE(set.find<false>(asked) == first('n'));
      REQUIRE(set.contains(asked) == (first('n') == asked.end));
    }
  }
}

TEST_CASE("spans of whole words fill a set's pages as their ranges would") {
  constexpr int64_t kBytes = 64 * 64 * 70;
  Dice dice;
  ByteSet set;
  std::string flags(kBytes, 'n');
  for (int step = 0; step < 400; ++step) {
    const Span span{64 * dice(64 * 50), 64 * (1 + dice(4)), 64 * (5 + dice(8)), 1 + dice(100)};
    set.add(span);
    for (int64_t i = 0; i < span.count; ++i) {
      flags.replace(span.run(i).begin, span.length, span.length, 'y');
    }
    std::string found(kBytes, 'n');
    set.for_each<true>({0, kBytes}, [&](Range range) {
      found.replace(range.begin, range.size(), range.size(), 'y');
    });
    REQUIRE((found == flags));
  }
}

TEST_CASE("two spans overlap in exactly the bytes that both hold") {
  Dice dice;
  for (int step = 0; step < 3000; ++step) {
    const Span a = dice.span(40);
    const Span b = dice.span(40);
    std::set<int64_t> expected = bytes_in(a);
    std::erase_if(expected,
                  [others = bytes_in(b)](int64_t byte) { return !others.contains(byte); });
    std::set<int64_t> found;
    for_each_overlap(a, b, [&](Range range) {
      found.merge(bytes_in(Span::of(range)));
      return true;
    });
    REQUIRE(found == expected);
    ByteSet set;
    set.add(a);
    REQUIRE(set.first_within(b).empty() == expected.empty());
    REQUIRE(set.contains(b) == (expected == bytes_in(b)));
  }
}

TEST_CASE("compacting a log keeps each instruction's bytes on their side of each horizon") {
  Dice dice;
  const std::vector<int64_t> horizons{20, 21, 70};
  const auto contents = [&](const AccessLog& log) {
    std::set<std::tuple<ptrdiff_t, uint32_t, int64_t>> all;
    for (const AccessRecord& record : log.records()) {
      for (const int64_t byte : bytes_in(record.span)) {
        all.emplace(std::ranges::lower_bound(horizons, record.clock) - horizons.begin(),
                    record.instruction, byte);
      }
    }
    return all;
  };
  for (int step = 0; step < 100; ++step) {
    AccessLog log;
    const Span pattern = dice.span(1);
    for (int64_t clock = 1; clock <= 100; ++clock) {
      const Span span =
          step % 2 == 0 ? dice.span(200) : pattern.shifted(dice(20) * (1 + step % 13));
      log.add(AccessRecord{span, clock, static_cast<uint32_t>(dice(2)), 0, 0});
    }
    const auto before = contents(log);
    log.compact(horizons);
    REQUIRE(contents(log) == before);
    REQUIRE(std::ranges::is_sorted(log.records(), {}, &AccessRecord::clock));
  }
}

TEST_CASE("a log never denies a conflict with a record that the accessor does not know of") {
  Dice dice;
  int denials = 0;
  for (int step = 0; step < 30; ++step) {
    AccessLog log;
    std::vector<Span> spans;
    std::vector<int64_t> horizons(2);
    for (int64_t clock = 1; clock <= 400; ++clock) {
      if (log.wants_compaction()) {
        log.compact(horizons);
      }
      const Span span = dice(4) == 0 && clock > 1 ? spans.back() : dice.span(1).shifted(dice(9000));
      spans.push_back(span);
      if (!log.renew(span, 0, clock)) {
        log.add(AccessRecord{span, clock, 0, 0, 0});
      }
      horizons[1] = std::max(horizons[1], clock - 1 - dice(12));
      horizons[0] = dice(1 + step) == 0 ? horizons[1] : horizons[0];
      const int64_t known = horizons[dice(2)];
      const Range range = Range{0, 32}.shifted(dice(9000));
      if (!log.may_conflict(known, range) || !log.may_conflict_by_search(known, range)) {
        ++denials;
        REQUIRE(std::none_of(spans.begin() + known, spans.end(), [&](const Span& other) {
          return !first_overlap(other, Span::of(range)).empty();
        }));
      }
    }
  }
  CHECK(denials > 1000);
}

TEST_CASE("a stream of tiles compacts to one record") {
  AccessLog log;
  for (int64_t tile = 0; tile < 1000; ++tile) {
    log.add(AccessRecord{{512 * tile, 256}, tile + 1, 0, 0, 0});
  }
  log.compact({});
  REQUIRE(log.records().size() == 1);
  CHECK(log.records()[0].span == Span{0, 256, 512, 1000});
}

}  // namespace
}  // namespace npusim
