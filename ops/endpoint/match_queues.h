// The receives that wait for a message, and the messages that wait for a receive. Both are hashed
// on the whole key, and keep the order that the standard demands of wildcards (MPI 5.0, 3.5).
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/endpoint/operation.h"
#include "ops/names.h"
#include "shm/list.h"
#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

// A message that arrived before its receive. An eager one's data follows it.
struct Message {
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
  uint64_t block_size() const { return sizeof(Message) + (eager ? offer.bytes : 0); }

  MatchKey key;
  shm::Ref<Link> link;
  Offer offer;           // Of an eager message, only the size.
  int64_t sent_tag = 0;  // With its remark, if it has one.
  bool eager = false;
  bool given_up = false;  // Its sender has finalized.
  shm::Ref<Message> next;
  shm::Ref<Message> earlier;
  shm::Ref<Message> later;
};

inline bool Fits(const MatchKey& pattern, const MatchKey& key) {
  return pattern.context == key.context &&
         (pattern.source == kAnySource || pattern.source == key.source) &&
         (pattern.tag == kAnyTag || pattern.tag == key.tag);
}

// Lists of items by the hash of their member `key`. Items with equal keys stay in order.
template <typename T>
class KeyTable {
 public:
  uint64_t size() const { return count_; }

  void Append(shm::Pool& pool, T& item) {
    if (count_ == capacity_) [[unlikely]] {
      Grow(pool);
    }
    ListFor(item.key).Append(item);
    ++count_;
  }
  // The first item with `key` that `wanted` accepts.
  template <typename Predicate>
  T* Find(const MatchKey& key, Predicate wanted) const {
    if (count_ == 0) return nullptr;
    return ListFor(key).Find([&](const T& item) { return item.key == key && wanted(item); });
  }
  T* Find(const MatchKey& key) const {
    return Find(key, [](const T& /*item*/) { return true; });
  }
  // Takes out the first item with `key` that `wanted` accepts.
  template <typename Predicate>
  T* Take(const MatchKey& key, Predicate wanted) {
    if (count_ == 0) return nullptr;
    T* taken = ListFor(key).Take([&](const T& item) { return item.key == key && wanted(item); });
    if (taken != nullptr) --count_;
    return taken;
  }
  bool Remove(const T& item) {
    return Take(item.key, [&item](const T& other) { return &other == &item; }) != nullptr;
  }
  // In no particular order. `visit` must not take items out.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (uint64_t i = 0; i < capacity_; ++i) {
      lists_.get()[i].Find([&visit](T& item) {
        visit(item);
        return false;
      });
    }
  }

 private:
  shm::List<T>& ListFor(const MatchKey& key) const {
    const uint64_t hash =
        (key.context.serial + (uint64_t{key.context.creator.rank} << 32)) * 0xc2b2ae3d27d4eb4f +
        static_cast<uint64_t>(key.tag) * 0x9e3779b97f4a7c15 +
        static_cast<uint64_t>(key.source) * 0x165667b19e3779f9;
    return lists_.get()[hash >> shift_];
  }

  [[gnu::noinline]] void Grow(shm::Pool& pool) {
    const std::span<shm::List<T>> old(lists_.get(), capacity_);
    const uint64_t capacity = capacity_ == 0 ? 16 : 4 * capacity_;
    lists_ = shm::RefTo(pool.NewArray<shm::List<T>>(capacity));
    capacity_ = capacity;
    shift_ = 64 - std::countr_zero(capacity);
    for (shm::List<T>& list : old) {
      while (!list.empty()) {
        T& item = list.PopFront();
        ListFor(item.key).Append(item);
      }
    }
    if (!old.empty()) pool.DeleteArray(old.data(), old.size());
  }

  shm::Ref<shm::List<T>> lists_;
  uint64_t capacity_ = 0;
  uint64_t count_ = 0;
  int shift_ = 0;
};

// Messages mostly come in the order of their receives, so a receive is hashed only once a message
// has passed it by.
class PostedReceives {
 public:
  uint64_t size() const { return count_; }

  void Add(Operation& receive) {
    recent_.Append(receive);
    ++count_;
  }
  // Takes out the earliest receive that a message with `key` fits.
  Operation* Take(shm::Pool& pool, const MatchKey& key) {
    Operation* receive = TakeIfEarliest(key);
    return receive != nullptr ? receive : Search(pool, key);
  }
  // The same, but only if that is the earliest of all.
  Operation* TakeIfEarliest(const MatchKey& key) {
    if (passed_.size() != 0 || recent_.empty() || !Fits(recent_.front().key, key)) [[unlikely]] {
      return nullptr;
    }
    --count_;
    return &recent_.PopFront();
  }
  // The earliest, from which the others follow by `next`. Null once a message has passed any by.
  shm::Ref<Operation> EarliestIfInOrder() const {
    return passed_.size() == 0 ? recent_.head() : shm::Ref<Operation>();
  }
  // Takes out so many of those, after which `rest` is the earliest.
  void DropEarliest(uint64_t count, shm::Ref<Operation> rest) {
    recent_.DropBefore(rest);
    count_ -= count;
  }
  bool Remove(shm::Pool& pool, const Operation& receive);
  // The earliest first.
  std::vector<Operation*> All() const;

 private:
  static bool IsWild(const MatchKey& key) { return key.source == kAnySource || key.tag == kAnyTag; }
  Operation* Search(shm::Pool& pool, const MatchKey& key);
  Operation* TakePassed(const MatchKey& key);
  bool RemovePassed(const Operation& receive);
  void Pass(shm::Pool& pool, Operation& receive);

  shm::List<Operation> recent_;  // All are later than those that were passed.
  uint64_t count_ = 0;
  KeyTable<Operation> passed_;  // Wildcards are hashed as they stand.
  uint64_t wild_ = 0;           // Among those.
  uint64_t next_order_ = 0;
};

class UnexpectedMessages {
 public:
  bool empty() const { return !first_; }
  uint64_t size() const { return table_.size(); }
  // The others follow by Message::later.
  shm::Ref<Message> first() const { return first_; }

  void Add(shm::Pool& pool, Message& message);
  // The earliest message that fits.
  Message* Find(const MatchKey& pattern) const;
  void Remove(Message& message);
  Message* FindEnvelope(const MatchKey& key, shm::Ref<Link> link, uint64_t send) const;

 private:
  KeyTable<Message> table_;
  shm::Ref<Message> first_;  // In order of arrival, which wildcards search.
  shm::Ref<Message> last_;
};

}  // namespace mpid::ops
