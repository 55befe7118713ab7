#pragma once

// What the trace formats share: filtering, counting, and text that is made once an instruction.

#include <memory>
#include <string>
#include <vector>

#include "traces/trace_writer.h"
#include "traces/writers/output.h"

namespace npusim::traces {

constexpr int kTraceVersion = 1;

class StreamWriter : public TraceWriter {
 public:
  StreamWriter(std::ostream& out, bool gzip, Filter filter);

  void on_begin(const Program& program, const Chip& chip, int cores) final;
  void on_end(const Timing& timing) final;
  [[nodiscard]] std::string describe() const final;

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
  std::vector<bool> kept_cores_;

 private:
  std::vector<std::string> texts_;
  int64_t written_ = 0;
  int64_t left_out_ = 0;
};

std::unique_ptr<TraceWriter> make_perfetto_writer(std::ostream& out, bool gzip,
                                                  const Filter& filter);
std::unique_ptr<TraceWriter> make_csv_writer(std::ostream& out, const Filter& filter);
std::unique_ptr<TraceWriter> make_log_writer(std::ostream& out, const Filter& filter);

}  // namespace npusim::traces
