// Every collective against a serial result, on random communicators with random switch-over points.
#include "ops/coll/collectives.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include "ops/coll/testing/scenario.h"
#include "ops/reduce/element.h"

namespace mpid::ops::coll {
namespace {

constexpr uint64_t kSeeds = 1500;

// Collects what each array must hold after the run.
class Expectations {
 public:
  void Add(const TestArray& array, Values values) { all_.emplace_back(&array, std::move(values)); }
  void Unchanged(const TestArray& array) { Add(array, array.Read()); }
  void Check() const {
    for (const auto& [array, values] : all_) ASSERT_EQ(array->Read(), values);
  }

 private:
  std::vector<std::pair<const TestArray*, Values>> all_;
};

enum class Kinds : uint8_t { kIntra, kBoth };

void ForEachScenario(Kinds kinds, const std::function<void(Scenario&, Expectations&)>& build) {
  for (uint64_t seed = 0; seed < kSeeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Scenario scenario(TestPool(), seed, kinds == Kinds::kBoth && seed % 4 == 0);
    Expectations expected;
    build(scenario, expected);
    ASSERT_NO_THROW({
      scenario.Run();
      expected.Check();
    });
  }
}

// An array with one block for each peer: regular, in order, or shuffled with gaps.
class BlockArray {
 public:
  BlockArray(Scenario& scenario, const std::vector<Values>& contents, bool regular) {
    std::vector<size_t> order(contents.size());
    std::iota(order.begin(), order.end(), 0);
    const bool scattered = !regular && scenario.Below(2) == 0;
    if (scattered) std::rotate(order.begin(), order.begin() + order.size() / 2, order.end());
    counts_.resize(order.size());
    starts_.resize(order.size());
    Values values = scenario.RandomItems(regular ? 0 : 1);
    for (const size_t block : order) {
      counts_[block] = static_cast<int32_t>(contents[block].size() / TestArray::kItemValues);
      starts_[block] = static_cast<int32_t>(values.size() / TestArray::kItemValues);
      values.insert(values.end(), contents[block].begin(), contents[block].end());
      if (scattered) values.insert(values.end(), TestArray::kItemValues, 7);
    }
    array = &scenario.Array(values);
    blocks = regular ? Blocks(array->items(), order.empty() ? 0 : static_cast<uint64_t>(counts_[0]))
                     : Blocks(array->items(), {counts_.data(), counts_.size()},
                              {starts_.data(), starts_.size()});
  }

  Values With(const std::vector<Values>& contents) const {
    Values values = array->Read();
    for (size_t block = 0; block < contents.size(); ++block) {
      std::copy(contents[block].begin(), contents[block].end(),
                values.begin() + starts_[block] * static_cast<int>(TestArray::kItemValues));
    }
    return values;
  }

  const TestArray* array;
  Blocks blocks;

 private:
  std::vector<int32_t> counts_;
  std::vector<int32_t> starts_;
};

std::vector<Values> RandomBlocks(Scenario& scenario, int blocks, bool regular, uint64_t count) {
  std::vector<Values> all(static_cast<size_t>(blocks));
  for (Values& block : all) block = scenario.RandomItems(regular ? count : scenario.Count());
  return all;
}

template <typename T>
std::vector<T> Of(const Scenario::Group& group, const std::vector<T>& by_process) {
  return {by_process.begin() + group.first, by_process.begin() + group.first + group.size};
}

// The same shape with other contents, but for the block `kept`.
std::vector<Values> Blank(std::vector<Values> blocks, int kept = -1) {
  for (int i = 0; Values & block : blocks) {
    if (i++ != kept) std::fill(block.begin(), block.end(), 0);
  }
  return blocks;
}

// Follows each signal's history, which is all that a barrier has to show.
TEST(Collectives, BarrierEndsNowhereBeforeAllHaveCome) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations&) {
    scenario.Build([](int, Builder& builder) { Barrier(builder); });
    const auto size = static_cast<size_t>(scenario.processes());
    for (size_t late = 0; late < size; ++late) {
      // Who has heard of `late`: from which step on, and in which signals.
      std::vector<uint64_t> knows_from(size, UINT64_MAX);
      knows_from[late] = 0;
      for (std::deque<size_t> news{late}; !news.empty(); news.pop_front()) {
        const Schedule& sender = scenario.plans()[news.front()].schedule();
        for (uint64_t i = knows_from[news.front()]; i < sender.step_count; ++i) {
          const Step& send = sender.steps.get()[i];
          if (send.kind != StepKind::kSend) continue;
          const Schedule& receiver = scenario.plans()[send.destination.rank].schedule();
          const Step* steps = receiver.steps.get();
          const Step* end = steps + receiver.step_count;
          const Step* receive = std::find_if(steps, end, [&](const Step& step) {
            return step.kind == StepKind::kReceive && step.destination.rank == news.front();
          });
          ASSERT_NE(receive, end);
          const auto from = static_cast<uint64_t>(
              std::find_if(receive + 1, end, [](const Step& s) { return s.waits_for_receives; }) -
              steps);
          if (from >= knows_from[send.destination.rank]) continue;
          knows_from[send.destination.rank] = from;
          news.push_back(send.destination.rank);
        }
      }
      for (const uint64_t from : knows_from) ASSERT_NE(from, UINT64_MAX);
    }
  });
}

