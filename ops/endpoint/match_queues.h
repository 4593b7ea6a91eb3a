// The receives that wait for a message, and the messages that wait for a receive. Both are hashed
// on the whole key, and keep the order that the standard demands of wildcards (MPI 5.0, 3.5).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/endpoint/key_table.h"
#include "ops/endpoint/link.h"
#include "ops/endpoint/operation.h"
#include "ops/names.h"
#include "shm/chain.h"
#include "shm/list.h"
#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

// The ways to search among unexpected messages: by each shape of pattern, and by the send.
enum class Lookup : uint8_t { kExact, kAnySource, kAnyTag, kAnySourceAndTag, kSend };
inline constexpr size_t kLookups = 5;

// A message that arrived before its receive. The data that came with it follows.
struct Message {
  std::byte* data() { return filled ? filled.get() : reinterpret_cast<std::byte*>(this + 1); }
  void FreeTo(shm::Pool& pool) {
    --link->holds;
    if (filled) pool.Free(filled.get(), rendezvous.bytes);
    pool.Free(this, sizeof(Message) + (eager && !filled ? rendezvous.bytes : with_rts));
  }
  shm::Ref<Message> later() const { return by_arrival.later; }

  MatchKey key;
  shm::Ref<Link> link;
  Rendezvous rendezvous;  // Of an eager message, only the size.
  int64_t sent_tag = 0;   // With its remark, if it has one.
  shm::Ref<std::byte> filled;
  bool eager = false;
  bool given_up = false;  // Its sender has finalized.
  uint8_t hashed = 0;     // A bit for each Lookup whose table has it.
  uint32_t with_rts = 0;  // Bytes.
  shm::Neighbours<Message> by_arrival;
  std::array<shm::Neighbours<Message>, kLookups> by_lookup;
};

inline bool Fits(const MatchKey& pattern, const MatchKey& key) {
  return pattern.context == key.context &&
         (pattern.source == kAnySource || pattern.source == key.source) &&
         (pattern.tag == kAnyTag || pattern.tag == key.tag);
}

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
  // False if it is not among them.
  bool Remove(shm::Pool& pool, Operation& receive);
  // The earliest first.
  std::vector<Operation*> All() const;

 private:
  static bool IsWild(const MatchKey& key) { return key.source == kAnySource || key.tag == kAnyTag; }
  Operation* Search(shm::Pool& pool, const MatchKey& key);
  Operation* TakePassed(const MatchKey& key);
  void RemovePassed(Operation& receive);
  void Pass(shm::Pool& pool, Operation& receive);

  shm::List<Operation> recent_;  // All are later than those that were passed.
  uint64_t count_ = 0;
  KeyTable<Operation> passed_;  // Wildcards are hashed as they stand.
  uint64_t wild_ = 0;           // Among those.
  uint64_t next_order_ = 0;
};

// Each Lookup has a table. A message enters it only once a search of that kind has passed it by, so
// no search looks twice at a message that does not fit, and unused kinds cost nothing.
class UnexpectedMessages {
 public:
  UnexpectedMessages();

  bool empty() const { return count_ == 0; }
  uint64_t size() const { return count_; }
  // The others follow by Message::later.
  shm::Ref<Message> first() const { return arrived_.first(); }
  // In order of arrival. `visit` may remove the message that it is given.
  template <typename Visit>
  void ForEach(Visit visit) const {
    arrived_.ForEach(PlaceByArrival, visit);
  }

  void Add(Message& message);
  void Remove(Message& message);
  // The earliest message that fits.
  Message* Find(shm::Pool& pool, const MatchKey& pattern);
  Message* FindRts(shm::Pool& pool, shm::Ref<Link> link, uint64_t send);
  // Makes an RTS an eager message, in the same place among the others.
  void Fill(Message& rts, std::byte* data);

  // Shows `visit` each message once, in order of arrival. If it returns false so does this, and the
  // next call begins with that message.
  template <typename Visit>
  bool VisitNew(Visit visit) {
    for (shm::Ref<Message>& next = cursors_.back(); next; next = next->later()) {
      if (!visit(*next)) return false;
    }
    return true;
  }

 private:
  struct Index {
    MatchKey KeyOf(const Message& message) const;
    shm::Neighbours<Message>& operator()(Message& message) const {
      return message.by_lookup[static_cast<size_t>(lookup)];
    }
    uint8_t bit() const { return static_cast<uint8_t>(1 << static_cast<int>(lookup)); }

    Lookup lookup{};
  };
  using Table = KeyTable<Message, Index>;

  static shm::Neighbours<Message>& PlaceByArrival(Message& message) { return message.by_arrival; }
  Message* Search(shm::Pool& pool, Lookup lookup, const MatchKey& key);

  uint64_t count_ = 0;
  shm::Chain<Message> arrived_;
  // The first message that each Lookup has not passed, and then that for VisitNew.
  std::array<shm::Ref<Message>, kLookups + 1> cursors_{};
  std::array<Table, kLookups> tables_;
};

}  // namespace mpid::ops
