#include "ops/engine/engine.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "ops/engine/faults.h"
#include "ops/engine/record_check.h"
#include "ops/engine/run_schedule.h"
#include "ops/p2p/backlog.h"
#include "ops/p2p/closing.h"
#include "ops/p2p/credit.h"
#include "ops/p2p/deliver.h"
#include "ops/p2p/receive.h"
#include "ops/p2p/relief.h"
#include "ops/p2p/send.h"
#include "ops/p2p/transfer.h"
#include "ops/rma/origin.h"
#include "ops/rma/target.h"
#include "shm/wait/patience.h"

namespace mpid::ops {
namespace {

[[gnu::noinline]] void BeginToRead(Actor& actor, Channel& channel) {
  channel.back = shm::RefTo(&actor.LinkTo(channel.from));
  channel.back->is_being_read = true;
}

// Each link has its turn at the cells, and joins the end of the list if it has more to send.
void OnRoom(Actor& actor) {
  shm::List<Link>& awaiting = actor.endpoint().awaiting_cells;
  shm::List<Link> turns = std::exchange(awaiting, {});
  while (!turns.empty() && awaiting.empty()) {
    Link& link = turns.PopFront();
    link.awaits_cell = false;
    SendAccesses(actor, link);
    FillPipeline(actor, link);
  }
  while (!awaiting.empty()) turns.Append(awaiting.PopFront());
  awaiting = turns;
}

[[gnu::noinline]] void HandleControl(Actor& actor, Channel& channel, const shm::Record& record) {
  Link& link = *channel.back;
  if (channel.is_inlet && !CheckRecordFromNetwork(actor, link, record)) return;
  switch (static_cast<RecordKind>(record.kind())) {
    case RecordKind::kPeer:
      link.is_being_read = false;
      channel.from = As<PeerRecord>(record).peer;
      ++channel.peers_read;
      return BeginToRead(actor, channel);
    case RecordKind::kCell: {
      Cell& cell = *As<CellRecord>(record).cell;
      HandleControl(actor, channel, cell.record());
      cell.Return();
      return;
    }
    case RecordKind::kRoom:
      return OnRoom(actor);
    case RecordKind::kEager:
      return OnEagerOutOfTurn(actor, link, As<EagerRecord>(record));
    case RecordKind::kRts:
      return OnRts(actor, link, As<RtsRecord>(record));
    case RecordKind::kCts:
      return OnCts(actor, link, As<CtsRecord>(record));
    case RecordKind::kData:
      return OnData(actor, As<DataRecord>(record));
    case RecordKind::kShare:
      return OnShare(actor, link, As<ShareRecord>(record));
    case RecordKind::kCopied:
      return OnCopied(actor, As<CopiedRecord>(record));
    case RecordKind::kFin:
      return OnFin(actor, As<FinRecord>(record));
    case RecordKind::kCredit:
      OnCredit(actor, link, As<CreditRecord>(record));
      return FillPipeline(actor, link);
    case RecordKind::kCancel:
      return OnCancel(actor, link, As<CancelRecord>(record));
    case RecordKind::kFetch:
      return OnFetch(actor, As<FetchRecord>(record));
    case RecordKind::kFill:
      return OnFill(actor, link, As<FillRecord>(record));
    case RecordKind::kAccess:
      return OnAccess(actor, link, As<AccessRecord>(record));
    case RecordKind::kAnswer:
      return OnAnswer(actor, link, As<AnswerRecord>(record));
    case RecordKind::kNotice:
      return OnNotice(actor, As<NoticeRecord>(record).notice);
    default:
      throw std::runtime_error("the job's shared memory is corrupt: a record from rank " +
                               std::to_string(link.peer.rank) + " is of no known kind");
  }
}

inline void Handle(Actor& actor, Channel& channel, const shm::Record& record) {
  if (!channel.back) [[unlikely]] {
    BeginToRead(actor, channel);
  }
  if (record.kind() == static_cast<uint8_t>(RecordKind::kEager)) [[likely]] {
    Link& link = *channel.back;
    OnEager(actor, link, As<EagerRecord>(record));
    Actor::PrepareReply(link);
  } else {
    HandleControl(actor, channel, record);
  }
}

// A second record in a row is probably part of a backlog, whose first lines the queue's own
// reading ahead has skipped. They would be fetched one by one. GCC drops a call that only
// prefetches.
[[gnu::always_inline]] inline void ReadAhead(const shm::Record& record, uint64_t expected) {
  for (uint64_t line = 1; line < std::min(expected, tuning::kPrefetchBytes / shm::kCacheLine);
       ++line) {
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&record) + line * shm::kCacheLine);
  }
}

bool PollInbox(Actor& actor) {
  Endpoint& endpoint = actor.endpoint();
  int in_a_row = 0;
  return endpoint.mailbox.inbox.Poll(
      [&](shm::Lane& lane, const shm::Record& record) {
        if (in_a_row == 1) ReadAhead(record, endpoint.posted.size());
        Handle(actor, static_cast<Channel&>(lane), record);
      },
      [&](shm::Lane& lane) {
        return endpoint.posted.size() > 1 && ++in_a_row < tuning::kBurst &&
               !MatchBacklog(actor, static_cast<Channel&>(lane));
      });
}

