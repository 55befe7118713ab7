#pragma once

// What Ascend C's own build tools read from a kernel's text before they compile it.

#include <string>

#include "frontends/compiled.h"

namespace npusim::frontends {

/// Readies a gathered source for clang, and fills what the kernel's text tells of its launch.
/// `text` is that of the user's files.
void prepare_ascend_source(std::string& gathered, const std::string& text, BlockLaunch& launch,
                           bool is_program);

/// Ascend C with the host's headers too, for a file of a host program. Both sides see all of it,
/// and so have the same instances of each kernel template, under the same symbols.
Dialect program_dialect(bool for_host);

}  // namespace npusim::frontends
