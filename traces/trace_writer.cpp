#include "traces/trace_writer.h"

#include <boost/algorithm/string/predicate.hpp>
#include <utility>

#include "isa/errors.h"
#include "traces/text.h"

namespace npusim::traces {

TraceWriter::TraceWriter(std::ostream& out, bool gzip, Filter filter)
    : out_(out, gzip), filter_(std::move(filter)) {}

void TraceWriter::on_begin(const Program& program, const Chip& chip,
                           std::span<const CorePlace> places) {
  program_ = &program;
  chip_ = &chip;
  places_.assign(places.begin(), places.end());
  kept_cores_ = filter_.kept_cores(static_cast<int>(places.size()));
  texts_.resize(program.instructions.size());
  write_head();
}

void TraceWriter::on_end(const Timing& /*timing*/) {
  write_tail();
  out_.finish();
}

std::string TraceWriter::describe() const {
  const std::string events = counted(written_, "event");
  return left_out_ == 0 ? events
                        : fmt::format("{} of {}; the filter left out {}", events,
                                      filter_.describe(), grouped(left_out_));
}

const std::string& TraceWriter::text_of(uint32_t index) {
  std::string& text = texts_[index];
  if (text.empty()) {
    text = describe_instruction(index);
  }
  return text;
}

std::string_view TraceWriter::name_of_event(const InstructionEvent& event) const {
  const InstructionInfo& row = info(program_->instructions[event.instruction].opcode);
  return event.pipe == kScalarPipe && event.end > event.start ? "scalar" : row.mnemonic;
}

TraceFormat trace_format_of(std::string_view path) {
  for (const auto& [extension, format] : {std::pair{".json", TraceFormat::perfetto},
                                          {".json.gz", TraceFormat::perfetto_gzip},
                                          {".csv", TraceFormat::csv},
                                          {".log", TraceFormat::log},
                                          {".txt", TraceFormat::log}}) {
    if (boost::iends_with(path, extension)) {
      return format;
    }
  }
  throw InputError(fmt::format(
      "{}: a trace's name must end in .json or .json.gz (Perfetto), .csv, or .log or .txt",
      printable(path)));
}

std::unique_ptr<TraceWriter> make_trace_writer(TraceFormat format, std::ostream& out,
                                               const Filter& filter) {
  switch (format) {
    case TraceFormat::csv: return make_csv_writer(out, filter);
    case TraceFormat::log: return make_log_writer(out, filter);
    default: return make_perfetto_writer(out, format == TraceFormat::perfetto_gzip, filter);
  }
}

}  // namespace npusim::traces
