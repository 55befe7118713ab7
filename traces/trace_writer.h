#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "sim/timing/events.h"
#include "traces/filter.h"

namespace npusim::traces {

enum class TraceFormat : uint8_t { perfetto, perfetto_gzip, csv, log };

/// By the extension: .json, .json.gz, .csv, .log or .txt. Throws InputError for any other.
TraceFormat trace_format_of(std::string_view path);

/// Streams one run's events in constant memory; the trace is whole once simulate() returns.
class TraceWriter : public Listener {
 public:
  /// Such as "1,200 events; the filter left out 300".
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// `out` must outlive the writer, and the caller checks its state afterwards.
std::unique_ptr<TraceWriter> make_trace_writer(TraceFormat format, std::ostream& out,
                                               const Filter& filter = {});

}  // namespace npusim::traces
