#include "ops/engine/faults.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/p2p/credit.h"
#include "ops/p2p/receive.h"
#include "ops/p2p/send.h"
#include "ops/rma/target.h"

namespace mpid::ops {
namespace {

void TellRank(Actor& actor, const Notice& notice) {
  actor.AssignRankTask({.kind = RankTaskKind::kNotice, .bytes = sizeof notice},
                       reinterpret_cast<const std::byte*>(&notice));
}

// Ends the receives and probes that wait for a match, if `fault_of` gives them a fault.
template <typename FaultOf>
void StrikeUnmatched(Actor& actor, FaultOf fault_of) {
  Endpoint& endpoint = actor.endpoint();
  const auto is_doomed = [&](const Operation& waiting) {
    return fault_of(waiting) != Fault::kNone;
  };
  std::vector<Operation*> doomed = endpoint.posted.All();
  std::erase_if(doomed, [&](const Operation* receive) { return !is_doomed(*receive); });
  for (Operation* receive : doomed) endpoint.posted.Remove(actor.pool(), *receive);
  while (Operation* probe = endpoint.probes.Take(is_doomed)) doomed.push_back(probe);
  for (Operation* operation : doomed) actor.Strike(*operation, fault_of(*operation));
}

template <typename Predicate>
void DiscardUnexpected(Actor& actor, Predicate unwanted) {
  UnexpectedMessages& unexpected = actor.endpoint().unexpected;
  unexpected.ForEach([&](Message& message) {
    if (!unwanted(message)) return;
    unexpected.Remove(message);
    Discard(actor, message);
  });
}

Fault DoomOf(const Actor& actor, const Operation& operation) {
  const Troubles& troubles = actor.endpoint().troubles;
  const auto by_peer = [&] {
    return troubles.IsLost(operation.peer) ? Fault::kLost : Fault::kNone;
  };
  switch (operation.kind) {
    case OperationKind::kSend:
    case OperationKind::kSynchronousSend:
      return std::max(troubles.BanOn(operation.key.context), by_peer());
    case OperationKind::kReceive:
    case OperationKind::kProbe: {
      if (operation.message) return Fault::kNone;
      const Fault ban = troubles.BanOn(operation.key.context);
      // What a process sent before it was lost can still be received.
      return ban != Fault::kNone || actor.FindUnexpected(operation.key) != nullptr ? ban
                                                                                   : by_peer();
    }
    case OperationKind::kAccess:
      return by_peer();
    default:
      return Fault::kNone;
  }
}

}  // namespace

void OnNotice(Actor& actor, const Notice& notice) {
  if (notice.kind == Notice::Kind::kLost) {
    auto& loss = *new (actor.pool().Allocate(sizeof(Operation))) Operation;
    loss.PrepareLoss(notice.process);
    return actor.MakeRunnable(loss);
  }
  if (notice.kind == Notice::Kind::kRevoked) Ban(actor, notice.context, Fault::kRevoked);
  TellRank(actor, notice);
}

void OnLossDrained(Actor& actor, Operation& loss) {
  const ProcessId process = loss.peer;
  actor.pool().Delete(&loss);
  if (!actor.endpoint().troubles.AddLost(actor.pool(), process)) return;
  if (Link* link = actor.endpoint().links.Find(process)) {
    link->lost = true;
    actor.endpoint().WriteOff(*link);
    TakeBackGift(actor, *link, link->given);
    BreakLocksOf(actor, *link);
    DiscardUnexpected(actor, [link](const Message& message) {
      return !message.eager && message.link.get() == link;
    });
  }
  TellRank(actor, {.kind = Notice::Kind::kLost, .process = process});
}

void OnNoticeRankTaskDone(Actor& actor, RankTask& task) {
  const Notice& notice = NoticeIn(task);
  if (notice.kind != Notice::Kind::kLost) return;
  StrikeUnmatched(actor, [&notice](const Operation& waiting) {
    return waiting.peer == notice.process ? Fault::kLost : Fault::kNone;
  });
  actor.endpoint().under_way.ForEach([&](Operation& operation) {
    Link& link = *operation.link;
    if (link.peer != notice.process) return;
    if (std::exchange(link.unanswered_rts, 0) != 0) --actor.endpoint().links_with_rts;
    link.pipeline = {};
    link.accesses = {};
    operation.fault = Fault::kLost;
    actor.Retire(operation);
  });
}

void Ban(Actor& actor, Context context, Fault fault) {
  Troubles& troubles = actor.endpoint().troubles;
  if (!troubles.AddBan(actor.pool(), context, fault)) return;
  StrikeUnmatched(actor,
                  [&](const Operation& waiting) { return troubles.BanOn(waiting.key.context); });
  // An RTS stays until its sender withdraws it, or the send would never end.
  DiscardUnexpected(actor, [&troubles](const Message& message) {
    return message.eager && troubles.BanOn(message.key.context) != Fault::kNone;
  });
  actor.endpoint().under_way.ForEach([&](Operation& operation) {
    if (operation.IsSend() && troubles.BanOn(operation.key.context) != Fault::kNone) {
      CancelSend(actor, operation);
    }
  });
}

bool StrikeIfDoomed(Actor& actor, Operation& operation) {
  const Fault fault = DoomOf(actor, operation);
  if (fault != Fault::kNone) actor.Strike(operation, fault);
  return fault != Fault::kNone;
}

}  // namespace mpid::ops
