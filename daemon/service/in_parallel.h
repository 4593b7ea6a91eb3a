// Makes several blocking calls at once.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace mpid::daemon {

// Calls `task` with each number below `count`, and returns when all have ended.
inline void InParallel(int count, const std::function<void(int)>& task) {
  constexpr int kMostAtOnce = 64;
  std::atomic<int> next = 0;
  const auto work = [&] {
    // Relaxed: it only hands out numbers; joining the threads publishes their results.
    for (int index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;)
      task(index);
  };
  std::vector<std::jthread> helpers;
  try {
    for (int more = std::min(count, kMostAtOnce) - 1; more > 0; --more) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // Fewer threads only take longer.
  }
  work();
}

}  // namespace mpid::daemon
