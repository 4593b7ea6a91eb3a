// Layouts against a list of every byte's displacement. tests/mpi/datatype_random.cc does the same
// for bounds and signatures, through the MPI constructors.
#include "ops/datatype/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "ops/datatype/compile.h"
#include "ops/datatype/type_map.h"

namespace mpid::ops {
namespace {

const TypeMap kByte = TypeMap::Basic({Element::kUint8, 1});
const TypeMap kDouble = TypeMap::Basic({Element::kDouble, 8});

struct Model {
  TypeMap map;
  std::vector<int64_t> bytes;  // The displacement of each packed byte.
};

class RandomLayout : public testing::Test {
 protected:
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random_);
  }

  // Lengths and distances are multiples of `unit`.
  Model MakeModel(int depth, int64_t unit) {
    Model model;
    if (depth == 0) {
      const int64_t length = unit * (Between(0, 5) == 0 ? Between(1, 80) : Between(1, 4));
      for (int64_t i = 0; i < length; ++i) model.bytes.push_back(i);
      model.map = kByte.Contiguous(length);
      return model;
    }
    TypeMapBuilder builder;
    Model part = MakeModel(depth - 1, unit);
    const int64_t parts = Between(0, 4) == 0 ? Between(17, 40) : Between(1, 3);
    const bool alike = Between(0, 1) == 0;
    int64_t displacement = unit * Between(-4, 4);
    for (int64_t i = 0; i < parts && model.bytes.size() < 3000; ++i) {
      if (!alike && i > 0) part = MakeModel(static_cast<int>(Between(0, depth - 1)), unit);
      const int64_t count = alike && parts > 1 ? 1 : Between(0, Between(0, 2) == 0 ? 70 : 3);
      const int64_t stride = (part.map.extent() + unit * Between(0, 2)) * (Between(0, 5) ? 1 : -1);
      builder.Append(part.map, displacement, count, stride);
      for (int64_t copy = 0; copy < count; ++copy) {
        for (int64_t byte : part.bytes) model.bytes.push_back(displacement + copy * stride + byte);
      }
      displacement += count * std::abs(stride) + unit * Between(0, 2);
    }
    model.map = std::move(builder).Finish();
    return model;
  }

  // Calls check(layout, offset, the displacements from that offset on) many times.
  template <typename Check>
  void ForRandomRanges(Check check) {
    for (int round = 0; round < 600 && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      const int64_t unit = round % 2 == 0 ? 1 : 4;
      Model model = MakeModel(static_cast<int>(Between(0, 3)), unit);
      if (model.bytes.empty()) continue;
      const int64_t extent = (model.map.extent() + unit * Between(0, 2)) * (Between(0, 9) ? 1 : -1);
      const CompiledLayout compiled(model.map.Resized(0, extent));
      std::vector<uint64_t> moved(compiled.get().byte_size() / sizeof(uint64_t));
      const Layout& layout = *compiled.CopyTo(moved.data());
      const auto size = static_cast<int64_t>(model.bytes.size());
      ASSERT_TRUE(IsWellFormedLayout(std::as_bytes(std::span(moved))));
      ASSERT_EQ(layout.size(), model.bytes.size());
      ASSERT_EQ(layout.true_lower(), *std::min_element(model.bytes.begin(), model.bytes.end()));
      ASSERT_EQ(layout.true_upper(), *std::max_element(model.bytes.begin(), model.bytes.end()) + 1);

      for (const int64_t offset :
           {int64_t{0}, Between(0, 3 * size), Between(0, int64_t{1} << 40)}) {
        std::vector<int64_t> places(Between(1, Between(0, 1) ? 2 * size + 4000 : 40));
        int64_t position = offset;
        for (int64_t& place : places) {
          place = position / size * extent + model.bytes[position % size];
          ++position;
        }
        check(layout, offset, places);
      }
    }
  }

  std::vector<std::byte> Noise(size_t bytes) {
    std::vector<std::byte> noise(bytes);
    for (std::byte& byte : noise) byte = static_cast<std::byte>(random_() >> 8);
    return noise;
  }

  // `place_of` gives the displacement of each packed byte.
  template <typename PlaceOf>
  bool MovesBothWays(const TypeMap& map, PlaceOf place_of) {
    const CompiledLayout compiled(map);
    const Layout& layout = compiled.get();
    const int64_t origin = 64 - layout.true_lower();
    const std::vector<std::byte> memory = Noise(origin + layout.true_upper() + 64);
    std::vector<std::byte> expected_packed(layout.size());
    std::vector<std::byte> expected_memory(memory.size());
    for (int64_t i = 0; i < std::ssize(expected_packed); ++i) {
      const int64_t place = origin + place_of(i);
      expected_packed[i] = expected_memory[place] = memory[place];
    }
    std::vector<std::byte> packed(expected_packed.size());
    std::vector<std::byte> unpacked(memory.size());
    Pack(layout, memory.data() + origin, 0, packed.size(), packed.data());
    Unpack(layout, unpacked.data() + origin, 0, packed.size(), packed.data());
    return packed == expected_packed && unpacked == expected_memory;
  }

  std::minstd_rand random_{1};
};

// Random memory around a set of displacements, which may be far from the origin.
struct Window {
  explicit Window(const std::vector<int64_t>& places)
      : low(*std::min_element(places.begin(), places.end()) - kMargin),
        size(*std::max_element(places.begin(), places.end()) + kMargin - low) {}

  std::byte* Origin(std::vector<std::byte>& memory) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(memory.data()) - low);
  }

  static constexpr int64_t kMargin = 64;
  int64_t low;
  size_t size;
};

