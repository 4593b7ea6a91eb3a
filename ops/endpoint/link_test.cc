#include "ops/endpoint/link.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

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

}  // namespace
}  // namespace mpid::ops
