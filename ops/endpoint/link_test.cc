#include "ops/endpoint/link.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <vector>

#include "shm/segment.h"

namespace mpid::ops {
namespace {

TEST(LinkTableTest, FindsWhatWasInsertedAndNotErased) {
  const auto segment = shm::Segment::Create({1 << 30, 1 << 20});
  shm::Pool pool;
  LinkTable table;
  std::map<ProcessId, Link*> expected;
  std::mt19937 random(1);
  ProcessId peer;
  for (int i = 0; i < 20'000; ++i) {
    // Often the same again, since the table remembers the last.
    if (random() % 2 == 0)
      peer = {static_cast<uint32_t>(random() % 3), static_cast<uint32_t>(random() % 20)};
    Link*& link = expected[peer];
    ASSERT_EQ(table.Find(peer), link);
    if (random() % 4 != 0) continue;
    if (link == nullptr) {
      link = pool.New<Link>();
      link->peer = peer;
      table.Insert(pool, *link);
    } else {
      table.Erase(peer);
      link = nullptr;
    }
  }
}

TEST(LinkTableTest, IdleLinksGiveWayToNewOnesAndKeepTheirAccounts) {
  const auto segment = shm::Segment::Create({1 << 30, 1 << 20});
  shm::Pool pool;
  LinkTable table;
  constexpr uint32_t kPeers = 5 * tuning::kLinksKept;
  std::vector<int64_t> uses(kPeers);
  std::map<uint32_t, Link*> held;
  std::mt19937 random(2);
  for (int i = 0; i < 50'000; ++i) {
    const ProcessId peer{7, static_cast<uint32_t>(random() % kPeers)};
    Link* link = table.Find(peer);
    if (link == nullptr) link = &table.Make(pool, peer, peer.world, kPeers);
    int64_t& used = uses[peer.rank];
    ASSERT_EQ(link->peer, peer);
    ASSERT_EQ(link->credit, tuning::kBaseCredit - 100 * used);
    ASSERT_EQ(link->in_pipeline, 3 * used);
    ASSERT_EQ(link->pipeline_owed, 5 * used);
    ASSERT_EQ(link->received().bytes, 11 * used);
    link->credit -= 100;
    link->in_pipeline += 3;
    link->pipeline_owed += 5;
    link->eager_owed.Add(11);
    ++used;
    if (peer.rank % 100 != 0) continue;
    link->holds = 1;
    ASSERT_EQ(held.emplace(peer.rank, link).first->second, link);
  }
  EXPECT_EQ(table.size(), tuning::kLinksKept);
}

}  // namespace
}  // namespace mpid::ops
