#pragma once

// Which events a replay keeps, and finding them afterwards.

#include <span>
#include <vector>

#include "debug/explain/recorder.h"

namespace npusim::debug {

/// For as many of these times as fit, the latest first. Later rounds reach further back.
std::vector<Window> windows_before(std::span<const Time> times, int round);

/// The one that has the last writes before the question; null if none has.
const Window* window_for(std::span<const Window> windows, const Question& question);
/// Null if none kept it.
const Event* event_at(std::span<const Window> windows, const Time& time);

}  // namespace npusim::debug
