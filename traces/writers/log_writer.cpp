#include "isa/assembly/assembly.h"
#include "traces/text.h"
#include "traces/totals.h"
#include "traces/trace_writer.h"

namespace npusim::traces {
namespace {

class LogWriter final : public TraceWriter {
 public:
  using TraceWriter::TraceWriter;

  [[nodiscard]] bool wants_detail() const override { return true; }

  void on_instruction(const InstructionEvent& event) override {
    if (!event.is_issue && keeps(event.core, event.start, event.end)) {
      code_.clear();
      append_instruction(code_, *program_, event.instruction, event.values);
      out_.write(event.core, pipes_[event.pipe], event.issue, "\t", event.start, "\t", event.end,
                 "\t", code_, text_of(event.instruction));
    }
  }

 private:
  void write_head() override {
    for (const Pipe& pipe : chip_->pipes) {
      pipes_.push_back('\t' + printable(pipe.name) + '\t');
    }
    out_.write("# npusim log ", kTraceVersion, ": ", printable(program_->name), " on ",
               printable(chip_->name), "\n# core\tpipe\tissue\tstart\tend\tinstruction\tline\n");
  }

  void write_tail() override { out_.write("# ", describe(), "\n"); }

  [[nodiscard]] std::string describe_instruction(uint32_t index) const override {
    return '\t' + printable(place_of(*program_, index)) + '\n';
  }

  std::vector<std::string> pipes_;
  std::string code_;
};

}  // namespace

std::unique_ptr<TraceWriter> make_log_writer(std::ostream& out, const Filter& filter) {
  return std::make_unique<LogWriter>(out, false, filter);
}

}  // namespace npusim::traces
