#include "shm/wait/home.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <vector>

namespace mpid::shm {
namespace {

std::vector<int> UsableCpus() {
  cpu_set_t given;
  EXPECT_EQ(sched_getaffinity(0, sizeof given, &given), 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &given)) cpus.push_back(cpu);
  }
  return cpus;
}

// The kernel may move a process again at any time, though hardly ever at once.
constexpr int kTries = 20;

TEST(HomeTest, TakesNeighboursToOneCpuAndLeavesThemUnbound) {
  const std::vector<int> cpus = UsableCpus();
  if (cpus.size() < 2) GTEST_SKIP() << "it needs two CPUs";
  const auto processes = static_cast<uint32_t>(3 * cpus.size());
  for (uint32_t place = 0; place < processes; ++place) {
    int arrivals = 0;
    for (int i = 0; i < kTries; ++i) {
      Home((place + 3) % processes, processes).Return();
      Home(place, processes).Return();
      arrivals += sched_getcpu() == cpus[place / 3] ? 1 : 0;
    }
    EXPECT_GT(arrivals, kTries / 2) << "place " << place;
  }
  EXPECT_EQ(UsableCpus(), cpus);
}

}  // namespace
}  // namespace mpid::shm
