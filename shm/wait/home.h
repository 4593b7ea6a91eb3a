// Processes that yield to each other are always runnable and their caches always warm, so the
// kernel leaves them spread over the CPUs as it happened to start them, even seven to one. So each
// has a home CPU, and goes back there while it waits. It is not bound:
// the kernel may move it while it computes, and its threads and children get the CPUs that it was
// given.
#pragma once

#include <sched.h>

#include <cstdint>

namespace mpid::shm {

class Home {
 public:
  Home() = default;
  // For the process at `place` among so many that share this one's CPUs. Neighbours get the same
  // CPU, and with it one cache. There is no home if each can have a CPU to itself.
  Home(uint32_t place, uint32_t processes);

  // Moves the calling thread, unless that has lately been of no lasting use.
  void Return() {
    if (cpu_ != kNone && sched_getcpu() != cpu_) Move();
  }

 private:
  static constexpr int kNone = -1;

  void Move();

  int cpu_ = kNone;
  uint64_t moved_at_ = 0;
  uint64_t rest_ = 0;  // Nanoseconds until the next move.
};

}  // namespace mpid::shm
