#pragma once

// A varied macro that does not reach the kernel would give the same row for each value.

#include <string>
#include <vector>

#include "api/request.h"

namespace npusim::api {

std::vector<std::string> varied_macros(const std::vector<Axis>& axes);
/// Throws UnknownName if a lowering's `notes` say that the source defines one anew.
void refuse_overridden_macros(const std::vector<Axis>& axes, const std::vector<std::string>& notes);
/// Throws UnknownName for one that is in none of the sources, if there are any.
void refuse_unread_macros(const Request& request, const std::vector<Axis>& axes,
                          const std::vector<std::string>& paths);

}  // namespace npusim::api
