#include "ops/io/placement.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <random>

#include "ops/datatype/compile.h"
#include "ops/io/coverage.h"

namespace mpid::ops::io {
namespace {

using Random = std::mt19937_64;

TypeMap Bytes(uint64_t count) {
  return TypeMap::Basic({Element::kUint8, 1}).Contiguous(static_cast<int64_t>(count));
}

TypeMap Blocks(const std::vector<Run>& runs) {
  TypeMapBuilder builder;
  for (const Run& run : runs) builder.Append(Bytes(run.bytes), static_cast<int64_t>(run.offset));
  return std::move(builder).Finish();
}

TEST(Sequence, TellsOverlapsFromStepsBack) {
  EXPECT_EQ(SequenceOf(Blocks({{0, 4}, {4, 2}, {9, 1}}).shape()), Sequence::kAscending);
  EXPECT_EQ(SequenceOf(Blocks({{0, 4}, {3, 2}, {9, 1}}).shape()), Sequence::kOverlapping);
  EXPECT_EQ(SequenceOf(Blocks({{0, 4}, {9, 2}, {6, 1}}).shape()), Sequence::kDescending);
  const TypeMap pair = Blocks({{0, 1}, {4, 2}});
  EXPECT_EQ(SequenceOf(pair.Repeated(1'000'000'000, 6).shape()), Sequence::kAscending);
  EXPECT_EQ(SequenceOf(pair.Repeated(3, 5).shape()), Sequence::kOverlapping);
  EXPECT_EQ(SequenceOf(pair.Repeated(3, 3).shape()), Sequence::kDescending);
}

TEST(Placement, CutsRandomViewsWhereTheirWindowsEnd) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<io::Run> runs;
    std::vector<uint64_t> tile;
    uint64_t end = 0;
    for (uint64_t count = 1 + random() % 6; count > 0; --count) {
      runs.push_back({end + random() % 9, 1 + random() % 12});
      for (end = runs.back().offset; end < runs.back().offset + runs.back().bytes; ++end) {
        tile.push_back(end);
      }
    }
    const uint64_t extent = 1 + random() % (2 * end);
    const CompiledLayout layout(Blocks(runs).Resized(0, static_cast<int64_t>(extent)));
    const Placement placement{random() % 50, &layout.get(), extent >= end};
    const uint64_t domain = 1 + random() % 100;
    const Tiling tiling{domain, 1 + random() % domain};
    uint64_t position = random() % 200;
    const uint64_t last = position + 1 + random() % 300;

    uint64_t window_before = UINT64_MAX;
    for (const Span& span : placement.Cut(position, last - position, tiling)) {
      ASSERT_EQ(span.position, position);
      ASSERT_NE(span.window, std::exchange(window_before, span.window));
      std::vector<uint64_t> offsets;
      bool one_run = true;
      for (; position < span.position + span.bytes; ++position) {
        offsets.push_back(placement.displacement + position / tile.size() * extent +
                          tile[position % tile.size()]);
        one_run = one_run && offsets.back() == offsets[0] + offsets.size() - 1;
      }
      ASSERT_EQ(span.low, *std::min_element(offsets.begin(), offsets.end()));
      ASSERT_EQ(span.high, *std::max_element(offsets.begin(), offsets.end()) + 1);
      ASSERT_EQ(span.one_run, one_run);
      ASSERT_EQ(span.window % domain % tiling.window, 0U);
      ASSERT_GE(span.low, span.window);
      ASSERT_LE(span.high, span.window + tiling.window);
      ASSERT_EQ((span.high - 1) / domain, span.window / domain);
    }
    ASSERT_EQ(position, last);
  }
}

TEST(Coverage, GivesTheFewestRunsAndNoHoleThatIsTooLarge) {
  Random random(2);
  Coverage coverage;
  for (int round = 0; round < 2000; ++round) {
    const uint64_t low = random() % 1000;
    std::vector<bool> covered(1 + random() % 600);
    coverage.Reset(low, low + covered.size());
    for (uint64_t count = random() % 12; count > 0; --count) {
      const uint64_t start = random() % covered.size();
      const uint64_t bytes = std::min(1 + random() % (1 + random() % 200), covered.size() - start);
      coverage.Add(low + start, bytes);
      for (uint64_t i = 0; i < bytes; ++i) covered[start + i] = true;
    }
    const uint64_t largest_hole = round % 2 == 0 ? 0 : random() % 80;
    std::vector<io::Run> expected;
    for (uint64_t at = low; at < low + covered.size(); ++at) {
      if (!covered[at - low]) continue;
      if (expected.empty() || at - expected.back().offset - expected.back().bytes > largest_hole) {
        expected.push_back({at, 0});
      }
      expected.back().bytes = at + 1 - expected.back().offset;
    }
    ASSERT_TRUE(coverage.Runs(largest_hole) == expected) << "round " << round;
  }
}

TEST(Transfer, GoesOnAfterShortAndInterruptedCalls) {
  Transfer read;
  io::Run run{100, 50};
  read.Account(run, 20);
  read.Account(run, -EINTR);
  EXPECT_TRUE(run == io::Run({120, 30}));
  read.Account(run, 0);
  EXPECT_EQ(run.bytes, 0U);
  EXPECT_EQ(read.end_of_file, 120U);
  EXPECT_EQ(read.error, 0);
}

}  // namespace
}  // namespace mpid::ops::io
