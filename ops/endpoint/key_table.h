// A hash table in the segment, of items under a MatchKey. Items with equal keys stay in order, and
// any item is taken out at once.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "ops/names.h"
#include "shm/chain.h"
#include "shm/pool.h"

namespace mpid::ops {

// For items that are in one table only.
template <typename T>
struct ByOwnKey {
  static const MatchKey& KeyOf(const T& item) { return item.key; }
  shm::Neighbours<T>& operator()(T& item) const { return item.neighbours; }
};

// `Index` gives an item's key by KeyOf(item), and its place in this table as a Chain asks for it.
template <typename T, typename Index = ByOwnKey<T>>
class KeyTable {
 public:
  explicit KeyTable(Index index = {}) : index_(index) {}

  uint64_t size() const { return count_; }
  const Index& index() const { return index_; }

  void Append(shm::Pool& pool, T& item) {
    if (count_ == capacity_) [[unlikely]] {
      Grow(pool);
    }
    ChainFor(index_.KeyOf(item)).Append(item, index_);
    ++count_;
  }

  // The first item with `key`, or null.
  T* Find(const MatchKey& key) const {
    if (count_ == 0) return nullptr;
    for (shm::Ref<T> item = ChainFor(key).first(); item; item = index_(*item).later) {
      if (index_.KeyOf(*item) == key) return item.get();
    }
    return nullptr;
  }

  void Remove(T& item) {
    ChainFor(index_.KeyOf(item)).Remove(item, index_);
    --count_;
  }

  // In no particular order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (uint64_t i = 0; i < capacity_; ++i) chains_.get()[i].ForEach(index_, visit);
  }

 private:
  shm::Chain<T>& ChainFor(const MatchKey& key) const {
    const uint64_t hash =
        (key.context.serial + (uint64_t{key.context.creator.rank} << 32)) * 0xc2b2ae3d27d4eb4f +
        static_cast<uint64_t>(key.tag) * 0x9e3779b97f4a7c15 +
        static_cast<uint64_t>(key.source) * 0x165667b19e3779f9;
    return chains_.get()[hash >> shift_];
  }

  [[gnu::noinline]] void Grow(shm::Pool& pool) {
    const std::span<shm::Chain<T>> old(chains_.get(), capacity_);
    const uint64_t capacity = capacity_ == 0 ? 16 : 4 * capacity_;
    chains_ = shm::RefTo(pool.NewArray<shm::Chain<T>>(capacity));
    capacity_ = capacity;
    shift_ = 64 - std::countr_zero(capacity);
    for (const shm::Chain<T>& chain : old) {
      chain.ForEach(index_, [this](T& item) { ChainFor(index_.KeyOf(item)).Append(item, index_); });
    }
    if (!old.empty()) pool.DeleteArray(old.data(), old.size());
  }

  shm::Ref<shm::Chain<T>> chains_;
  uint64_t capacity_ = 0;
  uint64_t count_ = 0;
  int shift_ = 0;
  Index index_;
};

}  // namespace mpid::ops