TEST(Collectives, BcastCopiesTheRootsBuffer) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    const int root = scenario.Below(scenario.processes());
    const Values data = scenario.RandomItems(scenario.Count());
    scenario.Build([&](int process, Builder& builder) {
      if (scenario.RootFor(process, root) < 0) return;
      const TestArray& array = scenario.Array(process == root ? data : Values(data.size()));
      Bcast(builder, array.all(), scenario.RootFor(process, root));
      expected.Add(array, data);
    });
    // It may be constant memory.
    const Schedule& schedule = scenario.plans()[static_cast<size_t>(root)].schedule();
    for (const Step& step : std::span(schedule.steps.get(), schedule.step_count)) {
      ASSERT_TRUE(step.target.bytes == 0 || step.target.space == Space::kSegment);
    }
  });
}

void CheckRooted(Scenario& scenario, Expectations& expected, bool gathers) {
  const int root = scenario.Below(scenario.processes());
  const bool regular = scenario.Below(4) != 0;
  const auto data = RandomBlocks(scenario, scenario.processes(), regular, scenario.Count());
  scenario.Build([&](int process, Builder& builder) {
    if (scenario.RootFor(process, root) < 0) return;
    const Values& block = data[static_cast<size_t>(process)];
    const bool in_place = process == root && !scenario.inter() && scenario.Below(2) == 0;
    const auto blocks = process == root ? Of(scenario.PeersOf(root), data) : std::vector<Values>();
    const BlockArray all(scenario, gathers ? Blank(blocks, in_place ? root : -1) : blocks, regular);
    expected.Add(*all.array, all.With(blocks));
    Buffer own = in_place ? all.blocks[root] : Buffer{};
    if (!in_place && !(process == root && scenario.inter())) {
      const TestArray& array = scenario.Array(gathers ? block : Values(block.size()));
      own = array.all();
      expected.Add(array, block);
    }
    if (gathers) {
      (regular ? Gather : Gatherv)(builder, own, all.blocks, scenario.RootFor(process, root));
    } else {
      (regular ? Scatter : Scatterv)(builder, all.blocks, own, scenario.RootFor(process, root));
    }
  });
}

TEST(Collectives, GatherPutsEachBlockInItsPlace) {
  ForEachScenario(Kinds::kBoth, [](Scenario& s, Expectations& e) { CheckRooted(s, e, true); });
}

TEST(Collectives, ScatterGivesEachRankItsBlock) {
  ForEachScenario(Kinds::kBoth, [](Scenario& s, Expectations& e) { CheckRooted(s, e, false); });
}

TEST(Collectives, AllgatherGivesEveryoneAllBlocks) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    const bool regular = scenario.Below(2) == 0;
    const bool in_place = !scenario.inter() && scenario.Below(2) == 0;
    const auto data = RandomBlocks(scenario, scenario.processes(), regular, scenario.Count());
    scenario.Build([&](int process, Builder& builder) {
      const auto blocks = Of(scenario.PeersOf(process), data);
      const BlockArray all(scenario, Blank(blocks, in_place ? process : -1), regular);
      const TestArray& own = scenario.Array(data[static_cast<size_t>(process)]);
      expected.Add(*all.array, all.With(blocks));
      expected.Unchanged(own);
      Allgather(builder, in_place ? all.blocks[process] : own.all(), all.blocks);
    });
  });
}

