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

shm::Home HomeOf(const Node& node, ProcessId self) {
  if (!node.options.profile.oversubscribed) return {};
  const World& world = *node.worlds.Find(self.world);
  const std::span endpoints(world.endpoints.get(), world.size);
  const auto count_local = [](auto ranks) {
    return static_cast<uint32_t>(ranks.size() - std::ranges::count(ranks, shm::Ref<Endpoint>()));
  };
  return {count_local(endpoints.first(self.rank)), count_local(endpoints)};
}

// Whether a peer on the node has left MPI with work unfinished. Among ranks that share cores most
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

RankDriver::RankDriver(const Site& site, Endpoint& endpoint, Fatal fatal)
    : endpoint_(endpoint),
      actor_(Actor::Rank(site, endpoint)),
      fatal_(fatal),
      daemon_(site.node().options.daemon_progress),
      core_(actor_.profile().shares_cores ||
                    site.node().worlds.Find(endpoint.self.world)->shares_cores
                ? shm::Core::kShared
                : shm::Core::kOwn),
      examined_from_(valgrind::running ? 0 : tuning::kNode.eager + 1),
      beside_worker_(core_ == shm::Core::kShared && !actor_.profile().oversubscribed),
      has_network_(site.node().node_count > 1),
      home_(HomeOf(site.node(), endpoint.self)) {
  if (const auto ledger = endpoint.pool.ledger()) pool_.RecordIn(*ledger);
  shm::Patience::ShareCores({site.node().watches.get(), site.node().watch_count});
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
  while (rounds < tuning::kMostRounds && Step()) ++rounds;
}

// For an operation that waits for nothing but its turn.
template <typename Prepare>
void RankDriver::RunAtOnce(Prepare prepare) {
  Operation& operation = *pool_.New<Operation>();
  prepare(operation);
  Post(operation);
  while (!operation.IsDone()) sched_yield();
  pool_.Delete(&operation);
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
  endpoint_.waiter_count.Depart();
  while (endpoint_.waiter_count.MustStay()) {
    if (!Step()) sched_yield();
  }
}

void RankDriver::YieldIfSpinning() {
  if (core_ == shm::Core::kOwn && lock_.release == nullptr) return;
  // A program that polls between slices of its own work keeps its core; one that spins does not.
  thread_local uint64_t last_poll = 0;
  thread_local uint32_t quick_polls = 0;
  const uint64_t now = shm::MonotonicNanoseconds();
  quick_polls =
      now - std::exchange(last_poll, now) < tuning::kSpinningTestGap ? quick_polls + 1 : 0;
  if (quick_polls >= tuning::kTestsOfSpin) WhileOthersRun(sched_yield);
}

void RankDriver::GiveWayToNetwork() {
  has_waited_beside_worker_ = false;
  const Node& node = site().node();
  // Relaxed: a hint.
  if (node.gateways()[node.LaneOf(endpoint_)].summoned.load(std::memory_order_relaxed)) {
    shm::GiveWay();
  }
}

bool RankDriver::Pause(Wait& wait) {
  has_waited_beside_worker_ = beside_worker_;
  bool is_awake = false;
  if (lock_.release == nullptr) {
    is_awake = wait.patience.Pause();
    if (is_awake) home_.Return();
  } else {
    WhileOthersRun([&] { is_awake = wait.patience.Pause(); });
  }
  const uint64_t waited = wait.patience.yielded();
  const bool at_once = wait.awaited == Awaited::kPassiveTarget && core_ == shm::Core::kOwn;
  // A peer's small sends need nobody's help, so a wait for receives alone gains nothing.
  if (waited >= (at_once ? 1 : tuning::kHurryAfter) && waited >= wait.next_look && !daemon_ &&
      endpoint_.unfinished > endpoint_.posted.size()) {
    const bool is_needed = HasAbsentPeer(endpoint_);
    if (is_needed) site().Hurry();
    wait.next_look = is_needed || !is_awake ? UINT64_MAX : 2 * waited;
  }
  if (is_awake) return false;
  if (StarvesSenders()) Signal(OperationKind::kRelieve);
  return true;
}

WaitRecord& RankDriver::NewRecord() {
  WaitRecord* record = nullptr;
  RunEngine([&] { record = pool_.New<WaitRecord>(); });
  return *record;
}

void RankDriver::Sleep(uint32_t ticket, Wait& wait, WaitRecord& record) {
  if (endpoint_.rank_tasks.Front() == nullptr && !StarvesSenders() &&
      (daemon_ || (endpoint_.runnable.empty() && endpoint_.mailbox.inbox.Empty()))) {
    SleepOnShow(ticket, wait, record);
  }
  pool_.Delete(&record);
}

