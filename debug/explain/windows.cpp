#include "debug/explain/windows.h"

#include <algorithm>

namespace npusim::debug {

std::vector<Window> windows_before(std::span<const Time> times, int round) {
  constexpr size_t kMostWindows = 64;
  constexpr int64_t kBytesOfAllWindows = int64_t{48} << 20;
  constexpr Moment kFirstReach{.instructions = 4096, .effects = 48};
  const int64_t scale = int64_t{1} << std::min(round / 2 * 2, 4);
  std::vector<Window> windows;
  for (const Time& time : times) {
    if (windows.size() < kMostWindows && (windows.empty() || !windows.back().reaches(time))) {
      windows.push_back({time, {kFirstReach.instructions * scale, kFirstReach.effects * scale}});
    }
  }
  for (Window& window : windows) {
    window.most_bytes = kBytesOfAllWindows / std::ssize(windows);
  }
  return windows;
}

const Window* window_for(std::span<const Window> windows, const Question& question) {
  const Time& before = question.before;
  const auto found = std::ranges::find_if(windows, [&](const Window& window) {
    return window.last.launch == before.launch && window.last.core == before.core && window.from &&
           *window.from < before.moment && before.moment <= window.last.moment.next() &&
           !window.foreign.contains(question.space);
  });
  return found == windows.end() ? nullptr : &*found;
}

const Event* event_at(std::span<const Window> windows, const Time& time) {
  for (const Window& window : windows) {
    const auto found = std::ranges::lower_bound(window.events, time, {},
                                                [](const auto& event) { return event->time; });
    if (found != window.events.end() && (*found)->time == time) {
      return found->get();
    }
  }
  return nullptr;
}

}  // namespace npusim::debug
