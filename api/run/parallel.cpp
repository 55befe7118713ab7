#include "api/run/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <future>

#include "isa/errors.h"

namespace npusim::api {

void watched_parallel_for(size_t count, int threads,
                          const std::function<void(size_t, const Poll&)>& work,
                          const std::function<void(size_t)>& watch) {
  constexpr std::chrono::milliseconds kWatchPeriod(50);
  std::atomic<size_t> next = 0;
  std::atomic<size_t> finished = 0;
  // Not TBB's own cancellation, which would cut a run's inner loops short without telling it.
  std::atomic<bool> stopping = false;
  std::exception_ptr failure;
  const Poll poll = [&] {
    if (stopping) {
      throw Interrupted();
    }
  };
  const auto step = [&](size_t /*any*/) {
    try {
      if (!stopping) {
        // A thread that waits for a run's inner loop must not start another index meanwhile.
        tbb::this_task_arena::isolate([&] { work(next++, poll); });
        ++finished;
      }
    } catch (...) {
      if (!stopping.exchange(true)) {
        failure = std::current_exception();
      }
    }
  };
  std::future<void> all = std::async(std::launch::async, [&] {
    tbb::task_arena(threads).execute(
        [&] { tbb::parallel_for(size_t{0}, count, step, tbb::simple_partitioner()); });
  });
  try {
    while (all.wait_for(kWatchPeriod) != std::future_status::ready) {
      watch(finished);
    }
  } catch (...) {
    stopping = true;
    throw;
  }
  all.get();
  if (failure) {
    std::rethrow_exception(failure);
  }
  watch(finished);
}

}  // namespace npusim::api
