#pragma once

#include <cstddef>
#include <functional>

namespace npusim::api {

using Poll = std::function<void()>;

/// Runs `work(index, poll)` for each index below `count`, starting them in order. The calling
/// thread stays free to call `watch(finished)` often, as only it may look for Python's signals. If
/// either throws, `poll` stops the other work, and the exception goes to the caller.
void watched_parallel_for(size_t count, int threads,
                          const std::function<void(size_t, const Poll&)>& work,
                          const std::function<void(size_t)>& watch);

}  // namespace npusim::api
