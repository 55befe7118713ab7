#include "sim/check/outputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "sim/check/undefined_findings.h"

namespace npusim {
namespace {

/// Ranges of bytes, of which only the first few are worded.
class RangeList {
 public:
  void add(Range range) {
    constexpr size_t kShown = 4;
    bytes_ += range.size();
    const bool continues = count_ != 0 && range.begin == end_;
    end_ = range.end;
    count_ += continues ? 0 : 1;
    if (count_ <= kShown) {
      (continues ? shown_.back() : shown_.emplace_back(range)).end = range.end;
    }
  }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] Range first() const { return shown_.front(); }
  [[nodiscard]] std::string as_elements(int64_t size) const {
    std::vector<std::string> parts;
    for (const Range& range : shown_) {
      const int64_t first = range.begin / size;
      const int64_t last = (range.end - 1) / size;
      parts.push_back(first == last ? fmt::to_string(first) : fmt::format("{} to {}", first, last));
    }
    if (count_ > shown_.size()) {
      parts.push_back(fmt::format("and {} more ranges", count_ - shown_.size()));
    }
    return fmt::format("elements {} ({} B)", fmt::join(parts, ", "), bytes_);
  }

 private:
  std::vector<Range> shown_;
  size_t count_ = 0;
  int64_t bytes_ = 0;
  int64_t end_ = 0;
};

std::string allowing(const Finding& finding, const Buffer& output) {
  return fmt::format("; if these elements are padding, pass --allow {}",
                     to_string({finding.kind, output.name}));
}

}  // namespace

void check_output(const Program& program, BufferId output, const Region& region,
                  const WriteHistory& writes, Reporter& reporter) {
  RangeList unwritten;
  RangeList tainted;
  std::optional<TaintedBytes> first;
  const Range all{0, region.host_bytes()};
  // A kernel may load an output and store it back with some bytes replaced.
  const bool has_results = region.defined.meets(all);
  region.defined.for_each<false>(all, [&](Range undefined) {
    region.tainted.for_each<false>(undefined, [&](Range range) { unwritten.add(range); });
    region.for_each_tainted(undefined, [&](const TaintedBytes& bytes) {
      if (!bytes.is_copy || bytes.origin.buffer != output || bytes.origin.bytes != bytes.range ||
          !has_results) {
        first = first.value_or(bytes);
        tainted.add(bytes.range);
      }
    });
  });
  const Buffer& buffer = program.buffers[output];
  if (first) {
    reporter.at(first->store);
    Finding* finding = reporter.report(FindingKind::uninitialized, Severity::error, output);
    finding->message = fmt::format("undefined data that began in {} reaches output '{}': {}",
                                   name_origin(reporter, first->origin), buffer.name,
                                   tainted.as_elements(size_of(buffer.type)));
    add_first_use(*finding, reporter, first->origin);
    finding->hint += allowing(*finding, buffer);
    reporter.name_bytes(finding->site, output, tainted.first());
  }
  if (!unwritten.empty()) {
    const auto nearest = std::ranges::min_element(writes.stores, {}, [&](const auto& store) {
      const Range gap = unwritten.first();
      return std::max({int64_t{0}, gap.begin - store.second.end, store.second.begin - gap.end});
    });
    const bool has_store = nearest != writes.stores.end();
    has_store ? reporter.at(nearest->first) : reporter.at(buffer.location);
    Finding* finding = reporter.report(FindingKind::unwritten_output, Severity::error, output);
    finding->message = fmt::format("output '{}' is never stored to at {}", buffer.name,
                                   unwritten.as_elements(size_of(buffer.type)));
    finding->message += has_store ? "; this store comes nearest" : "";
    finding->hint =
        "check each core's offset, and the remainders of the divisions into cores and tiles" +
        allowing(*finding, buffer);
    reporter.name_bytes(finding->site, output, unwritten.first());
  }
}

}  // namespace npusim
