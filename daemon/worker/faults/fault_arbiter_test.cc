#include "daemon/worker/faults/fault_arbiter.h"

#include <gtest/gtest.h>

#include <vector>

#include "daemon/worker/faults/process_runs.h"

namespace mpid::daemon {
namespace {

// Three nodes, all of which have started, in a job that survives losses.
class FaultArbiterTest : public testing::Test {
 protected:
  FaultArbiterTest() {
    spec_.mutable_settings()->set_survival(v1::SURVIVAL_KEEP_STATUS);
    for (const char* name : {"a", "b", "c"}) {
      v1::Report started;
      started.mutable_data_address()->set_node(spec_.nodes_size());
      spec_.add_nodes()->set_name(name);
      coordinator_.Hear(started);
    }
  }

  void LoseNode(uint32_t node) {
    v1::FaultReport report;
    report.mutable_node_loss()->set_node(node);
    arbiter_.Hear(report);
  }
  void BreakLink(uint32_t from, uint32_t to) {
    v1::FaultReport report;
    report.mutable_broken_link()->set_from_node(from);
    report.mutable_broken_link()->set_to_node(to);
    arbiter_.Hear(report);
  }
  void KillRank(uint32_t rank) {
    v1::FaultReport report;
    report.mutable_rank_loss()->set_world(1);
    report.mutable_rank_loss()->set_rank(rank);
    report.mutable_rank_loss()->set_exit_status(137);
    arbiter_.Hear(report);
  }
  void Vote(uint32_t rank, uint32_t flags) {
    v1::FaultReport report;
    v1::Ballot& ballot = *report.mutable_ballot();
    ballot.set_world(1);
    ballot.set_rank(rank);
    ballot.set_flags(flags);
    *ballot.mutable_members() = RunsOf({{1, 0}, {1, 1}, {1, 2}});
    arbiter_.Hear(report);
  }

  os::EventLoop loop_;
  v1::JobSpec spec_;
  std::vector<v1::Report> reports_;
  std::vector<v1::FaultOrder> orders_;
  Coordinator coordinator_{3, [](const v1::Order& /*order*/) {}};
  FaultArbiter arbiter_{loop_,
                        spec_,
                        coordinator_,
                        {[this](const v1::Report& report) { reports_.push_back(report); },
                         [this](const v1::Order& order) { orders_.push_back(order.fault()); }}};
};

TEST_F(FaultArbiterTest, ALostNodeIsAnnouncedOnceAndTheJobGoesOn) {
  LoseNode(2);
  LoseNode(2);

  ASSERT_EQ(orders_.size(), 1);
  EXPECT_EQ(orders_[0].lost_node(), 2);
  ASSERT_EQ(reports_.size(), 1);
  EXPECT_EQ(reports_[0].warning(),
            "lost the job's worker on c, and the ranks there; the others go on");
}

TEST_F(FaultArbiterTest, ALostNodeFailsAJobThatIsNotToSurvive) {
  spec_.mutable_settings()->set_survival(v1::SURVIVAL_NONE);

  LoseNode(1);

  EXPECT_TRUE(orders_.empty());
  ASSERT_EQ(reports_.size(), 1);
  EXPECT_EQ(reports_[0].failure().exit_status(), 1);
}

TEST_F(FaultArbiterTest, ABrokenLinkNeverCostsTheLaunchersNode) {
  BreakLink(1, 0);
  while (orders_.empty()) loop_.RunOnce();

  EXPECT_EQ(orders_[0].lost_node(), 1);
}

TEST_F(FaultArbiterTest, ALinkThatBrokeWithItsWorkerCostsNoSecondNode) {
  BreakLink(2, 1);
  LoseNode(2);
  loop_.RunOnce();  // Until the complaint is due.

  EXPECT_FALSE(coordinator_.IsLost(1));
}

TEST_F(FaultArbiterTest, AnAgreementIsDecidedWhenEveryMemberHasVotedOrIsLost) {
  Vote(0, 0b110);
  Vote(2, 0b011);
  EXPECT_TRUE(orders_.empty());

  KillRank(1);

  ASSERT_EQ(orders_.size(), 1);
  const v1::Verdict& verdict = orders_[0].verdict();
  EXPECT_EQ(verdict.first_side_flags(), 0b010);
  EXPECT_TRUE(verdict.unacknowledged());
  EXPECT_EQ(ProcessesIn(verdict.lost()), (std::vector<ops::ProcessId>{{1, 1}}));
}

TEST_F(FaultArbiterTest, AJobFailsAfterAllUnlessARankHasSurvived) {
  KillRank(0);
  v1::Outcome alone;
  arbiter_.Amend(alone);
  v1::FaultReport report;
  report.mutable_survivor();
  arbiter_.Hear(report);
  v1::Outcome survived;
  arbiter_.Amend(survived);

  EXPECT_EQ(alone.exit_status(), 137);
  EXPECT_EQ(survived.exit_status(), 0);
}

}  // namespace
}  // namespace mpid::daemon
