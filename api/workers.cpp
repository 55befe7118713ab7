#include "api/workers.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "isa/errors.h"

namespace npusim::api {

void run_on_workers(size_t count, size_t threads,
                    const std::function<void(size_t, const std::function<void()>&)>& work,
                    const std::function<void(size_t)>& watch) {
  constexpr std::chrono::milliseconds kWatchPeriod(50);
  std::atomic<size_t> next = 0;
  std::atomic<size_t> finished = 0;
  std::mutex mutex;
  std::condition_variable ended;
  std::exception_ptr failure;
  std::atomic<bool> stopping = false;

  // The first worker that is told to stop tells the others, which are joined only after it.
  const auto worker = [&](const std::stop_token& stop) {
    const std::stop_callback tell_all(stop, [&] { stopping = true; });
    const std::function<void()> poll = [&] {
      if (stopping) {
        throw Interrupted();
      }
    };
    std::exception_ptr thrown;
    try {
      for (size_t index = next++; index < count; index = next++) {
        poll();
        work(index, poll);
        ++finished;
      }
    } catch (...) {
      thrown = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    failure = failure ? failure : thrown;
    ended.notify_one();
  };

  // However this function ends, destroying a jthread stops and joins it.
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (size_t i = 0; i < threads; ++i) {
    workers.emplace_back(worker);
  }
  for (bool done = false; !done; watch(finished)) {
    std::unique_lock lock(mutex);
    done = ended.wait_for(lock, kWatchPeriod, [&] { return failure || finished == count; });
    if (failure) {
      std::rethrow_exception(failure);
    }
  }
}

}  // namespace npusim::api
