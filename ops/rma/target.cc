#include "ops/rma/target.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "ops/p2p/deliver.h"
#include "ops/rma/accumulate.h"
#include "ops/rma/window.h"

namespace mpid::ops {
namespace {

Window& WindowOf(const AccessRecord& record) { return *shm::Ref<Window>(record.window); }
uint64_t FetchedBytes(const AccessRecord& record) {
  return Fetches(record.action) ? record.bytes : 0;
}

void SendAnswer(Actor& actor, Link& link, AnswerRecord& answer, const AccessRecord& record,
                Fault fault) {
  answer.fault = fault;
  answer.bytes = record.bytes;
  answer.operation = record.operation;
  answer.offset = record.offset;
  actor.Send(link, answer, fault == Fault::kNone ? FetchedBytes(record) : 0);
}

void Answer(Actor& actor, Link& link, const AccessRecord& record, Fault fault = Fault::kNone) {
  SendAnswer(actor, link, actor.Compose<AnswerRecord>(link), record, fault);
}

void Update(const AccessRecord& record, std::byte* target, uint64_t at, uint64_t bytes,
            std::byte* fetched, bool shared) {
  std::byte* old = fetched != nullptr ? fetched + at : nullptr;
  if (record.action == Action::kCompareSwap) {
    CompareAndSwap(record.reduction.element, target, record.data(), record.data() + bytes, old);
  } else if (shared && IsAtomicAt(target, record.reduction.element)) {
    AccumulateAtomically(record.reduction, target, record.data() + at, old, bytes);
  } else {
    AccumulatePacked(record.reduction, target, record.data() + at, old, bytes);
  }
}

bool Accumulate(const RankMemory& memory, Space space, const AccessRecord& record,
                std::byte* fetched) {
  if (memory.Sees({.space = space}) && !HasHoles(record.reduction.element)) {
    uint64_t at = 0;
    for (const Piece& piece : record.pieces()) {
      const Buffer run{.address = static_cast<uint64_t>(piece.displacement), .space = space};
      // A short one may be a flag that the program polls. Relaxed: it changes under the baton.
      const bool shared = space == Space::kSegment &&
                          (piece.bytes <= shm::kCacheLine ||
                           WindowOf(record).takes_atomics.load(std::memory_order_relaxed));
      Update(record, run.origin(), at, piece.bytes, fetched, shared);
      at += piece.bytes;
    }
    return true;
  }
  const std::span<std::byte> values = Scratch(0, record.bytes);
  std::byte* old = fetched != nullptr ? fetched : Scratch(1, record.bytes).data();
  if (!memory.Gather(space, record.pieces(), values)) return false;
  Update(record, values.data(), 0, record.bytes, old, false);
  // What has not changed is not written: the program may be storing to it.
  if (std::memcmp(old, values.data(), record.bytes) == 0 ||
      memory.Scatter(space, record.pieces(), values)) {
    return true;
  }
  // The rank will do it all again, so what was written must be undone.
  std::ignore = memory.Scatter(space, record.pieces(), {old, record.bytes});
  return false;
}

// False if the memory is out of reach; then it may be done again.
bool Apply(const RankMemory& memory, const AccessRecord& record, std::byte* fetched) {
  const Space space = WindowOf(record).space;
  switch (record.action) {
    case Action::kPut:
      return memory.Scatter(space, record.pieces(), {record.data(), record.bytes});
    case Action::kGet:
      return memory.Gather(space, record.pieces(), {fetched, record.bytes});
    default:
      return Accumulate(memory, space, record, Fetches(record.action) ? fetched : nullptr);
  }
}

// The rank task stages the record, and after it what is fetched.
const AccessRecord& RecordIn(RankTask& task) {
  return *reinterpret_cast<AccessRecord*>(task.data());
}
std::byte* FetchedIn(RankTask& task) { return task.data() + RecordIn(task).record.size(); }

void LeaveToRank(Actor& actor, Link& link, const AccessRecord& record) {
  ++actor.endpoint().accesses_left_to_rank;
  ++link.holds;
  const std::span<std::byte> staged = Scratch(0, record.record.size() + FetchedBytes(record));
  std::memcpy(staged.data(), reinterpret_cast<const std::byte*>(&record), record.record.size());
  actor.AssignRankTask(
      {.kind = RankTaskKind::kAccess, .bytes = staged.size(), .link = shm::RefTo(&link)},
      staged.data());
}

void MoveData(Actor& actor, Link& link, const AccessRecord& record) {
  const Regions& regions = WindowOf(record).regions;
  if (!std::all_of(record.pieces().begin(), record.pieces().end(), [&regions](const Piece& piece) {
        return regions.Cover(static_cast<uint64_t>(piece.displacement), piece.bytes);
      })) {
    const bool closed = WindowOf(record).lock.refusal == Fault::kRevoked;
    return Answer(actor, link, record, closed ? Fault::kRevoked : Fault::kOutOfRange);
  }
  if (record.action == Action::kCheck) return Answer(actor, link, record);
  auto& answer = actor.Compose<AnswerRecord>(link, FetchedBytes(record));
  // Accesses that wait for the rank must not be overtaken.
  if (actor.endpoint().accesses_left_to_rank != 0 ||
      !Apply(actor.memory(), record, PayloadRoom(answer))) {
    return LeaveToRank(actor, link, record);
  }
  if (link.endpoint && Accumulates(record.action) && !actor.site().node().options.daemon_progress) {
    // Pairs with the load by a rank that is about to accumulate.
    WindowOf(record).takes_atomics.store(true, std::memory_order_release);
  }
  SendAnswer(actor, link, answer, record, Fault::kNone);
}

// That of `waiter`, or with none one that is held. False if the peer has no such claim.
bool DropClaim(Actor& actor, Link& link, const WindowLock& lock,
               shm::Ref<WindowLock::Waiter> waiter = {}) {
  LockClaim* claim = link.locks.Take(
      [&](const LockClaim& other) { return other.lock.get() == &lock && other.waiter == waiter; });
  if (claim != nullptr) actor.pool().Delete(claim);
  return claim != nullptr;
}

// For one that has left the queue.
void AnswerWaiter(Actor& actor, WindowLock& lock, WindowLock::Waiter& waiter, Fault fault) {
  Link& link = *waiter.link;
  if (fault == Fault::kNone) {
    ++lock.holders;
    lock.exclusive = waiter.exclusive;
    waiter.claim->waiter = {};
  } else {
    DropClaim(actor, link, lock, shm::RefTo(&waiter));
  }
  Answer(actor, link, {.action = Action::kLockShared, .operation = waiter.operation}, fault);
  while (!waiter.deferred.empty()) {
    WindowLock::Deferred& deferred = waiter.deferred.PopFront();
    const auto& record = *reinterpret_cast<const AccessRecord*>(&deferred + 1);
    if (fault == Fault::kNone) {
      OnAccess(actor, link, record);
    } else {
      Answer(actor, link, record, fault);
    }
    actor.pool().Free(&deferred, sizeof deferred + record.record.size());
  }
  actor.pool().Delete(&waiter);
}

void GrantLocks(Actor& actor, WindowLock& lock) {
  // A waiter's deferred unlock leads here again, and so might that of each behind it.
  if (std::exchange(lock.is_granting, true)) return;
  while (!lock.waiters.empty()) {
    const WindowLock::Waiter& first = lock.waiters.front();
    const Fault fault = first.link->lost ? Fault::kLost : lock.refusal;
    if (fault == Fault::kNone && !lock.Admits(first.exclusive)) break;
    AnswerWaiter(actor, lock, lock.waiters.PopFront(), fault);
  }
  lock.is_granting = false;
}

void Enqueue(Actor& actor, Link& link, WindowLock& lock, const AccessRecord& record) {
  auto* claim = actor.pool().New<LockClaim>(shm::RefTo(&lock));
  link.locks.Append(*claim);
  auto& waiter = *actor.pool().New<WindowLock::Waiter>(shm::RefTo(&link), record.operation,
                                                       record.action == Action::kLockExclusive,
                                                       shm::RefTo(claim));
  claim->waiter = shm::RefTo(&waiter);
  if (record.action == Action::kLockSharedFirst) {
    lock.waiters.Prepend(waiter);
  } else {
    lock.waiters.Append(waiter);
  }
  GrantLocks(actor, lock);
}

// Keeps a record of an epoch whose lock its origin still waits for.
bool TryDefer(Actor& actor, Link& link, const AccessRecord& record) {
  const WindowLock& lock = WindowOf(record).lock;
  if (lock.waiters.empty() || !(MovesData(record.action) || record.action == Action::kUnlock)) {
    return false;
  }
  const LockClaim* claim =
      link.locks.Find([&lock](const LockClaim& other) { return other.lock.get() == &lock; });
  if (claim == nullptr || !claim->waiter) return false;
  auto* deferred = new (actor.pool().Allocate(sizeof(WindowLock::Deferred) + record.record.size()))
      WindowLock::Deferred;
  std::memcpy(reinterpret_cast<std::byte*>(deferred + 1), &record, record.record.size());
  claim->waiter->deferred.Append(*deferred);
  return true;
}

void Withdraw(Actor& actor, const Link& link, WindowLock& lock) {
  WindowLock::Waiter* waiter = lock.waiters.Take(
      [&link](const WindowLock::Waiter& other) { return other.link.get() == &link; });
  if (waiter != nullptr) AnswerWaiter(actor, lock, *waiter, Fault::kRevoked);
  GrantLocks(actor, lock);
}

void Unlock(Actor& actor, Link& link, const AccessRecord& record) {
  WindowLock& lock = WindowOf(record).lock;
  if (DropClaim(actor, link, lock)) --lock.holders;
  GrantLocks(actor, lock);
  Answer(actor, link, record);
}

}  // namespace

void OnAccess(Actor& actor, Link& link, const AccessRecord& record) {
  if (TryDefer(actor, link, record)) return;
  actor.Count(Work::kAccesses);
  if (MovesData(record.action)) return MoveData(actor, link, record);
  Window& window = WindowOf(record);
  WindowLock& lock = window.lock;
  const auto address = static_cast<uint64_t>(record.pieces().front().displacement);
  const auto answer = [&](bool done) {
    Answer(actor, link, record, done ? Fault::kNone : Fault::kRefused);
  };
  switch (record.action) {
    case Action::kTryLockShared:
      if (!lock.waiters.empty() || !lock.Admits(false)) return answer(false);
      [[fallthrough]];
    case Action::kLockShared:
    case Action::kLockSharedFirst:
    case Action::kLockExclusive:
      return Enqueue(actor, link, lock, record);
    case Action::kWithdraw:
      Withdraw(actor, link, lock);
      return answer(true);
    case Action::kUnlock:
      // It follows its epoch's accesses without waiting for their answers.
      if (actor.endpoint().accesses_left_to_rank != 0) return LeaveToRank(actor, link, record);
      return Unlock(actor, link, record);
    case Action::kBorrowKey:  // From another job, whose gateway has not answered it.
    case Action::kReturnKey:
      return answer(false);
    case Action::kAttach:
      return answer(window.regions.Add(actor.pool(), address, record.pieces().front().bytes));
    case Action::kDetach:
      return answer(window.regions.Remove(address));
    default:
      window.regions.Clear(actor.pool());
      lock.refusal = Fault::kRevoked;
      GrantLocks(actor, lock);
      return answer(true);
  }
}

void BreakLocksOf(Actor& actor, Link& link) {
  while (!link.locks.empty()) {
    LockClaim& claim = link.locks.PopFront();
    WindowLock& lock = *claim.lock;
    if (!claim.waiter) {
      --lock.holders;
      if (lock.exclusive) lock.refusal = std::max(lock.refusal, Fault::kLost);
    }
    actor.pool().Delete(&claim);
    GrantLocks(actor, lock);
  }
}

void ApplyAccessInRank(RankTask& task) {
  const AccessRecord& record = RecordIn(task);
  if (MovesData(record.action)) Apply(RankMemory::Own(), record, FetchedIn(task));
}

void AnswerAccessRankTask(Actor& actor, RankTask& task) {
  const AccessRecord& record = RecordIn(task);
  --actor.endpoint().accesses_left_to_rank;
  --task.link->holds;
  if (record.action == Action::kUnlock) return Unlock(actor, *task.link, record);
  auto& answer = actor.Compose<AnswerRecord>(*task.link, FetchedBytes(record));
  std::memcpy(PayloadRoom(answer), FetchedIn(task), FetchedBytes(record));
  SendAnswer(actor, *task.link, answer, record, Fault::kNone);
}

}  // namespace mpid::ops
