// A buffer of random layout for tests, which knows what each of its bytes must hold: the data, the
// holes between, and a guard on each side.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "tests/check.h"

using Bytes = std::vector<uint8_t>;

// The same for the same seed.
inline Bytes RandomBytes(uint64_t seed, size_t size) {
  Bytes bytes(size);
  for (size_t at = 0; at < size; at += sizeof seed) {
    seed = (seed ^ seed >> 29) * 0x9e3779b97f4a7c15 + 1;
    std::memcpy(&bytes[at], &seed, std::min(sizeof seed, size - at));
  }
  return bytes;
}

class GuardedBuffer {
 public:
  // Room for `blocks` of `units` each. `unit` is MPI_BYTE, or MPI_UNSIGNED for reductions, which
  // take no derived types.
  GuardedBuffer(uint64_t seed, int units, int blocks = 1, MPI_Datatype unit = MPI_BYTE)
      : type_(unit), count_(units), blocks_(blocks) {
    const int unit_size = unit == MPI_BYTE ? 1 : sizeof(unsigned);
    guard_ = 64 + unit_size * RandomBelow(&seed, 16);
    if (unit == MPI_BYTE && units != 0 && RandomBelow(&seed, 3) == 0) {
      Scatter(seed, units);
    } else {
      extent_ = units * unit_size;
      runs_ = {{0, extent_}};
    }
    expected_.assign(2 * guard_ + static_cast<size_t>(extent_) * blocks, kUntouched);
    if (RandomBelow(&seed, 4) == 0) {
      CHECK_OK(MPI_Alloc_mem(std::ssize(expected_), MPI_INFO_NULL, &memory_));
    } else {
      heap_.resize(expected_.size());
      memory_ = heap_.data();
    }
    std::copy(expected_.begin(), expected_.end(), memory_);
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() {
    FreeType();
    if (heap_.empty() && !is_in_window_) CHECK_OK(MPI_Free_mem(memory_));
  }

  void* data() const { return memory_ + guard_; }
  // Of one block.
  int count() const { return count_; }
  MPI_Datatype type() const { return type_; }
  // Moves it, guards and all, into a new window. Returns the displacement of its data there.
  MPI_Aint MoveToWindow(MPI_Comm comm, MPI_Win* window) {
    if (heap_.empty()) CHECK_OK(MPI_Free_mem(memory_));
    is_in_window_ = true;
    CHECK_OK(MPI_Win_allocate(std::ssize(expected_), 1, MPI_INFO_NULL, comm, &memory_, window));
    Fill({});
    CHECK_OK(MPI_Barrier(comm));
    return static_cast<MPI_Aint>(guard_);
  }

  // Operations that have begun go on without it.
  void FreeType() {
    if (is_derived_) CHECK_OK(MPI_Type_free(&type_));
    is_derived_ = false;
  }

  // `packed` may be shorter than the buffer.
  void Expect(std::span<const uint8_t> packed, size_t first_block = 0) {
    for (size_t block = first_block; block < blocks_; ++block) {
      for (const Run& run : runs_) {
        const size_t length = std::min<size_t>(run.length, packed.size());
        std::copy_n(packed.begin(), length, &expected_[guard_ + block * extent_ + run.offset]);
        packed = packed.subspan(length);
      }
    }
    CHECK(packed.empty());
  }
  void Fill(std::span<const uint8_t> packed, size_t first_block = 0) {
    Expect(packed, first_block);
    std::copy(expected_.begin(), expected_.end(), memory_);
  }
  void Check(const char* what) const {
    if (std::memcmp(memory_, expected_.data(), expected_.size()) == 0) return;
    const auto [expected, actual] = std::mismatch(expected_.begin(), expected_.end(), memory_);
    FAIL("%s: byte %td of %zu blocks of %d in %zu runs is %d, not %d", what,
         actual - memory_ - static_cast<ptrdiff_t>(guard_), blocks_, extent_, runs_.size(), *actual,
         *expected);
  }

 private:
  static constexpr uint8_t kUntouched = 0xee;

  struct Run {
    int offset;
    int length;
  };

  // A vector, or irregular runs; either may have a shorter run at its end.
  void Scatter(uint64_t& seed, int bytes) {
    constexpr std::array kLengths = {1, 3, 4, 8, 24, 64, 1000, 5000};
    constexpr int kMostRuns = 4096;
    const int usual = std::max(kLengths[RandomBelow(&seed, kLengths.size())], bytes / kMostRuns);
    const bool is_regular = RandomBelow(&seed, 2) == 0;
    const int hole = 1 + static_cast<int>(RandomBelow(&seed, 16));
    std::vector<int> offsets;
    std::vector<int> lengths;
    for (int left = bytes; left > 0; left -= lengths.back()) {
      const int length = is_regular ? usual : 1 + static_cast<int>(RandomBelow(&seed, 2 * usual));
      offsets.push_back(extent_);
      lengths.push_back(std::min(left, length));
      runs_.push_back({extent_, lengths.back()});
      extent_ += lengths.back() + hole;
    }
    const int runs = static_cast<int>(runs_.size());
    MPI_Datatype tight = MPI_DATATYPE_NULL;
    CHECK_OK(is_regular && bytes % usual == 0
                 ? MPI_Type_vector(runs, usual, usual + hole, MPI_BYTE, &tight)
                 : MPI_Type_indexed(runs, lengths.data(), offsets.data(), MPI_BYTE, &tight));
    CHECK_OK(MPI_Type_create_resized(tight, 0, extent_, &type_));
    CHECK_OK(MPI_Type_commit(&type_));
    CHECK_OK(MPI_Type_free(&tight));
    count_ = 1;
    is_derived_ = true;
  }

  MPI_Datatype type_;
  int count_;
  size_t blocks_;
  bool is_derived_ = false;
  bool is_in_window_ = false;
  size_t guard_ = 0;
  int extent_ = 0;  // Of a block.
  std::vector<Run> runs_;
  Bytes expected_;
  Bytes heap_;
  uint8_t* memory_ = nullptr;
};
