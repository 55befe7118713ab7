#pragma once

#include <fmt/compile.h>
#include <fmt/format.h>

#include <iosfwd>
#include <memory>
#include <string_view>

struct z_stream_s;

namespace npusim::traces {

/// Gathers small writes, and passes them on in large ones, compressed if asked.
class Output {
 public:
  Output(std::ostream& out, bool gzip);
  ~Output();

  /// Writes each of its texts and integers.
  template <typename... Parts>
  void write(const Parts&... parts) {
    (append(parts), ...);
    if (buffer_.size() >= kChunkBytes) {
      drain(false);
    }
  }
  void finish() { drain(true); }

 private:
  static constexpr size_t kChunkBytes = 1 << 18;

  void append(std::string_view text) { buffer_.append(text); }
  void append(int64_t number) { fmt::format_to(fmt::appender(buffer_), FMT_COMPILE("{}"), number); }
  void drain(bool last);

  std::ostream& out_;
  fmt::memory_buffer buffer_;
  std::unique_ptr<z_stream_s> gzip_;
};

}  // namespace npusim::traces
