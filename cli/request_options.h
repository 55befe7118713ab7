#pragma once

// The options that describe a run, shared by run, lower, compare and sweep.

#include <string_view>

#include "api/request.h"
#include "cli/command.h"

namespace npusim::cli {

void declare_request(Options& options);
/// Throws InputError naming the option.
api::Request read_request(const Call& call);

/// Prints text for people: to standard output, unless JSON or one of the call's files goes there.
void tell(const Call& call, std::string_view text);

}  // namespace npusim::cli
