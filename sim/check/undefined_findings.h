#pragma once

// The wording of findings about undefined data.

#include <string>
#include <string_view>

#include "sim/memory/taint.h"
#include "sim/reporter.h"

namespace npusim {

/// The buffer's name in quotes, or "a scalar that was never set".
std::string name_origin(const Reporter& reporter, const TaintOrigin& origin);
/// Adds the range and the first use to a finding's message, with a hint and the other side.
void add_first_use(Finding& finding, const Reporter& reporter, const TaintOrigin& origin);

/// Reports an estimate's operand outside its range, whose result decides something at `use`.
void report_out_of_range(Reporter& reporter, const TaintOrigin& origin, std::string_view decided,
                         const Site& use);
/// Reports undefined data that decides `role`, such as "an address".
void report_undefined(Reporter& reporter, const TaintOrigin& origin, std::string_view role);

}  // namespace npusim
