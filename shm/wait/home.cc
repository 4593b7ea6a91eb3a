#include "shm/wait/home.h"

#include <algorithm>

#include "shm/wait/patience.h"
#include "tuning/tuning.h"

namespace mpid::shm {

Home::Home(uint32_t place, uint32_t processes) {
  cpu_set_t given;
  if (sched_getaffinity(0, sizeof given, &given) != 0) return;
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&given));
  if (cpus == 1 || processes <= cpus) return;
  for (uint64_t left = place * cpus / processes + 1; left != 0;) left -= CPU_ISSET(++cpu_, &given);
}

void Home::Move() {
  const uint64_t now = MonotonicNanoseconds();
  if (now - moved_at_ < rest_) return;
  // A move takes two system calls, and a time slice if something computes there.
  // If the kernel has soon undone the last move, it probably has its reasons.
  rest_ = now - moved_at_ < 2 * rest_ ? std::min(2 * rest_, tuning::kLongestBackoff)
                                      : tuning::kTimeSlice;
  moved_at_ = now;
  cpu_set_t given;
  // The program may have chosen other CPUs since.
  if (sched_getaffinity(0, sizeof given, &given) != 0 || !CPU_ISSET(cpu_, &given)) return;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu_, &only);
  if (sched_setaffinity(0, sizeof only, &only) == 0) sched_setaffinity(0, sizeof given, &given);
}

}  // namespace mpid::shm
