// Each queue is compared with a plain list that is searched from its front.
#include "ops/endpoint/match_queues.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "shm/segment.h"

namespace mpid::ops {
namespace {

class MatchQueuesTest : public testing::Test {
 protected:
  static constexpr int kSteps = 60'000;

  uint32_t Below(size_t bound) { return static_cast<uint32_t>(random_() % bound); }
  // The queue grows and drains by turns.
  bool Adds(int step) { return Below(10) < (step / 2000 % 2 == 0 ? 6U : 2U); }

  MatchKey Key() { return {{.serial = Below(3)}, Below(6), static_cast<int32_t>(Below(4))}; }
  MatchKey Pattern() {
    MatchKey pattern = Key();
    if (Below(3) == 0) pattern.source = kAnySource;
    if (Below(3) == 0) pattern.tag = kAnyTag;
    return pattern;
  }

  template <typename T, typename Predicate>
  static T* First(const std::vector<T*>& items, Predicate wanted) {
    const auto found = std::find_if(items.begin(), items.end(), wanted);
    return found == items.end() ? nullptr : *found;
  }

  const std::unique_ptr<shm::Segment> segment_ = shm::Segment::Create({1 << 30, 1 << 20});
  shm::Pool pool_;
  std::mt19937 random_{1};
};

TEST_F(MatchQueuesTest, AMessageTakesTheEarliestReceiveThatItFits) {
  PostedReceives posted;
  std::vector<Operation*> expected;
  for (int step = 0; step < kSteps; ++step) {
    Operation* gone = nullptr;
    if (Adds(step)) {
      expected.push_back(pool_.New<Operation>());
      expected.back()->PrepareReceive(Pattern(), {});
      posted.Add(*expected.back());
    } else if (Below(4) == 0 && !expected.empty()) {
      gone = expected[Below(expected.size())];
      ASSERT_TRUE(posted.Remove(pool_, *gone));
      ASSERT_FALSE(posted.Remove(pool_, *gone));
    } else {
      const MatchKey key = Key();
      gone = posted.Take(pool_, key);
      ASSERT_EQ(gone, First(expected, [&](auto* receive) { return Fits(receive->key, key); }));
    }
    std::erase(expected, gone);
    ASSERT_EQ(posted.size(), expected.size());
  }
  EXPECT_EQ(posted.All(), expected);
}

TEST_F(MatchQueuesTest, APatternFindsTheEarliestMessageAndASendItsOwnRts) {
  UnexpectedMessages unexpected;
  std::vector<Message*> expected;
  for (int step = 0; step < kSteps; ++step) {
    Message* found = nullptr;
    if (Adds(step)) {
      expected.push_back(
          pool_.New<Message>(Message{.key = Key(),
                                     .rendezvous = {.send = static_cast<uint64_t>(step)},
                                     .eager = Below(2) == 0}));
      unexpected.Add(*expected.back());
    } else if (Below(4) == 0 && !expected.empty()) {
      Message* some = expected[Below(expected.size())];
      found = unexpected.FindRts(pool_, some->link, some->rendezvous.send);
      ASSERT_EQ(found, some->eager ? nullptr : some);
    } else {
      const MatchKey pattern = Pattern();
      found = unexpected.Find(pool_, pattern);
      ASSERT_EQ(found, First(expected, [&](auto* message) { return Fits(pattern, message->key); }));
    }
    if (found == nullptr || Below(5) == 0) continue;  // As after a probe.
    unexpected.Remove(*found);
    std::erase(expected, found);
    ASSERT_EQ(unexpected.size(), expected.size());
  }
  std::vector<Message*> left;
  unexpected.ForEach([&left](Message& message) { left.push_back(&message); });
  EXPECT_EQ(left, expected);
}

}  // namespace
}  // namespace mpid::ops