TEST(Collectives, AlltoallTransposes) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    const bool regular = scenario.Below(4) != 0;
    const bool in_place = !scenario.inter() && scenario.Below(2) == 0;
    const auto size = static_cast<size_t>(scenario.processes());
    const uint64_t count = scenario.Count();
    std::vector<std::vector<Values>> data;
    for (size_t from = 0; from < size; ++from) {
      data.push_back(RandomBlocks(scenario, scenario.processes(), regular, count));
      for (size_t to = 0; in_place && to < from; ++to)
        data[from][to].resize(data[to][from].size(), 5);
    }
    scenario.Build([&](int process, Builder& builder) {
      std::vector<Values> column;
      for (const auto& line : Of(scenario.PeersOf(process), data)) {
        column.push_back(line[static_cast<size_t>(process)]);
      }
      const BlockArray sent(
          scenario, Of(scenario.PeersOf(process), data[static_cast<size_t>(process)]), regular);
      if (in_place) {
        expected.Add(*sent.array, sent.With(column));
        AlltoallInPlace(builder, sent.blocks);
        return;
      }
      const BlockArray received(scenario, Blank(column), regular);
      expected.Add(*received.array, received.With(column));
      expected.Unchanged(*sent.array);
      Alltoall(builder, sent.blocks, received.blocks);
    });
  });
}

// A sum, predefined or not, or the composition of affine maps, which does not commute.
class Reducing {
 public:
  explicit Reducing(Scenario& scenario)
      : scenario_(scenario),
        user_(scenario.Below(2) == 0),
        commutes_(!user_ || scenario.Below(3) == 0) {}

  Values Fold(const std::vector<Values>& vectors) const {
    Values sum = vectors.back();
    for (size_t i = vectors.size() - 1; i-- > 0;) {
      for (size_t j = 0; j < sum.size(); j += 2) {
        Apply(commutes_, vectors[i][j], vectors[i][j + 1], sum[j], sum[j + 1]);
      }
    }
    return sum;
  }

  Operation For(const TestArray& array) {
    if (!user_) return {.reduction = {ReduceOp::kSum, Element::kUint32}, .item_bytes = 8};
    const TestArray::Geometry& geometry = array.geometry();
    const int64_t offset = array.items().first.layout ? 0 : 4 * geometry.first;
    return {.user = {ApplyAll, &states_.emplace_back(State{geometry, offset, commutes_})},
            .low = 4 * std::min(geometry.first, geometry.second),
            .high = 4 * std::max(geometry.first, geometry.second) + 4,
            .data_offset = offset,
            .commutative = commutes_};
  }

  // Makes the input, and an output of `count` items unless it is in place.
  std::pair<const TestArray&, const TestArray&> Arrays(const Values& input, size_t values,
                                                       bool in_place, Expectations& expected) {
    const TestArray::Form form = scenario_.RandomForm();
    const TestArray& in = scenario_.Array(input, form);
    if (in_place) return {in, in};
    expected.Unchanged(in);
    return {in, scenario_.Array(Values(values), form)};
  }

 private:
  struct State {
    TestArray::Geometry geometry;
    int64_t offset;
    bool commutes;
  };

  static void Apply(bool commutes, uint32_t a, uint32_t b, uint32_t& c, uint32_t& d) {
    d = commutes ? b + d : a * d + b;
    c = commutes ? a + c : a * c;
  }
  static void ApplyAll(const void* opaque, const Buffer& source, const Buffer& target,
                       uint64_t count) {
    const auto& [geometry, offset, commutes] = *static_cast<const State*>(opaque);
    const auto* in = reinterpret_cast<const uint32_t*>(source.origin() - offset);
    auto* out = reinterpret_cast<uint32_t*>(target.origin() - offset);
    for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
      const int64_t at = i * geometry.extent;
      Apply(commutes, in[at + geometry.first], in[at + geometry.second], out[at + geometry.first],
            out[at + geometry.second]);
    }
  }

  Scenario& scenario_;
  bool user_;
  bool commutes_;
  static inline std::deque<State> states_;  // They must outlast the run.
};

