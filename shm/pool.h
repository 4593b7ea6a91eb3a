// An allocator in the segment, for one owner at a time. Blocks start on a cache line and come in
// four sizes to each doubling, and a freed block waits on its size's list for the next request.
//
// Before the pool grows, free neighbours are joined into runs, from which any size can be cut. When
// it keeps too much, or memory is short, their pages go back to the segment, for any owner.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "shm/ledger.h"
#include "shm/ref.h"

namespace mpid::shm {

class Pool {
 public:
  constexpr Pool() = default;
  constexpr explicit Pool(Use use) : use_(use) {}

  // Before its first block.
  void RecordIn(Ledger& ledger) {
    ledger.Open();
    ledger_ = RefTo(&ledger);
  }
  Ref<Ledger> ledger() const { return ledger_; }

  // Not zeroed. Throws SegmentError when memory runs out.
  void* Allocate(uint64_t bytes) {
    if (bytes <= kLargest) [[likely]] {
      Ref<Block>& list = free_[SizeClass(bytes)];
      if (list) [[likely]] {
        listed_bytes_ -= BlockSize(bytes);
        return std::exchange(list, list->next).get();
      }
    }
    return AllocateSlowly(bytes);
  }

  // For a block that is never freed. It takes only its own pages.
  std::byte* AllocatePages(uint64_t bytes);

  // `bytes` is what was asked for. The block may come from any pool with the same use and ledger.
  void Free(void* memory, uint64_t bytes) {
    Push(free_[SizeClass(bytes)], memory, BlockSize(bytes));
    listed_bytes_ += BlockSize(bytes);
    if (listed_bytes_ > most_listed_) [[unlikely]] {
      GiveBack();
    }
  }

  // Gives the segment all pages that hold no block.
  void GiveBack() { Sweep(/*gives_back=*/true); }

  template <typename T, typename... Args>
  T* New(Args&&... args) {
    static_assert(alignof(T) <= kCacheLine && std::is_trivially_destructible_v<T>);
    return new (Allocate(sizeof(T))) T{std::forward<Args>(args)...};
  }
  template <typename T>
  void Delete(T* object) {
    Free(object, sizeof(T));
  }

  // Value-initialized.
  template <typename T>
  T* NewArray(uint64_t count) {
    static_assert(alignof(T) <= kCacheLine && std::is_trivially_destructible_v<T>);
    return new (Allocate(count * sizeof(T))) T[count]();
  }
  template <typename T>
  void DeleteArray(T* array, uint64_t count) {
    Free(array, count * sizeof(T));
  }

  // The size of the block that a request for `bytes` gets.
  static constexpr uint64_t BlockSize(uint64_t bytes) {
    return bytes == 0 ? kCacheLine : RoundUp(bytes, uint64_t{1} << Step(bytes));
  }

 private:
  struct Block {
    Ref<Block> next;
    uint64_t size;
  };

  static constexpr int kLargestBits = 44;
  static constexpr uint64_t kLargest = uint64_t{1} << kLargestBits;
  static constexpr size_t kSizeClasses = 4 * size_t{kLargestBits - 7};

  // Log2 of the distance between block sizes around `bytes`.
  static constexpr int Step(uint64_t bytes) {
    return static_cast<int>(std::bit_width((bytes - 1) | 511)) - 3;
  }
  static constexpr size_t SizeClass(uint64_t bytes) {
    if (bytes == 0) return 0;
    const int step = Step(bytes);
    return static_cast<size_t>(step - 6) * 4 + ((bytes - 1) >> step);
  }
  static void Push(Ref<Block>& list, void* memory, uint64_t size) {
    Assert(list != RefTo(static_cast<Block*>(memory)), "a block to be freed once");
    list = RefTo(new (memory) Block{list, size});
  }

  void* AllocateSlowly(uint64_t bytes);
  // A free run of at least `size`, or null.
  Block* TakeRun(uint64_t size);
  void KeepRun(uint64_t start, uint64_t end);
  void Grow(uint64_t size);
  void Sweep(bool gives_back);

  uint64_t listed_bytes_ = 0;  // In `free_`.
  uint64_t most_listed_ = 0;   // What the pool may keep, less its runs after the last sweep.
  std::array<Ref<Block>, kSizeClasses> free_{};
  std::array<Ref<Block>, kLargestBits + 2> runs_{};  // By the width of their sizes in bits.
  uint64_t claimed_bytes_ = 0;
  Ref<Ledger> ledger_;
  Use use_ = Use::kEngine;
};

}  // namespace mpid::shm
