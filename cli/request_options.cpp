#include "cli/request_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/options.h"
#include "cli/console.h"
#include "isa/errors.h"

namespace npusim::cli {
namespace {

using api::Request;
using api::RunOption;

/// An option that would change nothing is more likely a mistake than meant.
void require_companion(const Call& call, std::initializer_list<std::string_view> options,
                       std::initializer_list<std::string_view> companions) {
  const auto given = [&](std::string_view option) { return call.has(option); };
  const auto* option = std::ranges::find_if(options, given);
  if (option != options.end() && std::ranges::none_of(companions, given)) {
    throw InputError(
        fmt::format("--{} has no effect without --{}", *option, fmt::join(companions, " or --")));
  }
}

}  // namespace

void declare_request(Options& options) {
  for (const RunOption& option : api::run_options()) {
    if (option.placeholder == nullptr) {
      options.flag(option.name, option.help);
    } else if (option.times == RunOption::Times::once) {
      options.value(option.name, option.placeholder, option.help);
    } else {
      options.repeated(option.name, option.placeholder, option.help);
    }
  }
  options.value("trace-cores", "0,2,4..7", "the cores in a trace, timeline or report")
      .value("window", "FROM..TO", "the cycles in a trace, timeline or report")
      .repeated("plugin", "FILE", "a shared library that adds operators")
      .flag("json", "print one JSON object");
}

Request read_request(const Call& call) {
  Request request{.source = {.files = call.operands, .open_python = call.open_python}};
  std::set<std::pair<std::string, std::string>> named;
  for (const auto& [key, value] : call.options) {
    const RunOption* option = api::find_run_option(key);
    if (option == nullptr) {
      continue;
    }
    try {
      const std::string name = value.substr(0, value.find('='));
      if (option->times == RunOption::Times::once_per_name && !named.emplace(key, name).second) {
        throw InputError(fmt::format("'{}' is given twice", name));
      }
      option->read(request, value);
      if (key == "dump" && request.dumps.back().output_file.empty()) {
        throw InputError(fmt::format("expected BUFFER@LINE=FILE, not '{}'", value));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("--{}: {}", key, error.what()));
    }
  }
  require_companion(call, {"rtol", "atol"}, {"expect"});
  require_companion(call, {"trace-cores", "window"}, {"trace", "timeline", "report"});
  request.filter = traces::parse_filter(call.get("trace-cores"), call.get("window"));
  request.launch.poll = check_interrupt;
  if (!call.operands.empty() && sources::is_python_file(call.operands.front())) {
    request.kernel = call.open_python(request.source);
  }
  return request;
}

void tell(const Call& call, std::string_view text) {
  const bool is_taken =
      call.has("json") || std::ranges::any_of(call.options, [](const auto& given) {
        return given.second.ends_with("/dev/stdout");
      });
  (is_taken ? print_diagnostics : print_text)(text);
}

}  // namespace npusim::cli
