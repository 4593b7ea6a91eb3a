#include "ops/endpoint/match_queues.h"

namespace mpid::ops {

bool PostedReceives::Remove(const Operation& receive) {
  if (!table_.Remove(receive)) return false;
  if (IsWild(receive.key)) --wild_;
  return true;
}

Operation* PostedReceives::TakeAmongWildcards(const MatchKey& key) {
  Operation* earliest = nullptr;
  for (const int32_t source : {key.source, kAnySource}) {
    for (const int64_t tag : {key.tag, kAnyTag}) {
      Operation* receive = table_.Find({key.context, tag, source});
      if (receive != nullptr && (earliest == nullptr || receive->order < earliest->order)) {
        earliest = receive;
      }
    }
  }
  if (earliest != nullptr) Remove(*earliest);
  return earliest;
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
  Unchain(message);
}

Message* UnexpectedMessages::TakeEnvelope(const MatchKey& key, shm::Ref<Link> link, uint64_t send) {
  Message* message = table_.Take(key, [&](const Message& other) {
    return !other.eager && other.link == link && other.offer.send == send;
  });
  if (message != nullptr) Unchain(*message);
  return message;
}

void UnexpectedMessages::Unchain(const Message& message) {
  (message.earlier ? message.earlier->later : first_) = message.later;
  (message.later ? message.later->earlier : last_) = message.earlier;
}

}  // namespace mpid::ops
