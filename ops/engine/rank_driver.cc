#include "ops/engine/rank_driver.h"

#include <sched.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "ops/engine/valgrind.h"
#include "ops/nearest.h"

namespace mpid::ops {
namespace {

// A wake-up costs 8 to 30 µs, which is a few percent of a wait this long.
constexpr uint64_t kSleepAfterNanoseconds = 1'000'000;
// A peer that has not answered by now is probably computing, and the worker should stand in.
constexpr uint64_t kHurryAfterNanoseconds = 100'000;
constexpr uint64_t kStallAfterNanoseconds = 500'000'000;

shm::Home HomeOf(const Node& node, ProcessId self) {
  if (!node.options.oversubscribed) return {};
  const World& world = *node.worlds.Find(self.world);
  const std::span endpoints(world.endpoints.get(), world.size);
  const auto count_local = [](auto ranks) {
    return static_cast<uint32_t>(ranks.size() - std::ranges::count(ranks, shm::Ref<Endpoint>()));
  };
  return {count_local(endpoints.first(self.rank)), count_local(endpoints)};
}

// Whether a peer on the node has left MPI with work unfinished. Among ranks that take turns most
// long waits have no such cause, and waking the worker for nothing would cost them a twentieth.
bool HasAbsentPeer(const Endpoint& endpoint) {
  bool found = false;
  endpoint.links.ForEach([&found](const Link& link) {
    // Relaxed: a hint. The worker's timer finds what this misses.
    found = found || (link.endpoint && link.mailbox->marked.load(std::memory_order_relaxed) &&
                      !link.endpoint->baton.held());
  });
  return found;
}

}  // namespace

RankDriver::RankDriver(const Site& site, Endpoint& endpoint, shm::Pool& rank_pool, Fatal fatal)
    : endpoint_(endpoint),
      actor_(Actor::Rank(site, endpoint)),
      rank_pool_(rank_pool),
      fatal_(fatal),
      daemon_(site.node().options.daemon_progress),
      crowded_(site.node().options.crowded),
      examined_from_(valgrind::running ? 0 : kNearLimits.eager + 1),
      usual_below_(daemon_ ? 0 : examined_from_),
      beside_worker_(crowded_ && !site.node().options.oversubscribed),
      home_(HomeOf(site.node(), endpoint.self)) {
  shm::Patience::TakeTurns({site.node().watches.get(), site.node().watch_count});
}

void RankDriver::Cancel(Operation& operation) {
  if (!daemon_) {
    const Visit visit(*this);
    RunEngine([&] { ops::Cancel(actor_, operation); });
    return WakeOtherThreads();
  }
  SendCommand(CommandKind::kCancel, &operation);
  // The operation may complete by itself, but must not be reused before the worker has read this.
  Settle();
}

void RankDriver::Expose(int change) {
  if (daemon_) return;
  const Visit visit(*this);
  endpoint_.windows += static_cast<uint64_t>(change);
}

void RankDriver::CatchUp() {
  const Visit visit(*this);
  int rounds = 0;
  while (rounds < kMostRounds && Step()) ++rounds;
}

// For an operation that waits for nothing but its turn.
template <typename Prepare>
void RankDriver::RunAtOnce(Prepare prepare) {
  Operation& operation = *rank_pool_.New<Operation>();
  prepare(operation);
  Post(operation);
  while (!operation.IsDone()) sched_yield();
  rank_pool_.Delete(&operation);
}

void RankDriver::Settle() {
  // A probe looks at everything that has arrived before it gives up, and this one fits nothing.
  RunAtOnce([](Operation& behind) { behind.PrepareProbe({.tag = INT64_MIN}, {}); });
  unsettled_ = false;
}

void RankDriver::Ban(Context context, Fault fault) {
  RunAtOnce([=](Operation& ban) { ban.PrepareBan(context, fault); });
  WakeOtherThreads();
}

void RankDriver::Signal(OperationKind kind) {
  RunAtOnce([kind](Operation& signal) { signal.PrepareSignal(kind); });
}

template <typename Function>
void RankDriver::WhileOthersRun(Function function) {
  const unsigned depth = std::exchange(depth_, 0);
  if (depth != 0 && !daemon_) endpoint_.baton.Release();
  const unsigned held = lock_.release != nullptr ? lock_.release() : 0;
  function();
  if (lock_.retake != nullptr) lock_.retake(held);
  if (depth != 0) Enter();
  depth_ = depth;
}

void RankDriver::Depart() {
  endpoint_.attendance.Depart();
  while (endpoint_.attendance.MustStay()) {
    if (!Step()) sched_yield();
  }
}

void RankDriver::YieldIfCrowded() {
  if (!crowded_ && lock_.release == nullptr) return;
  // A program that polls between slices of its own work keeps its core; one that spins does not.
  constexpr uint64_t kSpinningNanoseconds = 2000;
  constexpr uint32_t kPollsPerYield = 4;
  thread_local uint64_t last_poll = 0;
  thread_local uint32_t quick_polls = 0;
  const uint64_t now = shm::MonotonicNanoseconds();
  quick_polls = now - std::exchange(last_poll, now) < kSpinningNanoseconds ? quick_polls + 1 : 0;
  if (quick_polls >= kPollsPerYield) WhileOthersRun(sched_yield);
}

void RankDriver::GiveWayToNetwork() {
  has_waited_beside_worker_ = false;
  // Relaxed: a hint.
  if (site().node().network.summoned.load(std::memory_order_relaxed)) shm::GiveWay();
}

bool RankDriver::Pause(Wait& wait) {
  has_waited_beside_worker_ = beside_worker_;
  uint64_t waited = 0;
  if (lock_.release == nullptr) {
    waited = wait.patience.Pause();
    if (waited < kSleepAfterNanoseconds) home_.Return();
  } else {
    WhileOthersRun([&] { waited = wait.patience.Pause(); });
  }
  const bool at_once = wait.awaited == Awaited::kPassiveTarget && !crowded_;
  // A peer's small sends need nobody's help, so a wait for receives alone gains nothing.
  if (waited >= (at_once ? 1 : kHurryAfterNanoseconds) && waited >= wait.next_look && !daemon_ &&
      endpoint_.unfinished > endpoint_.posted.size()) {
    const bool is_needed = HasAbsentPeer(endpoint_);
    if (is_needed) site().Hurry();
    wait.next_look = is_needed || waited >= kSleepAfterNanoseconds ? UINT64_MAX : 2 * waited;
  }
  if (waited < kSleepAfterNanoseconds) return false;
  if (StarvesSenders()) Signal(OperationKind::kRelieve);
  return true;
}

WaitRecord& RankDriver::NewRecord() {
  WaitRecord* record = nullptr;
  RunEngine([&] { record = rank_pool_.New<WaitRecord>(); });
  return *record;
}

void RankDriver::Sleep(uint32_t ticket, Wait& wait, WaitRecord& record) {
  if (endpoint_.chores.Front() == nullptr && !StarvesSenders() &&
      (daemon_ || (endpoint_.runnable.empty() && endpoint_.mailbox.inbox.Empty()))) {
    SleepOnShow(ticket, wait, record);
  }
  rank_pool_.Delete(&record);
}

// The worker has no timer for hangs. It hears of one from the ranks, which then sleep for good.
void RankDriver::SleepOnShow(uint32_t ticket, Wait& wait, WaitRecord& record) {
  const uint64_t now = shm::MonotonicNanoseconds();
  if (wait.first_slept == 0) wait.first_slept = now;
  if (wait.stalls_at == 0) wait.stalls_at = now + kStallAfterNanoseconds;
  record.since = wait.first_slept;
  record.call = endpoint_.call.load(std::memory_order_relaxed);  // This thread stored it.
  record.stalled = now >= wait.stalls_at;
  record.concurrent = lock_.release != nullptr;
  endpoint_.showcase.waits.Insert(record);
  if (record.stalled && on_stall_ != nullptr) on_stall_();
  // Relaxed: the worker reads it under the baton.
  endpoint_.sleepers.fetch_add(1, std::memory_order_relaxed);
  WhileOthersRun([&] {
    const uint64_t deadline = record.stalled ? shm::Doorbell::kNever : wait.stalls_at;
    if (endpoint_.mailbox.rank_bell.Sleep(ticket, deadline)) wait.stalls_at = 0;
  });
  endpoint_.sleepers.fetch_sub(1, std::memory_order_relaxed);
  endpoint_.showcase.waits.Remove(record);
}

void RankDriver::WakeOtherThreads() const {
  // The lock that threads share orders this after their Arm.
  if (lock_.release != nullptr) endpoint_.mailbox.rank_bell.Ring();
}

void RankDriver::MarkUnfinished() {
  if (endpoint_.sleepers.load(std::memory_order_relaxed) == 0) {
    site().Mark(endpoint_.mailbox);
  } else if (!endpoint_.runnable.empty() || endpoint_.chores.Front() != nullptr) {
    WakeOtherThreads();
  }
}

bool RankDriver::RunOneChore() {
  const shm::Record& record = *endpoint_.chores.Front();
  Chore& chore = *As<ChoreRecord>(record).chore;
  endpoint_.chores.Pop(record);
  // The program's code may take long, and the worker can get on with the rest meanwhile.
  const unsigned depth = std::exchange(depth_, 0);
  Leave();
  RunChore(chore);
  if (chore.owed) endpoint_.attendance.Pay();
  if (chore.kind == ChoreKind::kNotice && on_notice_ != nullptr) {
    RunEngine([&] { on_notice_(NoticeIn(chore)); });
    WakeOtherThreads();
  }
  Enter();
  depth_ = depth;
  if (daemon_) {
    SendCommand(CommandKind::kFinishChore, &chore);
  } else {
    RunEngine([&] { FinishChore(actor_, chore); });
    WakeOtherThreads();
  }
  return true;
}

void RankDriver::Examine(Operation& operation) {
  if (valgrind::running) valgrind::NotePosted(operation);
  operation.buffer = Nearest(operation.buffer);
}

void RankDriver::PostCommand(Operation& operation) {
  // Packing it here is quicker than the worker's system call, and works where that is refused.
  if (operation.kind == OperationKind::kSend &&
      operation.buffer.bytes <=
          (site().node().EndpointOf(operation.peer) ? kNearLimits : kFarLimits).eager) {
    SendCommand(CommandKind::kStartWithData, &operation, &operation);
  } else {
    SendCommand(CommandKind::kStart, &operation);
  }
}

void RankDriver::SendCommand(CommandKind kind, const void* subject, const Operation* with_data) {
  const uint64_t bytes = with_data != nullptr ? with_data->buffer.bytes : 0;
  auto& command =
      *reinterpret_cast<Command*>(endpoint_.commands.Reserve(rank_pool_, sizeof(Command) + bytes));
  command.subject = shm::RefTo(static_cast<const std::byte*>(subject)).offset();
  if (with_data != nullptr) {
    std::ignore =
        RankMemory::Own().Read(with_data->buffer, with_data->skip, {PayloadRoom(command), bytes});
  }
  endpoint_.commands.Publish(static_cast<uint8_t>(kind), sizeof(Command) + bytes);
  unsettled_ = true;
  site().Summon(endpoint_.mailbox);
}

}  // namespace mpid::ops
