#include "ops/p2p/credit.h"

#include <algorithm>
#include <utility>

namespace mpid::ops {

bool BorrowCredit(Endpoint& endpoint, Link& link, int64_t cost) {
  const int64_t loan = std::max(tuning::kBaseCredit, cost);
  if (link.borrowed + loan > tuning::kMostBorrowedByLink ||
      endpoint.credit_lent + loan > tuning::kMostBorrowedByEndpoint) {
    return false;
  }
  link.credit += loan;
  link.borrowed += loan;
  endpoint.credit_lent += loan;
  return true;
}

void TakeBackGift(Actor& actor, Link& link, int64_t amount) {
  link.given -= amount;
  actor.endpoint().credit_given -= amount;
  if (amount > 0 && std::exchange(actor.endpoint().gives_no_more, false)) actor.AskForRelief();
}

void SendRefund(Actor& actor, Link& link) {
  auto& record = actor.Compose<CreditRecord>(link);
  link.settled = link.received();
  const int64_t owed = std::exchange(link.eager_owed, {}).cost();
  const int64_t kept = std::min(owed, link.given);
  if (kept != 0) TakeBackGift(actor, link, kept);
  record.eager = static_cast<uint64_t>(owed - kept);
  record.pipeline = std::exchange(link.pipeline_owed, 0);
  actor.Send(link, record);
}

void OnCredit(Actor& actor, Link& link, const CreditRecord& record) {
  Check(record.pipeline <= link.in_pipeline, "no refund for more than was sent");
  link.in_pipeline -= record.pipeline;
  if (link.endpoint) actor.endpoint().in_pipelines -= record.pipeline;
  link.credit += static_cast<int64_t>(record.eager);
  if (link.endpoint) {
    actor.ShrinkQueue(link, record.pipeline != 0 && link.in_pipeline == 0 && link.pipeline.empty());
  } else {
    actor.TidyOutlets();
  }
  if (link.borrowed == 0) return;
  // The receiver may keep the last batch for good, so a loan is repaid without waiting for that.
  constexpr int64_t kKept = tuning::kBaseCredit - static_cast<int64_t>(kEagerRefundBatch);
  const int64_t repaid = std::clamp<int64_t>(link.credit - kKept, 0, link.borrowed);
  link.credit -= repaid;
  link.borrowed -= repaid;
  actor.endpoint().credit_lent -= repaid;
}

}  // namespace mpid::ops
