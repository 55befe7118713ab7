#pragma once

#include <map>
#include <optional>

#include "sim/check/access_log.h"
#include "sim/memory/byte_set.h"

namespace npusim {

struct Writer {
  uint32_t instruction = 0;
  BufferId buffer = 0;
  int core = 0;
};

/// A set of bytes that can name the write that put each of them in.
class AttributedBytes {
 public:
  void add(const Span& span, const Writer& writer) {
    bytes_.add(span);
    AccessLog& log = logs_[writer.core];
    if (log.wants_compaction()) {
      log.compact({});
    }
    log.add(AccessRecord{span, 0, writer.instruction, writer.buffer, 0});
  }
  void remove(const Span& span) { bytes_.remove(span); }
  [[nodiscard]] const ByteSet& bytes() const { return bytes_; }

  /// Calls `visit(Span, Writer)` for all that was added, mostly the newest first. That includes
  /// bytes that were removed since.
  template <class Visit>
  void for_each_added(Visit visit) const {
    for (const auto& [core, log] : logs_) {
      for (auto record = log.records().rbegin(); record != log.records().rend(); ++record) {
        visit(record->span, Writer{record->instruction, record->buffer, core});
      }
    }
  }
  /// Of the first byte of `range`, which is in the set.
  [[nodiscard]] Writer writer_of(Range range) const {
    std::optional<Writer> found;
    for_each_added([&](const Span& span, const Writer& writer) {
      if (!found && !first_overlap(span, {range.begin, 1}).empty()) {
        found = writer;
      }
    });
    return found.value();
  }

 private:
  ByteSet bytes_;
  /// By core.
  std::map<int, AccessLog> logs_;
};

}  // namespace npusim
