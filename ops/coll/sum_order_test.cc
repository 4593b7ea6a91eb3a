#include "ops/coll/sum_order.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "ops/coll/collectives.h"
#include "ops/coll/scenario.h"
#include "ops/coll/simulator.h"

namespace mpid::ops::coll {
namespace {

using Floats = std::array<float, 32>;

void CompareWithSchedules(int size, bool crowded) {
  constexpr Reduction kSum{ReduceOp::kSum, Element::kFloat};
  const Roster roster{size, nullptr, [](const void*, int rank) {
                        return ProcessId{0, static_cast<uint32_t>(rank)};
                      }};
  const auto items = [](const Floats& floats) {
    return Items::Of(Buffer::InRank(floats.data(), 0), sizeof(float));
  };
  std::mt19937_64 random(1);
  std::vector<Floats> inputs(size);
  std::vector<Floats> outputs(size);
  std::vector<Plan> plans;
  plans.reserve(size);
  SumOrder order;
  for (int rank = 0; rank < size; ++rank) {
    for (float& value : inputs[rank]) value = 1e6F / static_cast<float>(random() % 999 + 1);
    const Cohort cohort(
        roster, {}, rank, [](ProcessId) { return 0U; }, crowded);
    Builder builder(plans.emplace_back(TestPool()), cohort, {}, 0);
    Allreduce(builder, {.reduction = kSum, .item_bytes = sizeof(float)}, items(inputs[rank]),
              items(outputs[rank]), Floats().size());
    order = SumOrder(cohort.Everyone());
  }
  Simulate(plans, random);

  Floats sum{};
  order.Sum(
      kSum, [&](int member) { return inputs[member].data(); }, sum.data(), sum.size());
  EXPECT_EQ(sum, outputs[0]) << size << " ranks, crowded: " << crowded;
}

TEST(SumOrder, GivesTheSameBitsAsTheSchedule) {
  for (int size = 2; size < 140; ++size) {
    CompareWithSchedules(size, false);
    CompareWithSchedules(size, true);
  }
}

}  // namespace
}  // namespace mpid::ops::coll
