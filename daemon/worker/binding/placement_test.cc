#include "daemon/worker/binding/placement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace mpid::daemon {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

// Two sockets, each a NUMA node with two caches of two cores, each of two CPUs.
class PlacementTest : public testing::Test {
 protected:
  void Ask(uint32_t ranks, v1::Binding binding) {
    spec_.Clear();
    spec_.set_binding(binding);
    spec_.mutable_settings()->set_progress_threads(1);
    spec_.add_programs()->set_ranks(ranks);
    v1::Node& node = *spec_.add_nodes();
    for (uint32_t rank = 0; rank < ranks; ++rank) node.add_ranks(rank);
  }
  Placement Place() { return PlaceRanks(spec_, 0, machine_, surroundings_); }
  NodeProfile Profile() {
    return *ProfileOf(spec_, 0, machine_, surroundings_, Place().cores_taken);
  }

  Machine machine_ = *MadeUpMachine("package:2 numa:1 l3:2 core:2 pu:2");
  v1::JobSpec spec_;
  std::set<int> held_;
  uint64_t threads_ = 1;
  Surroundings surroundings_{[this](int core) {
                               return held_.insert(core).second ? std::optional(shm::UniqueFd())
                                                                : std::nullopt;
                             },
                             [this](uint32_t /*rank*/) { return threads_; }};
};

TEST_F(PlacementTest, ByDefaultRanksGetEvenSharesInOrder) {
  Ask(4, v1::BINDING_SHARE);
  EXPECT_THAT(Place().cpus_of_rank, ElementsAre(Cpus{0, 1, 2, 3}, Cpus{4, 5, 6, 7},
                                                Cpus{8, 9, 10, 11}, Cpus{12, 13, 14, 15}));
}

TEST_F(PlacementTest, RanksAreNotBoundIfTheirThreadsWouldNotFit) {
  Ask(4, v1::BINDING_SHARE);
  threads_ = 5;
  EXPECT_THAT(Place().cpus_of_rank, Each(IsEmpty()));
}

TEST_F(PlacementTest, ASecondJobGetsOtherCoresAndAThirdThatDoesNotFitGetsNone) {
  Ask(3, v1::BINDING_CORE);
  Place();
  EXPECT_THAT(Place().cpus_of_rank, ElementsAre(Cpus{6, 7}, Cpus{8, 9}, Cpus{10, 11}));
  const Placement third = Place();
  EXPECT_TRUE(third.cores_taken);
  EXPECT_THAT(third.cpus_of_rank, Each(IsEmpty()));
  EXPECT_THAT(third.claims, IsEmpty());
}

TEST_F(PlacementTest, SpreadingTakesFromEachSocketInTurn) {
  Ask(3, v1::BINDING_CORE);
  spec_.set_spread(v1::SPREAD_PACKAGE);
  EXPECT_THAT(Place().cpus_of_rank, ElementsAre(Cpus{0, 1}, Cpus{8, 9}, Cpus{2, 3}));
}

TEST_F(PlacementTest, OtherJobsChangeHowRanksWaitButNotTheirDomains) {
  Ask(5, v1::BINDING_CORE);
  const NodeProfile alone = Profile();
  const NodeProfile beside = Profile();

  using enum ops::Distance;
  std::vector<ops::Distance> distances;
  std::ranges::transform(alone.domains, std::back_inserter(distances),
                         [&](ops::Domain each) { return DistanceBetween(alone.domains[0], each); });
  EXPECT_THAT(distances, ElementsAre(kCache, kCache, kNuma, kNuma, kNode));
  EXPECT_EQ(beside.domains, alone.domains);
  EXPECT_FALSE(alone.profile.shares_cores);
  EXPECT_TRUE(beside.profile.shares_cores);
  EXPECT_FALSE(beside.profile.oversubscribed);
}

TEST_F(PlacementTest, AQuotaChangesHowRanksWaitButNotTheirAlgorithms) {
  Ask(4, v1::BINDING_SHARE);
  const std::vector<ops::Domain> without = Profile().domains;
  held_.clear();
  machine_.quota = 3.5;
  EXPECT_FALSE(Profile().profile.shares_cores);
  held_.clear();
  machine_.quota = 3;
  const NodeProfile limited = Profile();

  EXPECT_TRUE(limited.profile.shares_cores);
  EXPECT_FALSE(limited.profile.oversubscribed);
  EXPECT_EQ(limited.domains, without);
}

TEST_F(PlacementTest, AWorkerThatRunsTheEngineNeedsACpuToo) {
  Ask(16, v1::BINDING_NONE);
  EXPECT_FALSE(Profile().profile.shares_cores);
  spec_.mutable_settings()->set_progress(v1::PROGRESS_DAEMON);
  EXPECT_TRUE(Profile().profile.shares_cores);
}

TEST_F(PlacementTest, TheNumaNodesOfOneSocketAreToldApart) {
  machine_ = *MadeUpMachine("package:1 numa:2 l3:2 core:1 pu:1");
  Ask(2, v1::BINDING_NUMA);
  spec_.set_spread(v1::SPREAD_NUMA);
  EXPECT_THAT(Place().cpus_of_rank, ElementsAre(Cpus{0, 1}, Cpus{2, 3}));
}

TEST(MadeUpMachine, RefusesNonsenseAndHugeSizesAtOnce) {
  for (const char* description : {"fast", "core:0 pu:1", "package:100000 core:100000 pu:1"}) {
    EXPECT_FALSE(MadeUpMachine(description).ok()) << description;
  }
}

}  // namespace
}  // namespace mpid::daemon