TEST_F(RandomLayout, PackGathersAnyRangeAndWritesNoMore) {
  ForRandomRanges([&](const Layout& layout, uint64_t offset, const std::vector<int64_t>& places) {
    const Window window(places);
    std::vector<std::byte> memory = Noise(window.size);
    std::vector<std::byte> packed = Noise(places.size() + Window::kMargin);
    std::vector<std::byte> expected = packed;
    for (size_t i = 0; i < places.size(); ++i) expected[i] = memory[places[i] - window.low];
    Pack(layout, window.Origin(memory), offset, places.size(), packed.data());
    EXPECT_TRUE(packed == expected);
  });
}

TEST_F(RandomLayout, UnpackScattersAnyRangeAndLeavesTheHoles) {
  ForRandomRanges([&](const Layout& layout, uint64_t offset, const std::vector<int64_t>& places) {
    const Window window(places);
    std::vector<std::byte> memory = Noise(window.size);
    std::vector<std::byte> expected = memory;
    // A byte that the type names twice gets the same value both times.
    const std::vector<std::byte> values = Noise(window.size);
    std::vector<std::byte> packed;
    packed.reserve(places.size());
    for (const int64_t place : places) {
      packed.push_back(expected[place - window.low] = values[place - window.low]);
    }
    Unpack(layout, window.Origin(memory), offset, packed.size(), packed.data());
    EXPECT_TRUE(memory == expected);
  });
}

TEST_F(RandomLayout, CursorResumesAndMergesRunsThatTouch) {
  ForRandomRanges([&](const Layout& layout, uint64_t offset, const std::vector<int64_t>& places) {
    Cursor cursor(layout, offset);
    std::vector<int64_t> listed;
    while (listed.size() < places.size()) {
      std::vector<Piece> pieces(Between(1, 20));
      const size_t limit = std::min<size_t>(places.size() - listed.size(), Between(1, 500));
      const size_t end = listed.size() + limit;
      const size_t count = cursor.Next(pieces, limit);
      for (size_t i = 0; i < count; ++i) {
        ASSERT_TRUE(i == 0 || pieces[i].displacement != listed.back() + 1);
        for (uint64_t byte = 0; byte < pieces[i].bytes; ++byte) {
          listed.push_back(pieces[i].displacement + static_cast<int64_t>(byte));
        }
      }
      ASSERT_TRUE(listed.size() == end || (listed.size() < end && count == pieces.size()));
      ASSERT_EQ(cursor.offset(), offset + listed.size());
    }
    EXPECT_TRUE(listed == places);
  });
}

TEST_F(RandomLayout, AFaceOfAnArrayIsMovedWhateverItsRuns) {
  for (int round = 0; round < 300; ++round) {
    const int64_t length = Between(0, 1) == 0 ? Between(1, 70) : Between(60, 1100);
    const int64_t runs = Between(17, 24);
    const int64_t rows = Between(1, 5);
    const int64_t stride = length + Between(1, 40);
    const int64_t row_stride = runs * stride + Between(0, 40);
    const TypeMap face = kByte.Contiguous(length).Repeated(runs, stride).Repeated(rows, row_stride);
    ASSERT_TRUE(MovesBothWays(face, [=](int64_t i) {
      return i / length / runs * row_stride + i / length % runs * stride + i % length;
    })) << round;
  }
}

TEST_F(RandomLayout, AColumnOfWordsIsMovedWhateverItsStride) {
  for (int round = 0; round < 300; ++round) {
    const int64_t word = 4 * Between(1, 2);
    const int64_t count = Between(120, 300);
    const int64_t stride = (word + Between(1, 40)) * (Between(0, 3) == 0 ? -1 : 1);
    const TypeMap column = kByte.Contiguous(word).Repeated(count, stride);
    ASSERT_TRUE(MovesBothWays(column, [=](int64_t i) { return i / word * stride + i % word; }))
        << round;
  }
}

TEST(Layout, SizeDoesNotFollowTheCount) {
  const TypeMap huge = kDouble.Repeated(1'000'000, 16).Repeated(1'000'000, 32'000'000);
  const CompiledLayout compiled(huge);
  EXPECT_LT(compiled.get().byte_size(), 256U);
  std::array<Piece, 1> piece;
  ASSERT_EQ(Cursor(compiled.get(), huge.size() - 3).Next(piece, 3), 1U);
  EXPECT_EQ(piece[0].displacement, huge.true_upper() - 3);
}

TEST(Layout, ATypeUsedManyTimesOverIsCompiledOnce) {
  const auto join = [](const TypeMap& first, const TypeMap& second, int64_t gap) {
    TypeMapBuilder builder;
    builder.Append(first, 0);
    builder.Append(second, first.extent() + gap);
    return std::move(builder).Finish();
  };
  TypeMap left = kByte;
  TypeMap right = kDouble;
  for (int level = 0; level < 40; ++level) {
    const TypeMap next = join(left, right, 8);
    right = join(right, left, 16);
    left = next;
  }
  EXPECT_EQ(left.size(), uint64_t{9} << 39);
  EXPECT_LT(CompiledLayout(left).get().byte_size(), 64U << 10);
}

TEST(Layout, AnEmptyOneHasNoPieces) {
  const CompiledLayout compiled{TypeMap()};
  std::array<Piece, 1> piece;
  EXPECT_EQ(Cursor(compiled.get(), 0).Next(piece, 100), 0U);
}

TEST(TypeMap, RefusesSizesAndBoundsPast63Bits) {
  EXPECT_THROW(kDouble.Repeated(int64_t{1} << 60, 0), TypeOverflow);
  EXPECT_THROW(kByte.Repeated(3, int64_t{1} << 62), TypeOverflow);
  EXPECT_THROW(kByte.Resized(INT64_MAX, 1), TypeOverflow);
}

}  // namespace
}  // namespace mpid::ops
