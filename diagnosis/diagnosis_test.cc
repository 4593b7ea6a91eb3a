// Properties of the analysis, on random jobs.
#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <vector>

#include "diagnosis/explanation.h"
#include "diagnosis/verdict.h"

namespace mpid::diagnosis {
namespace {

// Two nodes at rest. Each rank waits for messages from up to `most_peers` ranks, and at least one.
v1::Findings StuckJob(uint32_t size, uint32_t most_peers, std::mt19937& random) {
  v1::Findings job;
  for (uint32_t index = 0; index < 2; ++index) {
    v1::NodeFindings& node = *job.add_nodes();
    node.set_node(index);
    node.set_at_rest(true);
    v1::Crossing& crossing = *node.add_crossings();
    crossing.set_node(1 - index);
    crossing.set_sent(10 + index);
    crossing.set_received(11 - index);
  }
  for (uint32_t number = 0; number < size; ++number) {
    v1::RankFindings& rank = *job.mutable_nodes(static_cast<int>(number % 2))->add_ranks();
    rank.mutable_process()->set_rank(number);
    rank.set_stalled(true);
    v1::Wait& wait = *rank.add_waits();
    wait.set_call("MPI_Waitall");
    for (uint64_t peers = 1 + random() % most_peers; peers > 0; --peers) {
      v1::Operation& receive = *wait.add_operations();
      receive.set_kind(v1::Operation::KIND_RECEIVE);
      receive.add_processes()->set_rank(random() % size);
    }
  }
  return job;
}

TEST(RankSetTest, RangesAreReadAsTheyAreWritten) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    RankSet ranks = {{0, 5}};
    for (uint64_t more = random() % 30; more > 0; --more) {
      ranks.insert({static_cast<uint32_t>(random() % 3), static_cast<uint32_t>(random() % 12)});
    }
    v1::Question question;
    ASSERT_TRUE(ParseRanks(Ranges(ranks), question).ok());
    for (uint32_t i = 0; i < 3 * 12; ++i) {
      const RankId rank{i / 12, i % 12};
      ASSERT_EQ(IsAskedAbout(rank, question), ranks.contains(rank)) << Ranges(ranks);
    }
  }
}

TEST(WaitGraphTest, WhereAllWaitThereIsACycleAndEveryRankIsInOneFold) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const uint32_t size = 1 + random() % 40;
    const v1::Findings job = StuckJob(size, 1 + round % 3, random);
    const WaitGraph graph(job);

    const std::vector<std::vector<RankId>> cycles = graph.Cycles();
    ASSERT_FALSE(cycles.empty());
    RankSet seen;
    for (const std::vector<RankId>& cycle : cycles) {
      for (size_t i = 0; i < cycle.size(); ++i) {
        ASSERT_TRUE(graph.AwaitedBy(cycle[i]).contains(cycle[(i + 1) % cycle.size()]));
        ASSERT_TRUE(seen.insert(cycle[i]).second);
      }
    }
    seen.clear();
    for (const Fold& fold : FoldStates(graph)) {
      for (const RankId rank : fold.ranks) ASSERT_TRUE(seen.insert(rank).second);
    }
    ASSERT_EQ(seen.size(), size);
  }
}

TEST(VerdictTest, AnyOneReasonForHopeRulesOutADeadlock) {
  std::mt19937 random(3);
  const v1::Findings stuck = StuckJob(6, 2, random);
  const auto with = [&stuck](auto change) {
    v1::Findings job = stuck;
    change(*job.mutable_nodes(1), *job.mutable_nodes(1)->mutable_ranks(2));
    return Judge(job);
  };
  EXPECT_EQ(Judge(stuck), Verdict::kDeadlock);
  EXPECT_EQ(with([](auto&, auto& rank) { rank.set_stalled(false); }), Verdict::kRunning);
  EXPECT_EQ(with([](auto&, auto& rank) { rank.set_other_threads(true); }), Verdict::kSuspected);
  EXPECT_EQ(with([](auto&, auto& rank) { rank.mutable_waits(0)->set_call("MPI_Comm_accept"); }),
            Verdict::kOpen);
  EXPECT_EQ(
      with([](auto&, auto& rank) { rank.mutable_waits(0)->add_operations()->set_other_job(true); }),
      Verdict::kOpen);
  EXPECT_EQ(with([](auto& node, auto&) { node.set_at_rest(false); }), Verdict::kUnsettled);
  EXPECT_EQ(with([](auto& node, auto&) { node.set_error("silent"); }), Verdict::kUnsettled);
  EXPECT_EQ(with([](auto& node, auto&) { node.mutable_crossings(0)->set_sent(12); }),
            Verdict::kUnsettled);
}

}  // namespace
}  // namespace mpid::diagnosis
