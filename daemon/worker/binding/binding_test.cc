#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include "daemon/worker/binding/cpu_quota.h"
#include "daemon/worker/binding/shares.h"

namespace mpid::daemon {
namespace {

using testing::ElementsAre;

std::vector<Share> Deal(const std::vector<size_t>& cores, size_t ranks) {
  return DealCores(cores, ranks);
}

TEST(DealCores, SpreadsRanksOverTheDomains) {
  EXPECT_THAT(Deal({64, 64}, 2), ElementsAre(Share{0, 64}, Share{64, 128}));
  EXPECT_THAT(Deal({4, 4}, 3), ElementsAre(Share{0, 2}, Share{2, 4}, Share{4, 8}));
  EXPECT_THAT(Deal({2, 6}, 4), ElementsAre(Share{0, 2}, Share{2, 4}, Share{4, 6}, Share{6, 8}));
  EXPECT_THAT(Deal({8, 8, 8, 8}, 2), ElementsAre(Share{0, 16}, Share{16, 32}));
}

TEST(DealCores, GivesOutEachCoreOnceAndEachRankSome) {
  std::minstd_rand random(20);
  for (int round = 0; round < 2000; ++round) {
    std::vector<size_t> domains(1 + random() % 8);
    for (size_t& cores : domains) cores = 1 + random() % 24;
    const size_t cores = std::reduce(domains.begin(), domains.end());
    const size_t ranks = 1 + random() % cores;
    const std::vector<Share> shares = Deal(domains, ranks);
    ASSERT_EQ(shares.size(), ranks);
    size_t next = 0;
    for (const Share share : shares) {
      ASSERT_EQ(share.first, next);
      ASSERT_GT(share.end, share.first);
      next = share.end;
    }
    ASSERT_EQ(next, cores);
  }
}

TEST(CpusAskedFor, IsTheMostThatAVariableAsks) {
  const auto asked = [](const std::vector<std::string>& entries) { return CpusAskedFor(entries); };
  EXPECT_EQ(asked({"PATH=/bin", "MY_OMP_NUM_THREADS=9"}), 1U);
  EXPECT_EQ(asked({"OMP_NUM_THREADS= 6 ", "SLURM_CPUS_PER_TASK=4"}), 6U);
  EXPECT_EQ(asked({"OMP_NUM_THREADS=2", "SLURM_CPUS_PER_TASK=4"}), 4U);
  EXPECT_EQ(asked({"OMP_NUM_THREADS=4,2"}), 8U);
  EXPECT_EQ(asked({"OMP_NUM_THREADS=", "SLURM_CPUS_PER_TASK=many"}), 1U);
}

std::optional<double> QuotaWith(const std::map<std::string, std::string>& files) {
  const std::string root = testing::TempDir() + "/machine";
  std::filesystem::remove_all(root);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  }
  return CpuQuota(root);
}

TEST(CpuQuota, IsTheLeastOnTheWayUp) {
  EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "0::/jobs/a:b/step\n"},
                       {"/sys/fs/cgroup/jobs/cpu.max", "800000 100000\n"},
                       {"/sys/fs/cgroup/jobs/a:b/cpu.max", "150000 100000\n"},
                       {"/sys/fs/cgroup/jobs/a:b/step/cpu.max", "max 100000\n"}}),
            1.5);
}

TEST(CpuQuota, IsFoundInAContainerThatSeesTheHostsPathOfVersion1) {
  EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "5:cpuset:/x\n3:cpu,cpuacct:/docker/f00\n0::/\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "25000\n"}}),
            2);
}

TEST(CpuQuota, IsNothingWhereNoneIsSet) {
  EXPECT_EQ(QuotaWith({}), std::nullopt);
  EXPECT_EQ(QuotaWith({{"/proc/self/cgroup", "1:cpu:/\n0::/\n"},
                       {"/sys/fs/cgroup/cpu.max", "max 100000\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
}

}  // namespace
}  // namespace mpid::daemon
