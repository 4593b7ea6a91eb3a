// All that the engine keeps for one rank. It lives in the segment, so that the rank and the worker
// can take turns at advancing it.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "ops/endpoint/cell_pool.h"
#include "ops/endpoint/counters.h"
#include "ops/endpoint/debug_state.h"
#include "ops/endpoint/link.h"
#include "ops/endpoint/mailbox.h"
#include "ops/endpoint/match_queues.h"
#include "ops/endpoint/operation.h"
#include "ops/endpoint/protocol_timer.h"
#include "ops/endpoint/signet.h"
#include "ops/endpoint/troubles.h"
#include "ops/endpoint/under_way.h"
#include "ops/endpoint/waiter_count.h"
#include "ops/names.h"
#include "ops/protocol.h"
#include "shm/baton.h"
#include "shm/list.h"
#include "shm/pool.h"
#include "shm/queue.h"

namespace mpid::ops {

struct Endpoint {
  explicit Endpoint(ProcessId process) : self(process) {}

  // Whether it needs serving while the rank is away. Under the baton.
  bool HasWork() const { return (unfinished | windows) != 0; }

  // Takes out of the accounts what a link's peer will never refund.
  void WriteOff(Link& link) {
    credit_lent -= std::exchange(link.borrowed, 0);
    if (link.endpoint) in_pipelines -= std::exchange(link.in_pipeline, 0);
  }
  // Messages. Eager ones are not counted as they come, which would cost them time.
  uint64_t ReceivedBy(Protocol protocol) const {
    if (protocol != Protocol::kEager) return received_by[static_cast<size_t>(protocol)].value();
    uint64_t rest = by_rank.value(Work::kMatches) + by_worker.value(Work::kMatches);
    for (const Tally& other : received_by) rest -= std::min(rest, other.value());
    return rest;
  }

  Mailbox mailbox;

  alignas(shm::kCacheLine) ProcessId self;
  Domain domain;
  std::atomic<pid_t> pid{0};  // As the worker sees it; 0 unless the rank is attached.
  // The rank has failed, perhaps half way through a change, so nobody advances this any more.
  std::atomic<bool> lost{false};

  shm::Queue commands;    // From the rank to the worker, in daemon mode.
  shm::Queue rank_tasks;  // From the baton's holder to the rank.

  alignas(shm::kCacheLine) std::atomic<uint16_t> call{0};  // What the rank is in, for mpictl.
  WaiterCount waiter_count;
  DebugState debug_state;
  Signet window_signet;

  alignas(shm::kCacheLine) shm::Baton baton;
  // Threads of the rank that sleep in a wait. They look after the endpoint themselves.
  std::atomic<uint32_t> sleepers{0};
  // There may be senders to relieve, as in ops/p2p/relief.h. It changes under the baton.
  std::atomic<bool> starves_senders{false};

  // The rest is guarded by the baton.
  alignas(shm::kCacheLine) uint64_t unfinished = 0;  // Operations.
  uint64_t windows = 0;  // That other ranks may access at any time. Not counted in daemon mode.
  shm::List<Operation> runnable;  // Can go on without a further record.
  Troubles troubles;
  PostedReceives posted;
  UnexpectedMessages unexpected;
  shm::List<Operation> probes;
  LinkTable links;
  shm::List<Link> swollen;      // Whose queues may hold more than their share of kQueueBytesOfRank.
  uint64_t links_with_rts = 0;  // That have Link::unanswered_rts.
  UnderWay under_way;
  uint64_t schedules = 0;  // That are running.
  shm::List<Outlet> outlets;
  shm::List<Link> awaiting_cells;
  shm::Ref<Operation> turns;  // Runnable while those links may have cells.
  shm::Ref<Cell> open_cell;   // Taken for the next long record to another node.
  uint64_t in_pipelines = 0;  // Link::in_pipeline, of all links on the node.
  int64_t credit_lent = 0;
  int64_t credit_given = 0;
  bool gives_no_more = false;  // A sender is starved, but `credit_given` is at its limit.
  bool unreachable = false;    // The kernel keeps the worker from the rank's memory.
  bool closed = false;         // The rank will post no more receives: see ops/p2p/closing.h.
  uint64_t accesses_left_to_rank = 0;
  WorkCounters by_rank;
  WorkCounters by_worker;
  Tally rank_tasks_done;
  std::array<Tally, kProtocolNames.size()> received_by;  // Messages, by Protocol.
  shm::Pool pool;
  CellPool cells;
  // By Distance; for receives that take the bytes as they come, and for the others.
  std::array<std::array<ProtocolTimer, 2>, kDistancesInNode> timers;
};

}  // namespace mpid::ops