TEST(Collectives, ReduceFoldsInRankOrder) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    Reducing reducing(scenario);
    const int root = scenario.Below(scenario.processes());
    const uint64_t count = scenario.Count();
    const auto data = RandomBlocks(scenario, scenario.processes(), true, count);
    scenario.Build([&](int process, Builder& builder) {
      if (scenario.RootFor(process, root) < 0) return;
      const Values& own = data[static_cast<size_t>(process)];
      const bool in_place = process == root && !scenario.inter() && scenario.Below(2) == 0;
      const auto [in, out] = reducing.Arrays(own, own.size(), in_place, expected);
      expected.Add(out,
                   process == root ? reducing.Fold(Of(scenario.PeersOf(root), data)) : out.Read());
      Reduce(builder, reducing.For(in), in.items(), out.items(), count,
             scenario.RootFor(process, root));
    });
  });
}

TEST(Collectives, AllreduceFoldsInRankOrder) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    Reducing reducing(scenario);
    const uint64_t count = scenario.Count();
    const bool in_place = !scenario.inter() && scenario.Below(2) == 0;
    const auto data = RandomBlocks(scenario, scenario.processes(), true, count);
    scenario.Build([&](int process, Builder& builder) {
      const Values& own = data[static_cast<size_t>(process)];
      const auto [in, out] = reducing.Arrays(own, own.size(), in_place, expected);
      expected.Add(out, reducing.Fold(Of(scenario.PeersOf(process), data)));
      Allreduce(builder, reducing.For(in), in.items(), out.items(), count);
    });
  });
}

TEST(Collectives, AllreduceGivesTheSameBitsEverywhereAndEveryTime) {
  ForEachScenario(Kinds::kIntra, [](Scenario& scenario, Expectations& expected) {
    const uint64_t count = scenario.Count();
    std::vector<const TestArray*> results;
    scenario.Build([&](int, Builder& builder) {
      Values floats = scenario.RandomItems(count);
      for (uint32_t& bits : floats)
        bits = std::bit_cast<uint32_t>(1e6F / static_cast<float>(bits % 999 + 1));
      const TestArray::Form form = scenario.RandomForm();
      results.push_back(&scenario.Array(Values(floats.size()), form));
      Allreduce(builder, {.reduction = {ReduceOp::kSum, Element::kFloat}, .item_bytes = 8},
                scenario.Array(floats, form).items(), results.back()->items(), count);
    });
    scenario.Run();
    for (const TestArray* result : results) expected.Add(*result, results[0]->Read());
  });
}

TEST(Collectives, ReduceScatterGivesEachRankItsPart) {
  ForEachScenario(Kinds::kBoth, [](Scenario& scenario, Expectations& expected) {
    Reducing reducing(scenario);
    const bool regular = !scenario.inter() && scenario.Below(2) == 0;
    const bool in_place = !scenario.inter() && scenario.Below(2) == 0;
    const int each = scenario.Below(4);
    const int total = regular ? each * scenario.processes() : scenario.Below(50);
    std::vector<int32_t> counts(static_cast<size_t>(scenario.processes()), regular ? each : 0);
    for (int process = 0; !regular && process < scenario.processes();) {
      const Scenario::Group& group = scenario.GroupOf(process);
      for (int i = 0; i < total; ++i) ++counts.data()[process + scenario.Below(group.size)];
      process += group.size;
    }
    const auto data =
        RandomBlocks(scenario, scenario.processes(), true, static_cast<uint64_t>(total));
    scenario.Build([&](int process, Builder& builder) {
      const int32_t* own_counts = counts.data() + scenario.GroupOf(process).first;
      const int32_t* own = counts.data() + process;
      const auto [in, out] = reducing.Arrays(data[static_cast<size_t>(process)],
                                             2 * static_cast<size_t>(*own), in_place, expected);
      const Values sum = reducing.Fold(Of(scenario.PeersOf(process), data));
      Values result = out.Read();
      std::copy_n(sum.begin() + 2 * std::accumulate(own_counts, own, 0), 2 * *own, result.begin());
      expected.Add(out, result);
      if (regular) {
        ReduceScatterBlock(builder, reducing.For(in), in.items(), out.items(),
                           static_cast<uint64_t>(each));
      } else {
        ReduceScatter(builder, reducing.For(in), in.items(), out.items(),
                      {own_counts, static_cast<size_t>(scenario.GroupOf(process).size)});
      }
    });
  });
}

