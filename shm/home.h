// Processes that yield to each other are always runnable and their caches always warm, so the
// kernel leaves them spread over the CPUs as it happened to start them, even seven to one. So each
// has a home CPU, and goes back there while it waits. A CPU whose own processes all sleep is lent:
// any process may stay there, and every other one from the CPU before goes there. It is not bound:
// the kernel may move it while it computes, and its threads and children get the CPUs that it was
// given.
#pragma once

#include <sched.h>

#include <cstdint>
#include <functional>

namespace mpid::shm {

class Home {
 public:
  // Whether any process is awake, from place `first` to before `end`.
  using AnyAwake = std::function<bool(uint32_t first, uint32_t end)>;

  Home() = default;
  // For the process at `place` among so many that share this one's CPUs. Neighbours get the same
  // CPU, and with it one cache. There is no home if each can have a CPU to itself.
  Home(uint32_t place, uint32_t processes, AnyAwake any_awake);

  // Moves the calling thread, unless that has lately been of no lasting use.
  void Return() {
    if (aim_ != kNone && (sched_getcpu() != aim_ || ++calls_ % kCallsBetweenLooks == 0)) Move();
  }

 private:
  static constexpr int kNone = -1;
  static constexpr uint32_t kCallsBetweenLooks = 64;

  void Move();
  int ChooseCpu();
  int CpuAt(uint64_t index) const;
  uint32_t FirstPlaceAt(uint64_t index) const;
  bool IsVacant(int cpu) const;

  int aim_ = kNone;
  uint32_t calls_ = 0;
  uint32_t vacant_looks_ = 0;  // At the next CPU, in a row.
  uint32_t place_ = 0;
  uint32_t processes_ = 0;
  cpu_set_t cpus_{};
  AnyAwake any_awake_;
  uint64_t looked_at_ = 0;
  uint64_t moved_at_ = 0;
  uint64_t rest_ = 0;  // Nanoseconds until the next move.
};

}  // namespace mpid::shm
