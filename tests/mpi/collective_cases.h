// What the property tests of collectives share: buffers of random datatypes, data that any rank can
// work out, and a call in any of its six forms.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <utility>
#include <vector>

#include "tests/check.h"

using Values = std::vector<unsigned>;

// An item is two unsigned values. Their places and the extent are in values.
struct Shape {
  int first;
  int second;
  int extent;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

// Dense, dense below the origin, with holes and a negative bound, and with a negative extent.
inline std::vector<Shape> shapes{{0, 1, 2}, {-5, -4, 2}, {1, -2, 5}, {2, 0, -3}};

inline void MakeShapes() {
  constexpr MPI_Aint kWord = sizeof(unsigned);
  for (Shape& shape : shapes) {
    const int places[] = {shape.first, shape.second};
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    CHECK_OK(MPI_Type_create_indexed_block(2, 1, places, MPI_UNSIGNED, &pair));
    CHECK_OK(MPI_Type_create_resized(pair, kWord * std::min(shape.first, shape.second),
                                     kWord * shape.extent, &shape.type));
    CHECK_OK(MPI_Type_commit(&shape.type));
    CHECK_OK(MPI_Type_free(&pair));
  }
}

// Counts or displacements, for either width of a call.
struct Numbers {
  void Add(int value) {
    narrow.push_back(value);
    wide.push_back(value);
    addresses.push_back(value);
  }
  // NOLINTBEGIN(google-explicit-constructor)
  operator const int*() const { return narrow.data(); }
  operator const MPI_Count*() const { return wide.data(); }
  operator const MPI_Aint*() const { return addresses.data(); }
  // NOLINTEND(google-explicit-constructor)

  std::vector<int> narrow;
  std::vector<MPI_Count> wide;
  std::vector<MPI_Aint> addresses;
};

// Blocks of items in memory, and what all of that memory must hold after a call.
class Array {
 public:
  // With `scattered`, the blocks are in reverse order, with gaps.
  Array(const Shape& shape, const std::vector<Values>& blocks, bool scattered) : shape_(shape) {
    std::vector<int> starts(blocks.size());
    int items = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const size_t block = scattered ? blocks.size() - 1 - i : i;
      starts[block] = items += scattered ? 1 : 0;
      items += static_cast<int>(blocks[block].size() / 2);
    }
    initial_.assign(2 * kMargin + items * std::abs(shape.extent), 0xdeadbeef);
    origin_ = shape.extent > 0 ? kMargin : static_cast<int>(initial_.size()) - kMargin;
    for (size_t block = 0; block < blocks.size(); ++block) {
      counts.Add(static_cast<int>(blocks[block].size() / 2));
      displacements.Add(starts[block]);
      byte_displacements.Add(starts[block] * shape.extent * static_cast<int>(sizeof(unsigned)));
      types.push_back(blocks[block].empty() ? MPI_DATATYPE_NULL : shape.type);
      Put(initial_, block, blocks[block]);
    }
    expected_ = memory_ = initial_;
  }

  void* data() { return &memory_[origin_]; }
  MPI_Datatype type() const { return shape_.type; }
  int count() const { return counts.narrow.empty() ? 0 : counts.narrow[0]; }

  void Expect(size_t block, const Values& values) { Put(expected_, block, values); }
  void Expect(const std::vector<Values>& blocks) {
    for (size_t block = 0; block < blocks.size(); ++block) Expect(block, blocks[block]);
  }
  bool AsExpected() const { return memory_ == expected_; }
  void Reset() { std::copy(initial_.begin(), initial_.end(), memory_.begin()); }

  Numbers counts;
  Numbers displacements;
  Numbers byte_displacements;
  std::vector<MPI_Datatype> types;

 private:
  static constexpr int kMargin = 16;

  void Put(Values& memory, size_t block, const Values& values) const {
    int at = origin_ + displacements.narrow[block] * shape_.extent;
    for (size_t i = 0; i < values.size(); i += 2, at += shape_.extent) {
      memory[at + shape_.first] = values[i];
      memory[at + shape_.second] = values[i + 1];
    }
  }

  Shape shape_;
  int origin_;
  Values initial_;
  Values memory_;
  Values expected_;
};

// What a rank passes for one side of a call. By default, what would fail if it were looked at.
struct Side {
  Side() = default;
  explicit Side(Array& array)
      : data(array.data()),
        count(array.count()),
        type(array.type()),
        counts(array.counts),
        displacements(array.displacements),
        byte_displacements(array.byte_displacements),
        types(array.types.data()) {}
  static Side InPlace() {
    Side side;
    side.data = MPI_IN_PLACE;
    return side;
  }

