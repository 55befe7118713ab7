#pragma once

// Effort estimates what simulating costs the host, in nanoseconds of a typical one. It is counted
// from instructions and bytes, so that it is the same on every host. It only times the watchdog.

#include <cstdint>

#include "sim/view/operation.h"

namespace npusim::effort {

/// On top of an instruction's own.
constexpr int64_t kCarefulPath = 80;
constexpr int64_t kResolve = 300;
constexpr int64_t kFinding = 300;
/// A core on the careful path pauses after this much, so that the watchdog sees it.
constexpr int64_t kLongestStep = 20'000'000;

/// Of running it once, apart from an operation's bytes.
int64_t of(const Instruction& instruction);
/// Of its bytes.
int64_t of(const Operation& operation);
/// The same where some of them are undefined.
constexpr int64_t with_tracing(int64_t plain) { return 300 + 4 * plain; }

}  // namespace npusim::effort
