#include "traces/text.h"
#include "traces/totals.h"
#include "traces/trace_writer.h"

namespace npusim::traces {
namespace {

class CsvWriter final : public TraceWriter {
 public:
  using TraceWriter::TraceWriter;

  void on_instruction(const InstructionEvent& event) override {
    if (keeps(event.core, event.start, event.end)) {
      out_.write("run,", event.core, pipes_[event.pipe], name_of_event(event), ",", event.issue,
                 ",", event.start, ",", event.end, ",", event.bytes, ",", event.conflict_cycles,
                 text_of(event.instruction));
    }
  }

  void on_stall(const StallEvent& event) override {
    if (keeps(event.core, event.start, event.end)) {
      out_.write("stall,", event.core, pipes_[event.pipe], name_of(event.reason), ",,", event.start,
                 ",", event.end, ",,", text_of(event.instruction));
    }
  }

 private:
  void write_head() override {
    for (const Pipe& pipe : chip_->pipes) {
      pipes_.push_back(',' + csv_cell(pipe.name) + ',');
    }
    out_.write(
        "kind,core,pipe,name,issue,start,end,bytes,conflict_cycles,instruction,file,line,"
        "operator\n");
  }

  [[nodiscard]] std::string describe_instruction(uint32_t index) const override {
    const Location& location = program_->instructions[index].location;
    return fmt::format(",{},{},{},{}\n", index, csv_cell(program_->strings[location.file]),
                       location.line, csv_cell(program_->strings[location.scope]));
  }

  std::vector<std::string> pipes_;
};

}  // namespace

std::unique_ptr<TraceWriter> make_csv_writer(std::ostream& out, const Filter& filter) {
  return std::make_unique<CsvWriter>(out, false, filter);
}

}  // namespace npusim::traces
