#include "sim/ops/structured/family.h"

#include <algorithm>
#include <cstring>

#include "sim/ops/values/words.h"

namespace npusim::structured {
namespace {

/// Appends each stretch of bytes that are not 0.
void append_marked(std::vector<Range>& ranges, std::span<const std::byte> marks) {
  constexpr int64_t kWordBytes = sizeof(uint64_t);
  const int64_t size = std::ssize(marks);
  for (int64_t at = 0; at < size;) {
    if (at + kWordBytes <= size && word_at<uint64_t>(&marks[at], 0) == 0) {
      at += kWordBytes;
    } else if (marks[at] == std::byte{0}) {
      ++at;
    } else {
      const auto* zero = static_cast<const std::byte*>(std::memchr(&marks[at], 0, size - at));
      ranges.push_back({at, zero == nullptr ? size : zero - marks.data()});
      at = ranges.back().end;
    }
  }
}

}  // namespace

void spread_marks(ArrayFunction run, const Operation& operation, UndefinedRanges undefined) {
  std::vector<std::vector<std::byte>> marks(operation.views.size());
  for (size_t slot = 0; slot < marks.size(); ++slot) {
    marks[slot].resize(operation.views[slot].elements * operation.views[slot].element_bytes);
    for (const Range& range : undefined[slot]) {
      std::fill_n(&marks[slot][range.begin], range.size(), kMarked);
    }
    undefined[slot].clear();
  }
  Arrays arrays(operation, marks);
  run(arrays);
  for (size_t slot = 0; slot < marks.size(); ++slot) {
    if (operation.views[slot].access != Access::read) {
      append_marked(undefined[slot], marks[slot]);
    }
  }
}

int64_t run_move(Arrays& arrays) {
  std::byte* const destination = arrays.write(0);
  const View& source = arrays.operation.views[1];
  if (arrays.tracing()) {
    std::memcpy(destination, arrays.read(1), source.elements * source.element_bytes);
  } else {
    gather(source, destination);
  }
  return kNoOverflow;
}

ElementStep::ElementStep(const Operation& whole, Opcode opcode, DType type, DType source_type)
    : operation_{.operands = whole.operands,
                 .opcode = opcode,
                 .type = type,
                 .source_type = source_type,
                 .saturate = whole.saturate},
      function_(find_element_function(operation_)) {}

void mark_groups(const std::byte* marks, int64_t groups, int64_t group_bytes, std::byte* results,
                 int64_t result_bytes) {
  for (int64_t i = 0; i < groups; ++i) {
    const bool marked = std::any_of(marks + i * group_bytes, marks + (i + 1) * group_bytes,
                                    [](std::byte mark) { return mark != std::byte{}; });
    std::fill_n(results + i * result_bytes, result_bytes, marked ? kMarked : std::byte{});
  }
}

}  // namespace npusim::structured
