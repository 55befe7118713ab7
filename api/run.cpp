#include "api/run.h"

#include "api/execute.h"
#include "traces/report.h"

namespace npusim::api {

Result run(const Request& request) {
  SharedWork shared;
  const Prepared prepared = prepare(request, shared);
  OutputSet outputs;
  const RunFiles files(request, outputs);
  OutputFile* report = outputs.open(request.report_file);

  const bool records = request.record || report != nullptr;
  Result result = execute(request, prepared, shared, records ? traces::report_slices(1) : 0, files);
  if (report != nullptr) {
    const traces::Variant variant = result.variant();
    outputs.keep_text(*report, traces::html_report(prepared.kernel->name(), {&variant, 1}),
                      "the report");
  }
  result.written = outputs.commit(request.launch.poll);
  return result;
}

std::shared_ptr<const Program> lower(const Request& request) {
  SharedWork shared;
  return prepare(request, shared).lowered.program;
}

}  // namespace npusim::api
