#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "api/options.h"
#include "api/plugin.h"
#include "cli/command.h"
#include "cli/console.h"
#include "isa/errors.h"

namespace npusim::cli {
namespace {

/// An option that would change nothing is more likely a mistake than meant.
void require_companion(const Call& call, std::initializer_list<std::string_view> options,
                       std::initializer_list<std::string_view> companions) {
  const auto given = [&](std::string_view option) { return call.has(option); };
  const auto* option = std::ranges::find_if(options, given);
  if (option != options.end() && std::ranges::none_of(companions, given)) {
    throw InputError(fmt::format("--{} has no effect without --{}", *option,
                                 fmt::join(std::span(companions), " or --")));
  }
}

}  // namespace

Options with_request(Options own) {
  std::ranges::copy(api::run_options(), back_inserter(own));
  own.insert(own.end(),
             {{"trace-cores", "0,2,4..7", once, "the cores in a trace, timeline or report"},
              {"window", "FROM..TO", once, "the cycles in a trace, timeline or report"},
              kPluginOption,
              kJsonOption});
  return own;
}

void load_plugins(const Call& call) {
  for (const auto& [option, value] : call.options) {
    if (option == kPluginOption.key()) {
      api::load_plugin(value);
    }
  }
}

api::Request read_request(const Call& call) {
  api::Request request{.source = {.files = call.operands, .open_python = call.open_python}};
  std::set<std::pair<std::string, std::string>> named;
  for (const auto& [key, text] : call.options) {
    const api::RunOption* option = api::find_run_option(key);
    if (option == nullptr) {
      continue;
    }
    const bool is_new = named.emplace(key, text.substr(0, text.find('='))).second;
    at_place("--" + key, [&] {
      if (option->times == once_per_name && !is_new) {
        throw InputError(fmt::format("'{}' is given twice", text.substr(0, text.find('='))));
      }
      option->read(request, text);
    });
    if (key == "dump" && request.dumps.back().output_file.empty()) {
      throw InputError(fmt::format("--dump: expected BUFFER@LINE=FILE, not '{}'", text));
    }
  }
  const bool compares_kernels = std::ranges::any_of(call.options, [](const auto& given) {
    return given.first == "vary" && given.second.starts_with("kernel=");
  });
  if (!compares_kernels) {
    require_companion(call, {"rtol", "atol"}, {"expect"});
  }
  require_companion(call, {"trace-cores", "window"}, {"trace", "timeline", "report"});
  request.filter = traces::parse_filter(call.get("trace-cores"), call.get("window"));
  request.launch.poll = check_interrupt;
  if (!call.operands.empty() && sources::is_python_file(call.operands.front())) {
    request.kernel = call.open_python(request.source);
  }
  return request;
}

bool is_output_taken(const Call& call) {
  return call.has("json") || std::ranges::any_of(call.options, [](const auto& given) {
           return given.second.ends_with("/dev/stdout");
         });
}

void tell(const Call& call, std::string_view text) {
  (is_output_taken(call) ? print_diagnostics : print_text)(text);
}

}  // namespace npusim::cli
