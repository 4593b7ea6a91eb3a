#include "daemon/worker/binding/near_nic.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace mpid::daemon {
namespace {

TEST(NearNicTest, TheKernelSaysWhichCpusAreNearALinksFirstDevice) {
  const std::string classes = testing::TempDir() + "/class";
  for (const auto& [device, list] :
       {std::pair("/infiniband/mlx5_1", "4-5,12"), {"/net/eth0", "0-1"}}) {
    std::filesystem::create_directories(classes + device + "/device");
    std::ofstream(classes + device + "/device/local_cpulist") << list << '\n';
  }

  EXPECT_EQ(CpusNearNic("rc_mlx5/mlx5_1:1, tcp/eth0", classes), (Cpus{4, 5, 12}));
  EXPECT_EQ(CpusNearNic("tcp/eth0, tcp/eth1", classes), (Cpus{0, 1}));
  EXPECT_EQ(CpusNearNic("tcp/lo", classes), Cpus());
}

TEST(NearNicTest, ALaneTakesTheFreeCpusThatAreNear) {
  const Cpus all{0, 1, 2, 3, 4, 5};

  EXPECT_EQ(CpusForLane({3, 4, 5, 6}, all, {0, 1, 4}), (Cpus{3, 5}));
  EXPECT_EQ(CpusForLane({3, 4}, all, all), (Cpus{3, 4}));
  EXPECT_EQ(CpusForLane({3, 4}, all, {3, 4}), Cpus());
}

}  // namespace
}  // namespace mpid::daemon
