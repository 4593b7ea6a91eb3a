// That a result's bits depend on its operands alone. tests/mpi/reduce_local.cc compares the values
// with a model.
#include "ops/reduce/reduce.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "ops/reduce/vector.h"

namespace mpid::ops {
namespace {

using Bytes = std::vector<std::byte>;

// Rounds upward, and treats tiny operands and results as zeros.
FloatMode UnusualMode() {
  const FloatMode usual = CurrentFloatMode();
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
  const FloatMode unusual = CurrentFloatMode();
  SetFloatMode(usual);
  return unusual;
}

class EveryReduction : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { SetFloatMode(GetParam() ? UnusualMode() : usual_); }
  void TearDown() override { SetFloatMode(usual_); }

  template <typename Check>
  void ForEach(Check check) {
    for (size_t element = 0; element < kElementCount; ++element) {
      for (int op = 0; op <= static_cast<int>(ReduceOp::kNoOp); ++op) {
        const Reduction reduction{static_cast<ReduceOp>(op), static_cast<Element>(element)};
        if (!Takes(reduction.element, reduction.op)) continue;
        SCOPED_TRACE(testing::Message() << "element " << element << ", operation " << op);
        check(reduction, ElementExtent(reduction.element));
      }
    }
  }

  // Rich in zeros, signed zeros, infinities and NaNs of many payloads.
  Bytes Noise(size_t size) {
    constexpr std::array<uint8_t, 6> kEdges = {0x00, 0x00, 0x80, 0x7f, 0xff, 0xff};
    Bytes noise(size);
    for (size_t at = 0; at < size; ++at) {
      const uint32_t draw = random_() >> 4;
      noise[at] = static_cast<std::byte>(draw % 4 == 0 ? draw >> 8 : kEdges[draw / 4 % 6]);
      if (at % 16 == 15 && draw % 5 == 0) std::fill_n(&noise[at - 15], 15, std::byte{0});
    }
    return noise;
  }

  static void OneAtATime(Reduction reduction, const std::byte* left, const std::byte* right,
                         std::byte* out, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += ElementExtent(reduction.element)) {
      Reduce(reduction, left + at, right + at, out + at, 1);
    }
  }

  std::minstd_rand random_{1};
  const FloatMode usual_ = CurrentFloatMode();
};

INSTANTIATE_TEST_SUITE_P(InEitherMode, EveryReduction, testing::Bool());

TEST_P(EveryReduction, GivesTheSameBitsOnEveryInstructionSet) {
  for (const VectorReducer reducer : SupportedVectorReducers()) {
    int with_vectors = 0;
    ForEach([&](Reduction reduction, uint64_t extent) {
      const Bytes left = Noise(1001 * extent);
      const Bytes right = Noise(left.size());
      Bytes out = Noise(left.size());
      Bytes expected = out;
      const uint64_t done = reducer(reduction, left.data(), right.data(), out.data(), out.size());
      ASSERT_EQ(done % extent, 0U);
      OneAtATime(reduction, left.data(), right.data(), expected.data(), done);
      EXPECT_TRUE(out == expected);
      with_vectors += done > 0 ? 1 : 0;
    });
    EXPECT_GT(with_vectors, 80);
  }
}

TEST_P(EveryReduction, GivesTheSameBitsAtAnyLengthAndAlignmentAndInPlace) {
  ForEach([&](Reduction reduction, uint64_t extent) {
    for (const uint64_t count : {0, 2, 15, 16, 17, 100, 511, 777}) {
      for (size_t target = 0; target < 3; ++target) {
        const size_t room = count * extent + 128;
        const std::array<size_t, 3> at = {random_() % 64, room + random_() % 64,
                                          2 * room + random_() % 64};
        Bytes memory = Noise(3 * room);
        Bytes expected = memory;
        OneAtATime(reduction, &memory[at[0]], &memory[at[1]], &expected[at[target]],
                   count * extent);
        Reduce(reduction, &memory[at[0]], &memory[at[1]], &memory[at[target]], count);
        ASSERT_TRUE(memory == expected) << count << " elements into operand " << target;
      }
    }
  });
}

TEST(Reduce, ComputesInTheModeThatItIsGivenAndLeavesTheThreadsAlone) {
  const FloatMode usual = CurrentFloatMode();
  const std::array<double, 2> left = {1, 0x1p-1070};
  const std::array<double, 2> right = {0x1p-80, 0x1p-1070};
  std::array<double, 2> out{};
  Reduce({ReduceOp::kSum, Element::kDouble, UnusualMode()}, &left, &right, &out, 2);
  EXPECT_EQ(out, (std::array<double, 2>{1 + 0x1p-52, 0}));
  EXPECT_EQ(CurrentFloatMode(), usual);
  Reduce({ReduceOp::kSum, Element::kDouble}, &left, &right, &out, 2);
  EXPECT_EQ(out, (std::array<double, 2>{1, 0x1p-1069}));
}

TEST(Reduce, LeavesThePaddingOfPairs) {
  const Pair<int16_t, int32_t> left{0x0505, 0x07070707};
  const Pair<int16_t, int32_t> right{0x0303, 0x01010101};
  for (const ReduceOp op : {ReduceOp::kMaxLoc, ReduceOp::kReplace}) {
    std::array<uint8_t, 8> out = {9, 9, 9, 9, 9, 9, 9, 9};
    Reduce({op, Element::kShortInt}, &left, &right, out.data(), 1);
    EXPECT_EQ(out, (std::array<uint8_t, 8>{5, 5, 9, 9, 7, 7, 7, 7}));
  }
  EXPECT_TRUE(HasHoles(Element::kShortInt));
  EXPECT_TRUE(HasHoles(Element::kDoubleInt));
  EXPECT_FALSE(HasHoles(Element::kFloatInt));
  EXPECT_FALSE(HasHoles(Element::kLongDouble));
}

TEST(Reduce, ANanOnEitherSideWinsAMaximumOrMinimum) {
  const std::array<double, 2> left = {NAN, 1};
  const std::array<double, 2> right = {1, NAN};
  for (const ReduceOp op : {ReduceOp::kMax, ReduceOp::kMin}) {
    std::array<double, 2> out{};
    Reduce({op, Element::kDouble}, left.data(), right.data(), out.data(), 2);
    EXPECT_TRUE(std::isnan(out[0]) && std::isnan(out[1]));
  }
}

TEST(Reduce, AComplexProductRoundsEachOfItsTerms) {
  // Fused, the real part would be the 2^-60 that rounding the square drops.
  const Complex<double> value{1 + 0x1p-30, 1 + 0x1p-30};
  Complex<double> square{};
  Reduce({ReduceOp::kProd, Element::kDoubleComplex}, &value, &value, &square, 1);
  EXPECT_EQ(square.real, 0.0);
  EXPECT_EQ(square.imaginary, 2 + 0x1p-28);
}

}  // namespace
}  // namespace mpid::ops
