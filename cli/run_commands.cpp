// `npusim run` and `npusim lower`.

#include <fmt/format.h>

#include "api/run.h"
#include "cli/console.h"
#include "cli/request_options.h"
#include "isa/assembly/assembly.h"
#include "traces/terminal.h"
#include "traces/text.h"

namespace npusim::cli {
namespace {

void declare_run(Options& options) {
  declare_request(options);
  options.flag("profile", "list the source lines by cycles")
      .flag("timeline", "draw a core's pipes against time");
}

int run(const Call& call) {
  api::Request request = read_request(call);
  request.record = call.has("profile") || call.has("timeline");
  request.launch.print = [&](int /*core*/, std::string_view text) { tell(call, text); };
  const api::Result result = api::run(request);

  if (call.has("json")) {
    print_text(api::to_json(result) + '\n');
  } else {
    print_diagnostics(api::describe_findings(result.simulation.findings));
    tell(call, api::describe(result));
  }
  if (call.has("profile")) {
    tell(call, '\n' + traces::profile(result.view()));
  }
  if (call.has("timeline")) {
    tell(call, '\n' + traces::timeline(result.view(), terminal_columns()));
  }
  return result.status == api::Status::ok ? kExitOk : kExitKernelAtFault;
}

/// It takes a run's options, so that changing the one word shows what that run simulates.
void declare_lower(Options& options) {
  declare_request(options);
  options.flag("no-locations", "leave out the source locations");
}

int lower(const Call& call) {
  const std::string assembly = print(*api::lower(read_request(call)), !call.has("no-locations"));
  print_text(call.has("json") ? fmt::format(R"({{"format_version":{},"status":"ok","assembly":{}}})"
                                            "\n",
                                            api::kResultVersion, traces::json_string(assembly))
                              : assembly);
  return kExitOk;
}

}  // namespace

const Command kRunCommand{"run", "KERNEL",
                          "Simulate a built-in kernel, or a .s, .c, .mlu or .py file.", declare_run,
                          run};
const Command kLowerCommand{"lower", "KERNEL",
                            "Print the assembly that `run` would simulate with the same options.",
                            declare_lower, lower};

}  // namespace npusim::cli
