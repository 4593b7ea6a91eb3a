#include "ops/endpoint/match_queues.h"

#include <algorithm>
#include <bit>

namespace mpid::ops {
namespace {

MatchKey KeyOfSend(shm::Ref<Link> link, uint64_t send) {
  return {{.serial = link.offset()}, static_cast<int64_t>(send)};
}

}  // namespace

bool PostedReceives::Remove(shm::Pool& pool, Operation& receive) {
  while (!receive.hashed && !recent_.empty()) Pass(pool, recent_.PopFront());
  if (!receive.hashed) return false;
  RemovePassed(receive);
  --count_;
  return true;
}

std::vector<Operation*> PostedReceives::All() const {
  std::vector<Operation*> all;
  passed_.ForEach([&all](Operation& receive) { all.push_back(&receive); });
  std::sort(all.begin(), all.end(), [](auto* a, auto* b) { return a->order < b->order; });
  recent_.Find([&all](Operation& receive) {
    all.push_back(&receive);
    return false;
  });
  return all;
}

Operation* PostedReceives::Search(shm::Pool& pool, const MatchKey& key) {
  Operation* found = TakePassed(key);
  while (found == nullptr && !recent_.empty()) {
    Operation& receive = recent_.PopFront();
    if (Fits(receive.key, key)) {
      found = &receive;
    } else {
      Pass(pool, receive);
    }
  }
  if (found != nullptr) --count_;
  return found;
}

Operation* PostedReceives::TakePassed(const MatchKey& key) {
  Operation* earliest = passed_.Find(key);
  const auto consider = [&](int64_t tag, int32_t source) {
    Operation* receive = passed_.Find({key.context, tag, source});
    if (receive != nullptr && (earliest == nullptr || receive->order < earliest->order)) {
      earliest = receive;
    }
  };
  if (wild_ != 0) {
    consider(key.tag, kAnySource);
    consider(kAnyTag, key.source);
    consider(kAnyTag, kAnySource);
  }
  if (earliest != nullptr) RemovePassed(*earliest);
  return earliest;
}

void PostedReceives::RemovePassed(Operation& receive) {
  passed_.Remove(receive);
  receive.hashed = false;
  if (IsWild(receive.key)) --wild_;
}

void PostedReceives::Pass(shm::Pool& pool, Operation& receive) {
  receive.order = next_order_++;
  passed_.Append(pool, receive);
  receive.hashed = true;
  if (IsWild(receive.key)) ++wild_;
}

MatchKey UnexpectedMessages::Index::KeyOf(const Message& message) const {
  const MatchKey& key = message.key;
  switch (lookup) {
    case Lookup::kExact:
      break;
    case Lookup::kAnySource:
      return {key.context, key.tag, kAnySource};
    case Lookup::kAnyTag:
      return {key.context, kAnyTag, key.source};
    case Lookup::kAnySourceAndTag:
      return {key.context, kAnyTag, kAnySource};
    case Lookup::kSend:
      return KeyOfSend(message.link, message.rendezvous.send);
  }
  return key;
}

UnexpectedMessages::UnexpectedMessages()
    : tables_{Table({Lookup::kExact}), Table({Lookup::kAnySource}), Table({Lookup::kAnyTag}),
              Table({Lookup::kAnySourceAndTag}), Table({Lookup::kSend})} {}

void UnexpectedMessages::Add(Message& message) {
  arrived_.Append(message, PlaceByArrival);
  ++count_;
  for (shm::Ref<Message>& first : cursors_) {
    if (!first) first = shm::RefTo(&message);
  }
}

void UnexpectedMessages::Remove(Message& message) {
  for (shm::Ref<Message>& first : cursors_) {
    if (first == shm::RefTo(&message)) first = message.later();
  }
  for (; message.hashed != 0; message.hashed &= message.hashed - 1) {
    tables_[std::countr_zero(message.hashed)].Remove(message);
  }
  arrived_.Remove(message, PlaceByArrival);
  --count_;
}

Message* UnexpectedMessages::Find(shm::Pool& pool, const MatchKey& pattern) {
  const int shape = (pattern.source == kAnySource ? 1 : 0) | (pattern.tag == kAnyTag ? 2 : 0);
  return Search(pool, static_cast<Lookup>(shape), pattern);
}

Message* UnexpectedMessages::FindRts(shm::Pool& pool, shm::Ref<Link> link, uint64_t send) {
  return Search(pool, Lookup::kSend, KeyOfSend(link, send));
}

void UnexpectedMessages::Fill(Message& rts, std::byte* data) {
  // Its send is about to end, and another may have the same name.
  Table& by_send = tables_[static_cast<size_t>(Lookup::kSend)];
  if ((rts.hashed & by_send.index().bit()) != 0) {
    by_send.Remove(rts);
    rts.hashed ^= by_send.index().bit();
  }
  rts.filled = shm::RefTo(data);
  rts.eager = true;
  rts.given_up = false;
}

Message* UnexpectedMessages::Search(shm::Pool& pool, Lookup lookup, const MatchKey& key) {
  Table& table = tables_[static_cast<size_t>(lookup)];
  if (Message* passed = table.Find(key)) return passed;
  for (shm::Ref<Message>& next = cursors_[static_cast<size_t>(lookup)]; next;
       next = next->later()) {
    if (lookup == Lookup::kSend && next->eager) continue;
    if (table.index().KeyOf(*next) == key) return next.get();
    table.Append(pool, *next);
    next->hashed |= table.index().bit();
  }
  return nullptr;
}

}  // namespace mpid::ops