TEST(Collectives, ScansFoldThePrefixInRankOrder) {
  ForEachScenario(Kinds::kIntra, [](Scenario& scenario, Expectations& expected) {
    Reducing reducing(scenario);
    const uint64_t count = scenario.Count();
    const bool inclusive = scenario.Below(2) == 0;
    const bool in_place = scenario.Below(2) == 0;
    const auto data = RandomBlocks(scenario, scenario.processes(), true, count);
    scenario.Build([&](int process, Builder& builder) {
      const Values& own = data[static_cast<size_t>(process)];
      const auto [in, out] = reducing.Arrays(own, own.size(), in_place, expected);
      const int length = process + (inclusive ? 1 : 0);
      expected.Add(out, length == 0 ? out.Read() : reducing.Fold(Of({0, length}, data)));
      (inclusive ? Scan : Exscan)(builder, reducing.For(in), in.items(), out.items(), count);
    });
  });
}

// A ring, which for 1 or 2 ranks has the same rank on both sides, times a periodic dimension of 1.
TEST(Collectives, NeighborAlltoallOnAGridSwapsUpAndDown) {
  ForEachScenario(Kinds::kIntra, [](Scenario& scenario, Expectations& expected) {
    const int size = scenario.processes();
    std::vector<std::vector<Values>> data(static_cast<size_t>(size));
    for (auto& blocks : data) blocks = RandomBlocks(scenario, 4, false, 0);
    scenario.Build([&](int process, Builder& builder) {
      const std::vector<int> ranks{(process + size - 1) % size, (process + 1) % size, process,
                                   process};
      std::vector<Values> arriving(4);
      for (size_t i = 0; i < 4; ++i) arriving[i] = data[static_cast<size_t>(ranks[i])][i ^ 1];
      const BlockArray sent(scenario, data[static_cast<size_t>(process)], false);
      const BlockArray received(scenario, Blank(arriving), false);
      expected.Add(*received.array, received.With(arriving));
      NeighborAlltoall(builder, {ranks, ranks, true}, sent.blocks, received.blocks);
    });
  });
}

TEST(Collectives, SchedulesStayShortInAHugeJob) {
  constexpr int kRanks = 100'000;
  const Roster world{kRanks, nullptr, [](const void*, int rank) {
                       return ProcessId{0, static_cast<uint32_t>(rank)};
                     }};
  // Building touches no data.
  const Items in = Items::Of(Buffer{.address = uint64_t{1} << 40}, 8);
  const Items out = in.From(int64_t{1} << 32);
  const Operation sum{.reduction = {ReduceOp::kSum, Element::kDouble}, .item_bytes = 8};
  const std::vector<std::function<void(Builder&)>> collectives{
      [&](Builder& b) { Barrier(b); },
      [&](Builder& b) { Bcast(b, in.Take(1), 77); },
      [&](Builder& b) { Bcast(b, in.Take(1 << 15), 0); },
      [&](Builder& b) {
        Gather(b, in.Take(1), {out, 1}, 0);
      },
      [&](Builder& b) {
        Scatter(b, {in, 1}, out.Take(1), 0);
      },
      [&](Builder& b) {
        Allgather(b, in.Take(1), {out, 1});
      },
      [&](Builder& b) {
        Alltoall(b, {in, 1}, {out, 1});
      },
      [&](Builder& b) { Reduce(b, sum, in, out, 1 << 17, 0); },
      [&](Builder& b) { Allreduce(b, sum, in, out, 1); },
      [&](Builder& b) { Allreduce(b, sum, in, out, 1 << 17); },
      [&](Builder& b) { ReduceScatterBlock(b, sum, in, out, 1); },
      [&](Builder& b) { Exscan(b, sum, in, out, 1); },
  };
  for (const int rank : {0, 77, 65'536, kRanks - 1}) {
    const CommLayout comm_layout(world, {}, rank,
                                 {[](ProcessId process) { return process.rank / 16; }});
    for (size_t i = 0; i < collectives.size(); ++i) {
      Plan plan(TestPool());
      Builder builder(plan, comm_layout, {}, 0);
      collectives[i](builder);
      EXPECT_LE(plan.schedule().step_count, 250U) << "collective " << i << " at rank " << rank;
      EXPECT_LE(plan.scratch_bytes(), 8U << 20) << "collective " << i << " at rank " << rank;
    }
  }
}

}  // namespace
}  // namespace mpid::ops::coll