  void* data = nullptr;
  int count = -1;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  Numbers counts;
  Numbers displacements;
  Numbers byte_displacements;
  const MPI_Datatype* types = nullptr;
};

// One call of a collective. All ranks make the same shared choices, and their own private ones.
class Case {
 public:
  // A `large` block has nearly `most_items`. Others are mostly tiny.
  Case(uint64_t seed, int most_items, bool large)
      : seed_(seed), shared_(Mix(seed)), private_(Mix(seed + Mix(RankIn(MPI_COMM_WORLD) + 1))) {
    form_ = Shared(3);
    count_ = large ? most_items - Shared(most_items / 16 + 1)
                   : Shared(Shared(3) != 0 ? 5 : std::min(most_items, 3000));
  }

  int Shared(int bound) { return static_cast<int>(RandomBelow(&shared_, bound)); }
  int Private(int bound) { return static_cast<int>(RandomBelow(&private_, bound)); }
  int count() const { return count_; }

  // The items that belong to a pair of numbers. Unless `regular`, their count depends on the pair,
  // but not on its order.
  Values Data(int from, int to, bool regular = true) const {
    const uint64_t pair = Mix(seed_ + static_cast<uint64_t>(from * to + from + to));
    Values values(2 * (regular ? count_ : pair % 4 == 0 ? 0 : (pair >> 8) % (count_ + 1)));
    auto value = static_cast<unsigned>(Mix(seed_ + static_cast<uint64_t>(1000 * from + to))) | 1;
    for (unsigned& each : values) each = value += 0x9e3779b8;
    return values;
  }

  const Shape& AnyShape() { return PickShape(&private_); }
  const Shape& SharedShape() { return PickShape(&shared_); }
  Array& Make(const Shape& shape, const std::vector<Values>& blocks, bool regular = true) {
    return arrays_.emplace_back(shape, blocks, !regular && Private(2) == 0);
  }
  // Starts with zeros, but for the block `kept`, and must end as `blocks`.
  Array& MakeResult(const Shape& shape, const std::vector<Values>& blocks, bool regular = true,
                    int kept = -1) {
    std::vector<Values> blank;
    blank.reserve(blocks.size());
    for (const Values& block : blocks) {
      blank.push_back(std::cmp_equal(blank.size(), kept) ? block : Values(block.size()));
    }
    Array& array = Make(shape, blank, regular);
    array.Expect(blocks);
    return array;
  }

  // Each function takes whether to use the `_c` form, and the request.
  template <typename Blocking, typename Nonblocking, typename Persistent>
  void Run(const char* name, Blocking blocking, Nonblocking nonblocking, Persistent persistent) {
    const bool large = Private(2) == 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form_ == 0) {
      CHECK_OK(blocking(large));
    } else if (form_ == 1) {
      CHECK_OK(nonblocking(large, &request));
      CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else {
      CHECK_OK(persistent(large, &request));
      for (int start = 0; start < 2; ++start) {
        for (Array& array : arrays_) array.Reset();
        CHECK_OK(MPI_Start(&request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        Verify(name);
      }
      CHECK_OK(MPI_Request_free(&request));
    }
    Verify(name);
  }

 private:
  static uint64_t Mix(uint64_t value) {
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0xd1342543de82ef95;
    return value ^ value >> 32;
  }

  // The worker is slow to write between holes, so the longer the data, the rarer they are.
  const Shape& PickShape(uint64_t* seed) const {
    const bool dense = RandomBelow(seed, count_) > 500 || count_ > 20'000;
    return shapes[RandomBelow(seed, dense ? 2 : shapes.size())];
  }

  void Verify(const char* name) const {
    for (const Array& array : arrays_) {
      if (array.AsExpected()) continue;
      FAIL("%s in form %d of %d items is wrong for seed %lu", name, form_, count_, seed_);
    }
  }

  uint64_t seed_;
  uint64_t shared_;
  uint64_t private_;
  int form_;
  int count_;
  std::deque<Array> arrays_;
};

// RUN(test, Bcast, Ibcast, arguments of MPI_Bcast)
#define RUN(test, name, iname, ...)                                                               \
  (test).Run(                                                                                     \
      "MPI_" #name,                                                                               \
      [&](bool large) { return large ? MPI_##name##_c(__VA_ARGS__) : MPI_##name(__VA_ARGS__); },  \
      [&](bool large, MPI_Request* request) {                                                     \
        return large ? MPI_##iname##_c(__VA_ARGS__, request) : MPI_##iname(__VA_ARGS__, request); \
      },                                                                                          \
      [&](bool large, MPI_Request* request) {                                                     \
        return large ? MPI_##name##_init_c(__VA_ARGS__, MPI_INFO_NULL, request)                   \
                     : MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, request);                    \
      })
