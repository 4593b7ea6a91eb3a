// Whoever holds an endpoint's baton, the rank or the worker, with the means that all protocols
// share: links, records, the rank's memory, rank tasks and completion.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "ops/endpoint/counters.h"
#include "ops/endpoint/endpoint.h"
#include "ops/endpoint/link.h"
#include "ops/endpoint/node.h"
#include "ops/endpoint/operation.h"
#include "ops/endpoint/rank_task.h"
#include "ops/endpoint/records.h"
#include "ops/p2p/rank_memory.h"

namespace mpid::ops {

class Actor {
 public:
  static Actor Rank(const Site& site, Endpoint& endpoint);
  static Actor Worker(const Site& site, Endpoint& endpoint);

  const Site& site() const { return site_; }
  Endpoint& endpoint() const { return endpoint_; }
  shm::Pool& pool() const { return endpoint_.pool; }
  bool is_rank() const { return is_rank_; }
  // Whether peers' process ids mean the same here as in the worker.
  bool knows_pids() const { return knows_pids_; }
  const Profile& profile() const { return site_.node().options.profile; }
  [[gnu::always_inline]] Protocol ProtocolFor(const SendFacts& send,
                                              const ReceiveFacts* receive = nullptr) const {
    return ChooseProtocol(profile(), site_.node().options.protocol, send, receive);
  }
  void Count(Work work, uint64_t times = 1) { counters_.Count(work, times); }

  Link& LinkTo(ProcessId peer) {
    Link* link = endpoint_.links.Find(peer);
    return link != nullptr ? *link : NewLink(peer);
  }

  // The earliest message that waits for a receive and fits `pattern`, or null.
  Message* FindUnexpected(const MatchKey& pattern) const {
    return endpoint_.unexpected.Find(pool(), pattern);
  }

  // Room for a record and `payload` bytes after it, to fill in and Send, or to abandon.
  template <typename T>
  T& Compose(Link& link, uint64_t payload = 0) {
    // A file server has no use for its baton, and is always adopted.
    Assert(endpoint_.baton.held() || endpoint_.mailbox.adopted.load(std::memory_order_relaxed),
           "the baton to be held by whoever sends");
    if (link.TakesCell(payload)) [[unlikely]] {
      return *reinterpret_cast<T*>(OpenCell(sizeof(T) + payload));
    }
    if (!link.HasRoom(sizeof(T) + payload)) [[unlikely]] {
      MakeRoom(link, sizeof(T) + payload);
    }
    return *reinterpret_cast<T*>(link.channel->queue.ReserveInRoom(sizeof(T) + payload));
  }
  template <typename T>
  void Send(Link& link, T& /*composed*/, uint64_t payload = 0) {
    if (link.TakesCell(payload)) [[unlikely]] {
      return SendCell(link, T::kKind, sizeof(T) + payload);
    }
    Channel& channel = *link.channel;
    channel.queue.Publish(static_cast<uint8_t>(T::kKind), sizeof(T) + payload);
    site_.Announce(*link.mailbox, channel);
    channel.queue.PrepareNext(sizeof(T) + payload);
    link.NoteSent(sizeof(T) + payload);
  }
  // Whether a record with so much payload can be composed without spilling. If not, the link joins
  // Endpoint::awaiting_cells, and a RoomRecord will come.
  bool HasCellOrAwaits(Link& link, uint64_t payload);
  // How much data one record may carry on a link.
  uint64_t LargestFragment(const Link& link) const;
  // The link joins that list all the same, and goes on after a look at the inbox.
  void AwaitTurn(Link& link);
  // Takes back what the gateway has finished with.
  void TidyOutlets();
  // The peer's processor read ahead of the last record, and so took back some of the lines that
  // were prepared for the next. A message from it shows that it has finished.
  static void PrepareReply(Link& link) {
    const uint64_t bytes = std::exchange(link.unanswered, 0);
    if (bytes > shm::kCacheLine) link.channel->queue.PrepareNext(bytes);
  }

  // Takes back what the link's reader has left. True if its queue has no more to give.
  bool ShrinkQueue(Link& link, bool may_end_chunk);

  // As RankMemory's. After one refusal the worker stops asking.
  const RankMemory& memory() const { return memory_; }
  [[nodiscard]] bool Read(const Buffer& buffer, uint64_t offset, std::span<std::byte> out) {
    return memory_.Read(buffer, offset, out) || Refused();
  }
  [[nodiscard]] bool Write(const Buffer& buffer, uint64_t offset, std::span<const std::byte> in) {
    return memory_.Write(buffer, offset, in) || Refused();
  }

  // Writes part of an operation's result, or has the rank do it. False if that is now a rank task.
  bool Store(Operation& operation, const Buffer& buffer, uint64_t offset,
             std::span<const std::byte> in);

  // Hands the rank a rank task. Its staged bytes start as a copy of `data`, if that is given.
  void AssignRankTask(const RankTask& what, const std::byte* data = nullptr);

  // Every operation begins and ends once. After Complete it is the rank's again.
  void Begin() { ++endpoint_.unfinished; }
  void Complete(Operation& operation) {
    Assert(endpoint_.unfinished != 0 && !operation.IsDone(), "an operation to end once");
    --endpoint_.unfinished;
    if (operation.parent) {
      CompleteStep(operation);
    } else {
      operation.done.store(true, std::memory_order_release);  // Pairs with Operation::IsDone.
      has_news_ = true;
    }
  }
  // Completes one that is UnderWay.
  void Retire(Operation& operation);
  // Completes one that is in no list, with Fault::kLost or Fault::kRevoked.
  void Strike(Operation& operation, Fault fault);
  // Has the engine come back to an operation without a further record.
  void MakeRunnable(Operation& operation);

  // Whether an operation has completed or a rank task was assigned, which a sleeping rank must
  // hear.
  bool has_news() const { return has_news_; }
  void NoteNews() { has_news_ = true; }
  // Has the rank relieve starved senders when it next has nothing to do.
  void AskForRelief() {
    // Relaxed: the baton orders it, or the fence before the rank's bell is rung.
    endpoint_.starves_senders.store(true, std::memory_order_relaxed);
    has_news_ = true;
  }

 private:
  Actor(const Site& site, Endpoint& endpoint, RankMemory memory, bool is_rank, bool knows_pids)
      : site_(site),
        endpoint_(endpoint),
        counters_(is_rank ? endpoint.by_rank : endpoint.by_worker),
        memory_(memory),
        is_rank_(is_rank),
        knows_pids_(knows_pids) {}

  [[gnu::cold]] Link& NewLink(ProcessId peer);
  [[gnu::cold]] void MakeRoom(Link& link, uint64_t record_bytes);
  void ShrinkQueues(const Link& spared);
  void TakeOutlet(Link& link);
  uint64_t CellBytes() const;
  // Makes Endpoint::open_cell one of the arena's with room for `bytes`, or null.
  void PrepareCell(uint64_t bytes, bool asks);
  std::byte* OpenCell(uint64_t bytes);
  void SendCell(Link& link, RecordKind kind, uint64_t bytes);
  void CompleteStep(Operation& step);
  [[gnu::cold]] bool Refused();

  const Site& site_;
  Endpoint& endpoint_;
  WorkCounters& counters_;
  RankMemory memory_;
  bool is_rank_;
  bool knows_pids_;
  bool has_news_ = false;
};

}  // namespace mpid::ops