[[gnu::cold]] void DrainLost(Actor& actor, Operation& loss) {
  // In a gateway's channel its last records may lie behind others'. All were there at the start.
  std::map<const Channel*, uint64_t> peers_to_read;
  for (bool more = true; std::exchange(more, false);) {
    actor.endpoint().mailbox.inbox.Poll([&](shm::Lane& lane, const shm::Record& record) {
      auto& channel = static_cast<Channel&>(lane);
      const uint64_t written = channel.peers_written.load(std::memory_order_relaxed);
      Handle(actor, channel, record);
      more |= channel.from == loss.peer ||
              channel.peers_read < peers_to_read.try_emplace(&channel, written).first->second;
    });
  }
  OnLossDrained(actor, loss);
}

// What becomes runnable meanwhile waits for the next round.
[[gnu::noinline]] void RunRunnable(Actor& actor) {
  shm::List<Operation> round = std::exchange(actor.endpoint().runnable, {});
  while (!round.empty()) {
    Operation& operation = round.PopFront();
    if (operation.kind == OperationKind::kSchedule) {
      AdvanceSchedule(actor, operation);
    } else if (operation.kind == OperationKind::kLoss) {
      DrainLost(actor, operation);
    } else if (operation.kind == OperationKind::kTurns) {
      operation.queued = false;
      OnRoom(actor);
    } else {
      StartTransfer(actor, operation);
    }
  }
}

// Until there is nothing, or for as long as a backlog would take; senders may never stop.
[[gnu::noinline]] void CatchUp(Actor& actor) {
  int rounds = 0;
  while (rounds < tuning::kMostRounds && Progress(actor)) ++rounds;
}

bool CatchUpBefore(Actor& actor, Operation& send) {
  CatchUp(actor);
  return !StrikeIfDoomed(actor, send);
}

}  // namespace

void Start(Actor& actor, Operation& operation, const Buffer* data) {
  actor.Begin();
  if (actor.endpoint().troubles.any()) [[unlikely]] {
    if (StrikeIfDoomed(actor, operation)) return;
  }
  switch (operation.kind) {
    case OperationKind::kSend:
    case OperationKind::kSynchronousSend:
      return StartSend(actor, operation, data, CatchUpBefore);
    case OperationKind::kReceive:
      return StartReceive(actor, operation);
    case OperationKind::kProbe:
      if (!operation.probe.waits && actor.FindUnexpected(operation.key) == nullptr) {
        CatchUp(actor);
      }
      return StartProbe(actor, operation);
    case OperationKind::kSchedule:
      return StartSchedule(actor, operation);
    case OperationKind::kAccess:
      return StartAccess(actor, operation);
    case OperationKind::kBan:
      Ban(actor, operation.key.context, operation.ban);
      break;
    case OperationKind::kClose:
      CloseEndpoint(actor);
      break;
    case OperationKind::kReopen:
      actor.endpoint().closed = false;
      break;
    case OperationKind::kRelieve:
      RelieveSenders(actor);
      break;
    case OperationKind::kLoss:
    case OperationKind::kTurns:
      break;
  }
  actor.Complete(operation);
}

void Cancel(Actor& actor, Operation& operation) {
  if (operation.IsDone()) return;
  if (operation.kind == OperationKind::kReceive || operation.kind == OperationKind::kProbe) {
    CancelReceive(actor, operation);
  } else {
    CancelSend(actor, operation);
  }
}

[[gnu::hot, gnu::flatten]] bool Progress(Actor& actor) {
  const bool found = PollInbox(actor);
  if (actor.endpoint().runnable.empty()) return found;
  RunRunnable(actor);
  return true;
}

void RunRankTask(RankTask& task) {
  const std::span<std::byte> staged(task.data(), task.bytes);
  switch (task.kind) {
    case RankTaskKind::kStore:
      std::ignore = RankMemory::Own().Write(task.buffer, task.offset, staged);
      return;
    case RankTaskKind::kCombine:
      return CombineInRank(*task.schedule, *task.step, task.offset, staged);
    case RankTaskKind::kLoad:
    case RankTaskKind::kFill:
      std::ignore = RankMemory::Own().Read(task.buffer, task.offset, staged);
      return;
    case RankTaskKind::kStep:
      return RunStepInRank(*task.schedule, *task.step, task.offset);
    case RankTaskKind::kAccess:
      return ApplyAccessInRank(task);
    case RankTaskKind::kNotice:
      return;
  }
}

void FinishRankTask(Actor& actor, RankTask& task) {
  actor.endpoint().rank_tasks_done.Add(1);
  if (task.kind == RankTaskKind::kNotice) {
    OnNoticeRankTaskDone(actor, task);
  } else if (task.kind == RankTaskKind::kAccess) {
    AnswerAccessRankTask(actor, task);
  } else if (task.operation->kind == OperationKind::kAccess) {
    OnAccessRankTaskDone(actor, task);
  } else if (task.operation->kind == OperationKind::kSchedule) {
    OnScheduleRankTaskDone(actor, task);
  } else if (task.kind == RankTaskKind::kLoad) {
    OnLoaded(actor, task);
  } else if (task.kind == RankTaskKind::kFill) {
    OnFillLoaded(actor, task);
  } else {
    OnDelivered(actor, *task.operation, task.bytes);
  }
  actor.pool().Free(&task, sizeof(RankTask) + task.bytes);
}

}  // namespace mpid::ops
