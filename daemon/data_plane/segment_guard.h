// Ends a job whose shared memory has been written over. Its processes might otherwise spin or sleep
// on the wreck for good. The guard compares what never changes in the segment with a copy, so it
// finds a wild loop or memset, and not a few stray bytes.
//
// It looks when it is asked to, and whenever a watched process has used some CPU time, so it never
// wakes in an idle job. It has a thread of its own because the others may be stuck.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "ops/endpoint/node.h"

namespace mpid::daemon {

class SegmentGuard {
 public:
  // Before the process has other threads. If the process still runs some seconds after
  // `on_failure`, the guard ends it.
  SegmentGuard(const ops::Node& node, std::function<void(const std::string&)> on_failure);
  SegmentGuard(const SegmentGuard&) = delete;
  SegmentGuard& operator=(const SegmentGuard&) = delete;
  ~SegmentGuard();

  void Watch(pid_t process);
  void Unwatch(pid_t process);
  void Look();

 private:
  struct Seal {
    const void* place;
    uint64_t word;
  };

  void AddSeal(const void* place);
  void Run();

  std::function<void(const std::string&)> on_failure_;
  std::vector<Seal> seals_;
  std::map<pid_t, timer_t> timers_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace mpid::daemon
