// Where records for an endpoint, or for the network, are left, and who must be told of them.
#pragma once

#include <atomic>
#include <cstdint>

#include "ops/names.h"
#include "shm/doorbell.h"
#include "shm/fence.h"
#include "shm/inbox.h"
#include "shm/ref.h"

namespace mpid::ops {

struct Link;

struct Mailbox;

// The records from one process to another, as far as they travel in this segment. One to or from a
// gateway serves all processes of a world at its far end, and a PeerRecord says which is next.
struct Channel : shm::Lane {
  Channel(ProcessId sender, ProcessId receiver) : from(sender), to(receiver) {}

  // These are the reader's.
  ProcessId from;
  ProcessId to;
  shm::Ref<Link> back;  // Its link to `from`, once it has looked that up.
  uint64_t peers_read = 0;
  bool is_inlet = false;  // A gateway writes it, with what has come from the network.
  // PeerRecords from a gateway. Relaxed: whoever needs it exact has heard from the gateway since.
  std::atomic<uint64_t> peers_written{0};
};

// A rank's channel to its gateway. It belongs to one of the rank's links at a time.
struct Outlet : Channel {
  Outlet(ProcessId sender, ProcessId receiver, shm::Ref<Mailbox> reader)
      : Channel(sender, receiver), world(receiver.world), gateway(reader) {}

  alignas(shm::kCacheLine) uint32_t world;
  shm::Ref<Mailbox> gateway;
  shm::Ref<Link> user;
  shm::Ref<Outlet> next;
};

struct Mailbox {
  // For the worker, before it serves the mailbox. False if there was none.
  bool AnswerSummons() {
    // The exchange pairs with the store in Site::Summon.
    if (!summoned.load(std::memory_order_relaxed) ||
        !summoned.exchange(false, std::memory_order_acquire)) {
      return false;
    }
    shm::FullFence();  // Pairs with the one in Inbox::Announce, whose caller saw the summons stand.
    return true;
  }

  shm::Inbox inbox;

  // Every writer reads this line, so it holds only what rarely changes.
  alignas(shm::kCacheLine) shm::Doorbell rank_bell;
  // The worker serves this mailbox, and must be summoned for each record.
  std::atomic<bool> adopted{false};
  uint32_t progress_thread = 0;

  // The worker scans this line.
  alignas(shm::kCacheLine) std::atomic<bool> summoned{false};
  // The rank left MPI with work unfinished: the worker adopts the endpoint if the rank stays away.
  // Cleared only under the baton.
  std::atomic<bool> marked{false};
};

}  // namespace mpid::ops
