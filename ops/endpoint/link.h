// What an endpoint keeps for each process that it has exchanged a record with.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "ops/endpoint/mailbox.h"
#include "ops/endpoint/operation.h"
#include "ops/names.h"
#include "ops/profile.h"
#include "shm/list.h"
#include "shm/pool.h"
#include "shm/ref.h"
#include "tuning/tuning.h"

namespace mpid::ops {

struct Endpoint;
struct LockClaim;

struct Volume {
  uint64_t messages = 0;
  uint64_t bytes = 0;
};

// What an eager message is charged beyond its data, for being kept as an unexpected one.
inline constexpr uint64_t kEagerOverhead = 128;

// The eager messages that have been delivered since the last refund. Their number shares a word
// with their cost, so that counting them takes no instruction of its own.
class EagerDebt {
 public:
  void Add(uint64_t bytes, uint64_t messages = 1) {
    word_ += bytes + messages * (kEagerOverhead | uint64_t{1} << 32);
  }
  uint32_t cost() const { return static_cast<uint32_t>(word_); }
  Volume volume() const { return {word_ >> 32, cost() - (word_ >> 32) * kEagerOverhead}; }

 private:
  uint64_t word_ = 0;
};

struct Link {
  // The peer's messages that receives have matched.
  Volume received() const {
    const Volume owed = eager_owed.volume();
    return {settled.messages + owed.messages, settled.bytes + owed.bytes};
  }
  const tuning::Transport& limits() const { return endpoint ? tuning::kNode : tuning::kNetwork; }
  bool HasRoom(uint64_t record_bytes) const {
    return channel && channel->queue.HasRoom(record_bytes);
  }
  bool TakesCell(uint64_t payload) const { return payload > tuning::kLargestBatched && !endpoint; }
  bool IsSending() const { return unanswered_rts != 0 || !pipeline.empty(); }
  void NoteSent(uint64_t record_bytes) {
    unanswered = record_bytes > shm::kCacheLine
                     ? record_bytes
                     : std::min(unanswered + shm::kCacheLine, 2 * tuning::kPrefetchBytes);
  }

  ProcessId peer;
  Distance distance = Distance::kNetwork;
  shm::Ref<Endpoint> endpoint;  // The peer's, if it is on this node.
  shm::Ref<Mailbox> mailbox;    // The peer's, or a gateway's once something has been sent.
  shm::Ref<Channel> channel;    // Made for the first record; or an Outlet, while this link has it.

  // Sending.
  int64_t credit = tuning::kBaseCredit;
  int64_t borrowed = 0;
  uint64_t unanswered = 0;           // Of the last record or run of short ones, until an answer.
  uint64_t unanswered_rts = 0;       // Sends whose RTS has had no answer.
  bool peer_chose_pipeline = false;  // For the last rendezvous that it has answered.
  uint64_t in_pipeline = 0;          // Bytes of Data not yet credited back.
  shm::List<Operation> pipeline;     // Sends that have their CTS, the first being under way.
  uint64_t accessed = 0;             // The same for one-sided accesses and their answers.
  shm::List<Operation> accesses;

  // Receiving.
  EagerDebt eager_owed;
  uint64_t pipeline_owed = 0;
  int64_t given = 0;            // Credit beyond the peer's own, which is kept back from refunds.
  uint64_t latest_starved = 0;  // The send of the last such RTS.
  bool unreachable = false;     // The kernel keeps this rank from the peer's memory.
  Volume settled;               // What has been received, but for `eager_owed`.
  shm::List<LockClaim> locks;   // Of this rank's windows, that the peer holds or waits for.

  bool lost = false;
  bool is_swollen = false;     // It is in Endpoint::swollen, by `next`.
  bool awaits_cell = false;    // It is in Endpoint::awaiting_cells, by `next`.
  bool is_being_read = false;  // It is some Channel::back.
  uint32_t holds = 0;          // Messages, operations and rank tasks that point here.
  shm::Ref<Link> next;
  shm::Ref<Link> older;
};

// All that has to be kept of an idle link to another node. One that was never used is all zeros.
struct DormantLink {
  static bool CanStandFor(const Link& link) {
    return !link.endpoint && !link.channel && link.holds == 0 && !link.is_being_read &&
           link.locks.empty() && link.borrowed == 0 && link.given == 0 && !link.awaits_cell &&
           !link.lost;
  }
  static DormantLink Of(const Link& link) {
    return {link.settled, link.eager_owed, static_cast<int32_t>(link.credit - tuning::kBaseCredit),
            static_cast<uint32_t>(link.in_pipeline), static_cast<uint32_t>(link.pipeline_owed)};
  }
  void Wake(Link& link) const {
    link.settled = settled;
    link.eager_owed = eager_owed;
    link.credit += extra_credit;
    link.in_pipeline = in_pipeline;
    link.pipeline_owed = pipeline_owed;
  }

  Volume settled;
  EagerDebt eager_owed;
  int32_t extra_credit = 0;
  uint32_t in_pipeline = 0;
  uint32_t pipeline_owed = 0;
};

class LinkTable {
 public:
  // Under the baton.
  Link* Find(ProcessId peer) {
    // Hashing takes three loads in a row, which cannot begin until the baton has been taken.
    if (latest_.peer == peer && latest_.link) [[likely]] {
      return latest_.link.get();
    }
    return Search(peer);
  }
  void Insert(shm::Pool& pool, Link& link);
  // The link to a peer that has none: a new one, or one that has been idle. The accounts of a peer
  // in `world`, which has `world_size` ranks, outlast its link.
  Link& Make(shm::Pool& pool, ProcessId peer, uint32_t world, uint32_t world_size);
  // For the thread of the worker that reads links without the baton, and with the baton. The link
  // is not freed.
  void Erase(ProcessId peer);
  uint64_t size() const { return count_; }
  // Finding the links needs no baton, since only Erase takes one away.
  template <typename Visit>
  void ForEach(Visit visit) const {
    // Pairs with the store in Insert.
    for (shm::Ref<Link> link(newest_.load(std::memory_order_acquire)); link; link = link->older) {
      visit(*link);
    }
  }
  // By rank, for that world; null until a link has been used again. It needs no baton either.
  const DormantLink* dormant() const {
    // Pairs with the store in Make.
    const shm::Ref<DormantLink> all(dormant_.load(std::memory_order_acquire));
    return all ? all.get() : nullptr;
  }

 private:
  struct Slot {
    ProcessId peer;
    shm::Ref<Link> link;
  };

  Link* Search(ProcessId peer);
  // The peer's slot, or the free one where it belongs.
  Slot& SlotFor(ProcessId peer) const;
  void FreeSlotOf(ProcessId peer);
  Link* FindIdle(uint32_t world);

  Slot latest_;  // The last that was found.
  shm::Ref<Slot> slots_;
  uint64_t capacity_ = 0;
  uint64_t count_ = 0;
  std::atomic<uint64_t> newest_{0};
  shm::Ref<Link> next_looked_at_;
  std::atomic<uint64_t> dormant_{0};
};

}  // namespace mpid::ops
