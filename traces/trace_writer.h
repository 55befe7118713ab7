#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/timing/events.h"
#include "traces/filter.h"
#include "traces/writers/output.h"

namespace npusim::traces {

constexpr int kTraceVersion = 1;

enum class TraceFormat : uint8_t { perfetto, perfetto_gzip, csv, log };

/// By the extension: .json, .json.gz, .csv, .log or .txt. Throws InputError for any other.
TraceFormat trace_format_of(std::string_view path);

/// Streams one run's events in constant memory; the trace is whole once simulate() returns.
class TraceWriter : public Listener {
 public:
  TraceWriter(std::ostream& out, bool gzip, Filter filter);

  void on_begin(const Program& program, const Chip& chip, std::span<const CorePlace> places) final;
  void on_end(const Timing& timing) final;
  /// Such as "1,200 events; the filter left out 300".
  [[nodiscard]] std::string describe() const;

 protected:
  virtual void write_head() = 0;
  virtual void write_tail() {}
  /// The part of an event's text that depends only on its instruction.
  [[nodiscard]] virtual std::string describe_instruction(uint32_t index) const = 0;

  /// Whether the filter keeps the event, which it counts either way.
  bool keeps(int core, int64_t start, int64_t end) {
    return count(kept_cores_[core] && filter_.touches(start, end));
  }
  bool count(bool kept) {
    ++(kept ? written_ : left_out_);
    return kept;
  }
  /// The cached describe_instruction().
  const std::string& text_of(uint32_t index);
  /// The mnemonic, or "scalar" for a run of scalar instructions.
  [[nodiscard]] std::string_view name_of_event(const InstructionEvent& event) const;

  Output out_;
  const Filter filter_;
  const Program* program_ = nullptr;
  const Chip* chip_ = nullptr;
  std::vector<CorePlace> places_;
  std::vector<bool> kept_cores_;

 private:
  std::vector<std::string> texts_;
  int64_t written_ = 0;
  int64_t left_out_ = 0;
};

/// `out` must outlive the writer, and the caller checks its state afterwards.
std::unique_ptr<TraceWriter> make_trace_writer(TraceFormat format, std::ostream& out,
                                               const Filter& filter = {});
/// Its formats.
std::unique_ptr<TraceWriter> make_perfetto_writer(std::ostream& out, bool gzip,
                                                  const Filter& filter);
std::unique_ptr<TraceWriter> make_csv_writer(std::ostream& out, const Filter& filter);
std::unique_ptr<TraceWriter> make_log_writer(std::ostream& out, const Filter& filter);

}  // namespace npusim::traces
