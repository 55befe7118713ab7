#pragma once

#include <cstddef>
#include <functional>

namespace npusim::api {

/// Runs `work(index, poll)` for each index below `count`, in order of starting, on new threads.
/// The calling thread stays free to call `watch(finished)` often. If either throws, `poll` stops
/// the other workers, and the exception goes to the caller.
void run_on_workers(size_t count, size_t threads,
                    const std::function<void(size_t, const std::function<void()>&)>& work,
                    const std::function<void(size_t)>& watch);

}  // namespace npusim::api
