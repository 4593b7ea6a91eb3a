#include "ops/endpoint/match_queues.h"

#include <algorithm>

namespace mpid::ops {

bool PostedReceives::Remove(shm::Pool& pool, const Operation& receive) {
  while (!recent_.empty()) Pass(pool, recent_.PopFront());
  if (!RemovePassed(receive)) return false;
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
  if (wild_ == 0) return passed_.Take(key, [](const Operation&) { return true; });
  Operation* earliest = nullptr;
  for (const int32_t source : {key.source, kAnySource}) {
    for (const int64_t tag : {key.tag, kAnyTag}) {
      Operation* receive = passed_.Find({key.context, tag, source});
      if (receive != nullptr && (earliest == nullptr || receive->order < earliest->order)) {
        earliest = receive;
      }
    }
  }
  if (earliest != nullptr) RemovePassed(*earliest);
  return earliest;
}

bool PostedReceives::RemovePassed(const Operation& receive) {
  if (!passed_.Remove(receive)) return false;
  if (IsWild(receive.key)) --wild_;
  return true;
}

void PostedReceives::Pass(shm::Pool& pool, Operation& receive) {
  receive.order = next_order_++;
  passed_.Append(pool, receive);
  if (IsWild(receive.key)) ++wild_;
}

void UnexpectedMessages::Add(shm::Pool& pool, Message& message) {
  table_.Append(pool, message);
  message.earlier = last_;
  message.later = {};
  (last_ ? last_->later : first_) = shm::RefTo(&message);
  last_ = shm::RefTo(&message);
}

Message* UnexpectedMessages::Find(const MatchKey& pattern) const {
  if (pattern.source != kAnySource && pattern.tag != kAnyTag) return table_.Find(pattern);
  for (shm::Ref<Message> message = first_; message; message = message->later) {
    if (Fits(pattern, message->key)) return message.get();
  }
  return nullptr;
}

void UnexpectedMessages::Remove(Message& message) {
  table_.Remove(message);
  (message.earlier ? message.earlier->later : first_) = message.later;
  (message.later ? message.later->earlier : last_) = message.earlier;
}

Message* UnexpectedMessages::FindEnvelope(const MatchKey& key, shm::Ref<Link> link,
                                          uint64_t send) const {
  return table_.Find(key, [&](const Message& other) {
    return !other.eager && other.link == link && other.offer.send == send;
  });
}

}  // namespace mpid::ops
