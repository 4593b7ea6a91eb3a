// Flow control. A sender pays for eager messages and fragments of the pipeline, and the receiver
// refunds them once they are delivered, a batch at a time. Other records are free: each belongs to
// an operation that a rank has posted, which bounds them.
#pragma once

#include <cstdint>

#include "ops/endpoint/actor.h"

namespace mpid::ops {

inline constexpr uint64_t kEagerRefundBatch = tuning::kBaseCredit / 4;

constexpr int64_t EagerCost(uint64_t bytes) { return static_cast<int64_t>(bytes + kEagerOverhead); }

[[gnu::cold]] bool BorrowCredit(Endpoint& endpoint, Link& link, int64_t cost);
void SendRefund(Actor& actor, Link& link);
// So much of Link::given is no longer out.
void TakeBackGift(Actor& actor, Link& link, int64_t amount);
void OnCredit(Actor& actor, Link& link, const CreditRecord& record);

inline bool HasEagerCredit(Endpoint& endpoint, Link& link, uint64_t bytes) {
  return link.credit >= EagerCost(bytes) || BorrowCredit(endpoint, link, EagerCost(bytes));
}

// Whether a message to a rank of this node would need a loan beyond kMostAheadOnNode.
inline bool IsFarAhead(const Actor& actor, const Link& link, uint64_t bytes) {
  return link.credit < EagerCost(bytes) && link.endpoint && actor.is_rank() &&
         link.borrowed * actor.site().node().local_size >= tuning::kMostAheadOnNode;
}

inline void RefundEager(Actor& actor, Link& link, uint64_t bytes, uint64_t messages = 1) {
  link.eager_owed.Add(bytes, messages);
  if (link.eager_owed.cost() >= kEagerRefundBatch) [[unlikely]] {
    SendRefund(actor, link);
  }
}

inline void RefundPipeline(Actor& actor, Link& link, uint64_t bytes) {
  link.pipeline_owed += bytes;
  // On the node, the sender shares a budget among its links, so none may keep a part of it.
  if (link.endpoint || link.pipeline_owed >= link.limits().window / 4) SendRefund(actor, link);
}

}  // namespace mpid::ops