// The worker has no timer for hangs. It hears of one from the ranks, which then sleep for good.
void RankDriver::SleepOnShow(uint32_t ticket, Wait& wait, WaitRecord& record) {
  const uint64_t now = shm::MonotonicNanoseconds();
  if (wait.first_slept == 0) wait.first_slept = now;
  if (wait.stalls_at == 0) wait.stalls_at = now + tuning::kStallAfter;
  record.since = wait.first_slept;
  record.call = endpoint_.call.load(std::memory_order_relaxed);  // This thread stored it.
  record.stalled = now >= wait.stalls_at;
  record.concurrent = lock_.release != nullptr;
  endpoint_.debug_state.waits.Insert(record);
  if (record.stalled && on_stall_ != nullptr) on_stall_();
  // Relaxed: the worker reads it under the baton.
  endpoint_.sleepers.fetch_add(1, std::memory_order_relaxed);
  WhileOthersRun([&] {
    const uint64_t deadline = record.stalled ? shm::Doorbell::kNever : wait.stalls_at;
    if (endpoint_.mailbox.rank_bell.Sleep(ticket, deadline)) wait.stalls_at = 0;
  });
  endpoint_.sleepers.fetch_sub(1, std::memory_order_relaxed);
  endpoint_.debug_state.waits.Remove(record);
}

void RankDriver::WakeOtherThreads() const {
  // The lock that threads share orders this after their Arm.
  if (lock_.release != nullptr) endpoint_.mailbox.rank_bell.Ring();
}

// A transfer or collective that involves other nodes is handed to the worker at once, which the
// network keeps awake anyway. Other work is only marked, since the rank will probably be back soon.
void RankDriver::LeaveUnfinished() {
  Mailbox& mailbox = endpoint_.mailbox;
  bool hands_over = false;
  bool summons = false;
  // A program that goes straight on to wait does the work more cheaply itself, and a worker that
  // began on this core would keep it from doing so.
  const bool returns_promptly = prompt_returns_ >= tuning::kSeries;
  // Relaxed: these change under the baton.
  if (endpoint_.sleepers.load(std::memory_order_relaxed) != 0) {
    if (!endpoint_.runnable.empty() || endpoint_.rank_tasks.Front() != nullptr) WakeOtherThreads();
  } else {
    if (!mailbox.marked.load(std::memory_order_relaxed)) site().Mark(mailbox);
    expects_long_message_ = expects_long_message_ && endpoint_.posted.size() != 0;
    hands_over = has_network_ && (expects_long_message_ || endpoint_.schedules != 0 ||
                                  endpoint_.under_way.urgent() != 0);
    if (hands_over && returns_promptly) {
      site().HurrySoon(mailbox);
    } else if (hands_over) {
      mailbox.adopted.store(true, std::memory_order_relaxed);
      shm::FullFence();  // Pairs with the one in Inbox::Announce.
      summons = !endpoint_.runnable.empty() || !mailbox.inbox.Empty();
    }
  }
  endpoint_.baton.Release();
  if (summons) site().Summon(mailbox);
  if (!hands_over || core_ == shm::Core::kOwn) return;
  // A worker that has yielded this core would not see it again for a time slice.
  if (!returns_promptly) sched_yield();
  handed_over_at_ = shm::MonotonicNanoseconds();
}

void RankDriver::NoteReturn() {
  const uint64_t away = shm::MonotonicNanoseconds() - std::exchange(handed_over_at_, 0);
  prompt_returns_ = away > tuning::kHurryAfter ? 0 : prompt_returns_ + 1;
}

bool RankDriver::RunOneRankTask() {
  const shm::Record& record = *endpoint_.rank_tasks.Front();
  RankTask& task = *As<RankTaskRecord>(record).task;
  endpoint_.rank_tasks.Pop(record);
  // The program's code may take long, and the worker can get on with the rest meanwhile.
  const unsigned depth = std::exchange(depth_, 0);
  Leave();
  RunRankTask(task);
  if (task.owed) endpoint_.waiter_count.Pay();
  if (task.kind == RankTaskKind::kNotice && on_notice_ != nullptr) {
    RunEngine([&] { on_notice_(NoticeIn(task)); });
    WakeOtherThreads();
  }
  Enter();
  depth_ = depth;
  if (daemon_) {
    SendCommand(CommandKind::kFinishRankTask, &task);
  } else {
    RunEngine([&] { FinishRankTask(actor_, task); });
    WakeOtherThreads();
  }
  return true;
}

void RankDriver::Examine(Operation& operation) {
  if (valgrind::running) valgrind::NotePosted(operation);
  operation.buffer = Nearest(operation.buffer);
  expects_long_message_ |= has_network_ && operation.kind == OperationKind::kReceive &&
                           operation.buffer.bytes > tuning::kNetwork.eager &&
                           !site().node().IsLocal(operation.peer);
}

void RankDriver::PostCommand(Operation& operation) {
  // Packing it here is quicker than the worker's system call, and works where that is refused.
  const bool has_data =
      operation.kind == OperationKind::kSend &&
      actor_.ProtocolFor({operation.buffer.bytes, site().node().EndpointOf(operation.peer)
                                                      ? Distance::kNode
                                                      : Distance::kNetwork}) == Protocol::kEager &&
      !shm::Segment::Current().IsTight();
  RunEngine([&] {
    SendCommand(has_data ? CommandKind::kStartWithData : CommandKind::kStart, &operation,
                has_data ? &operation : nullptr);
  });
}

void RankDriver::SendCommand(CommandKind kind, const void* subject, const Operation* with_data) {
  const uint64_t bytes = with_data != nullptr ? with_data->buffer.bytes : 0;
  auto& command =
      *reinterpret_cast<Command*>(endpoint_.commands.Reserve(pool_, sizeof(Command) + bytes));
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
