#include "daemon/worker/tree/coordinator.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "daemon/worker/tree/reports.h"

namespace mpid::daemon {
namespace {

class CoordinatorTest : public testing::Test {
 protected:
  void HearAddress(uint32_t node, bool lacks_tcp = false) {
    v1::Report report;
    report.mutable_data_address()->set_node(node);
    report.mutable_data_address()->set_lacks_tcp(lacks_tcp);
    report.mutable_data_address()->add_of_lane("at " + std::to_string(node));
    coordinator_.Hear(report);
  }
  void HearIdle(uint32_t node) {
    v1::Report report;
    report.set_node_idle(node);
    coordinator_.Hear(report);
  }

  std::vector<v1::Order> orders_;
  Coordinator coordinator_{3, [this](const v1::Order& order) { orders_.push_back(order); }};
};

TEST_F(CoordinatorTest, HandsOutTheAddressesOnceAllNodesHaveGivenTheirs) {
  for (const uint32_t node : {2, 0, 77}) HearAddress(node);
  EXPECT_TRUE(orders_.empty());
  EXPECT_FALSE(coordinator_.HasStarted(1));

  HearAddress(1);

  ASSERT_EQ(orders_.size(), 1);
  EXPECT_EQ(orders_[0].data_addresses().of_node(2).of_lane(0), "at 2");
}

TEST_F(CoordinatorTest, NodesThatAllHaveRdmaDoWithoutTcp) {
  for (const uint32_t node : {0, 1, 2}) HearAddress(node, /*lacks_tcp=*/true);

  ASSERT_EQ(orders_.size(), 1);
  EXPECT_TRUE(orders_[0].has_data_addresses());
}

TEST_F(CoordinatorTest, AsksForTcpIfAnyNodeNeedsItAndWaitsForTheNewAddresses) {
  for (const uint32_t node : {0, 1, 2}) HearAddress(node, /*lacks_tcp=*/node != 1);
  ASSERT_EQ(orders_.size(), 2);
  EXPECT_TRUE(orders_[0].add_tcp() && orders_[1].add_tcp());
  EXPECT_EQ(orders_[1].node(), 2);

  HearAddress(0);
  EXPECT_EQ(orders_.size(), 2);
  HearAddress(2);

  EXPECT_TRUE(orders_.at(2).has_data_addresses());
}

TEST_F(CoordinatorTest, FinishesWhenEveryNodeIsIdleOrLostAndNoSpawnedWorldRuns) {
  coordinator_.CountWorld(/*begun=*/true);
  HearIdle(0);
  HearIdle(1);
  coordinator_.GoOnWithout(1);
  coordinator_.GoOnWithout(2);
  HearIdle(2);
  EXPECT_TRUE(orders_.empty());

  coordinator_.CountWorld(/*begun=*/false);

  ASSERT_EQ(orders_.size(), 1);
  EXPECT_TRUE(orders_[0].has_finish());
  EXPECT_EQ(coordinator_.outcome().exit_status(), 0);
}

TEST_F(CoordinatorTest, TheFirstFailureStopsTheJobAndLaterOnesAreItsConsequences) {
  coordinator_.Hear(Failure("first"));
  coordinator_.Hear(Failure("second"));
  for (const uint32_t node : {0, 1, 2}) HearIdle(node);

  ASSERT_EQ(orders_.size(), 1);
  EXPECT_TRUE(orders_[0].has_stop());
  ASSERT_EQ(coordinator_.outcome().causes_size(), 1);
  EXPECT_EQ(coordinator_.outcome().causes(0), "first");
}

TEST_F(CoordinatorTest, AFailureThatHoldsNobodyUpSetsTheStatusAndStopsNothing) {
  v1::Report report;
  report.mutable_failure()->set_exit_status(7);
  report.mutable_failure()->set_others_may_finish(true);
  coordinator_.Hear(report);
  EXPECT_TRUE(orders_.empty());

  coordinator_.Hear(Failure("later"));

  EXPECT_EQ(coordinator_.outcome().exit_status(), 7);
}

TEST_F(CoordinatorTest, ARankThatExitsWithoutMpiFailsTheJobOnlyOnceAnotherUsesIt) {
  v1::Report report;
  report.mutable_exited_without_mpi()->set_exit_status(3);
  coordinator_.Hear(report);
  EXPECT_FALSE(coordinator_.ending());

  report.set_initialized(1);
  coordinator_.Hear(report);

  EXPECT_TRUE(coordinator_.ending());
  EXPECT_EQ(coordinator_.outcome().exit_status(), 3);
}

TEST_F(CoordinatorTest, LeavesWarningsToTheLauncher) {
  EXPECT_FALSE(coordinator_.Hear(Warning("look")));
}

}  // namespace
}  // namespace mpid::daemon
