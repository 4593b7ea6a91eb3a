#include "shm/home.h"

#include <algorithm>
#include <utility>

#include "shm/patience.h"

namespace mpid::shm {
namespace {

// A move takes two system calls, and a time slice if something computes there.
constexpr uint64_t kShortestRest = 2'000'000;
constexpr uint64_t kLongestRest = 1'000'000'000;

}  // namespace

Home::Home(uint32_t place, uint32_t processes, AnyAwake any_awake)
    : processes_(processes), any_awake_(std::move(any_awake)) {
  if (sched_getaffinity(0, sizeof cpus_, &cpus_) != 0) return;
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&cpus_));
  if (cpus == 1 || processes <= cpus) return;
  neighbours_ = (processes - 1) / cpus;
  for (uint64_t left = place * cpus / processes + 1; left != 0;) left -= CPU_ISSET(++cpu_, &cpus_);
}

bool Home::IsVacant(int cpu) const {
  if (!CPU_ISSET(cpu, &cpus_)) return false;
  const auto cpus = static_cast<uint64_t>(CPU_COUNT(&cpus_));
  const auto first_place = [&](uint64_t index) {
    return static_cast<uint32_t>((index * processes_ + cpus - 1) / cpus);
  };
  uint64_t index = 0;
  for (int lower = 0; lower < cpu; ++lower) index += CPU_ISSET(lower, &cpus_);
  return !any_awake_(first_place(index), first_place(index + 1));
}

void Home::Move() {
  const uint64_t now = MonotonicNanoseconds();
  if (now - moved_at_ < rest_ || now - looked_at_ < kShortestRest) return;
  looked_at_ = now;
  if (IsVacant(sched_getcpu())) return;
  // If the kernel has soon undone the last move, it probably has its reasons.
  rest_ = now - moved_at_ < 2 * rest_ ? std::min(2 * rest_, kLongestRest) : kShortestRest;
  moved_at_ = now;
  cpu_set_t given;
  // The program may have chosen other CPUs since.
  if (sched_getaffinity(0, sizeof given, &given) != 0 || !CPU_ISSET(cpu_, &given)) return;
  cpu_set_t home;
  CPU_ZERO(&home);
  CPU_SET(cpu_, &home);
  if (sched_setaffinity(0, sizeof home, &home) == 0) sched_setaffinity(0, sizeof given, &given);
}

}  // namespace mpid::shm
