#include "shm/page_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>
#include <vector>

namespace mpid::shm {
namespace {

constexpr uint64_t kPages = 1000;

// Takes and gives runs at random, and in the end gives all back.
void Churn(const PageMap& map, unsigned seed, auto on_take, auto on_give) {
  std::mt19937 random(seed);
  std::vector<std::pair<uint64_t, uint64_t>> held;
  for (int step = 0; step < 20'000 || !held.empty(); ++step) {
    if (held.empty() || (step < 20'000 && random() % 2 == 0)) {
      const uint64_t count = 1 + random() % (uint64_t{1} << random() % 9);
      const std::optional<uint64_t> first = map.Take(count);
      on_take(first, count);
      if (first) held.emplace_back(*first, count);
    } else {
      std::swap(held[random() % held.size()], held.back());
      on_give(held.back().first, held.back().second);
      map.Give(held.back().first, held.back().second);
      held.pop_back();
    }
  }
}

TEST(PageMapTest, TakesTheLowestRunThatIsLongEnough) {
  std::vector<std::atomic<uint64_t>> words(PageMap::WordsFor(kPages));
  std::vector<char> used(kPages);
  const auto on_take = [&](std::optional<uint64_t> first, uint64_t count) {
    const auto run = std::search_n(used.begin(), used.end(), count, 0);
    ASSERT_EQ(first.value_or(kPages), static_cast<uint64_t>(run - used.begin()));
    if (first) std::fill_n(run, count, 1);
  };
  Churn(PageMap(words.data(), kPages), 1, on_take,
        [&](uint64_t first, uint64_t count) { std::fill_n(&used[first], count, 0); });
}

TEST(PageMapTest, RivalsNeverShareAPageAndLoseNone) {
  std::vector<std::atomic<uint64_t>> words(PageMap::WordsFor(kPages));
  const PageMap map(words.data(), kPages);
  std::vector<unsigned> owners(kPages);
  const auto rival = [&](unsigned name) {
    const auto on_take = [&](std::optional<uint64_t> first, uint64_t count) {
      if (first) std::fill_n(&owners[*first], count, name);
    };
    Churn(map, name, on_take, [&](uint64_t first, uint64_t count) {
      ASSERT_TRUE(
          std::cmp_equal(std::ranges::count(std::span(owners).subspan(first, count), name), count));
    });
  };
  {
    const std::jthread one(rival, 1);
    const std::jthread other(rival, 2);
    rival(3);
  }
  EXPECT_EQ(map.Take(kPages + 1), std::nullopt);
  EXPECT_EQ(map.Take(kPages), 0U);
}

}  // namespace
}  // namespace mpid::shm
