// The root of the segment: a job as one node knows it, and the ways to call on its worker.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/endpoint/endpoint.h"
#include "ops/endpoint/mailbox.h"
#include "ops/endpoint/world.h"
#include "ops/names.h"
#include "ops/profile.h"
#include "ops/protocol.h"
#include "shm/doorbell.h"
#include "shm/pool.h"
#include "shm/ref.h"
#include "shm/wait/cpu_watch.h"

namespace mpid::ops {

// A sleeping progress thread arms one of its two bells.
struct alignas(shm::kCacheLine) ThreadBells {
  shm::Doorbell parked;  // It has no timer, so a new mark must wake it.
  shm::Doorbell dozing;  // It will look at the marks by itself.
  // A rank waits for something that a marked endpoint may be holding up.
  std::atomic<bool> hurried{false};
  std::atomic<uint64_t> hurried_at{0};  // If not 0, it is to take itself for hurried at that time.
};

struct NodeOptions {
  uint32_t world = 1;
  uint32_t node = 0;
  uint32_t progress_threads = 1;
  uint32_t lanes = 1;  // The first so many of those threads each run a gateway.
  bool daemon_progress = false;
  Profile profile;
  std::optional<Protocol> protocol;  // Taken wherever it is possible.
  bool survives = false;             // The job goes on when it loses a process.
};

struct Node {
  // With an endpoint for each rank that `node_of_rank` puts on this node, and for its file server.
  static Node& Create(shm::Pool& pool, const NodeOptions& options,
                      std::span<const uint32_t> node_of_rank);

  static constexpr uint32_t kNowhere = UINT32_MAX;

  // Below node_count for a process of this job, and kNowhere for one whose world is not known.
  uint32_t NodeOf(ProcessId process) const {
    return process.world == options.world ? nodes.get()[process.rank] : LookUpNode(process);
  }
  // Null for a process on another node, or of another job.
  shm::Ref<Endpoint> EndpointOf(ProcessId process) const {
    return process.world == options.world ? endpoints.get()[process.rank] : LookUpEndpoint(process);
  }
  // These two are for a name that may be anything. The others take only one that is possible.
  bool IsPossible(ProcessId process) const {
    return process.world != options.world || process.rank < size + node_count;
  }
  bool IsLocal(ProcessId process) const { return IsPossible(process) && EndpointOf(process); }
  bool IsOfThisJob(ProcessId process) const { return NodeOf(process) < node_count; }

  // The file servers are named after the first world's ranks. Their threads come after the progress
  // threads.
  ProcessId FileServerOf(uint32_t node) const { return {options.world, size + node}; }
  // The one that serves a rank of any job.
  ProcessId FileServerFor(ProcessId rank) const;

  // Visits the endpoints of this node's ranks, of every world, also of ranks that have ended.
  template <typename Visit>
  void ForEachEndpoint(Visit visit) const {
    worlds.ForEach([&visit](const World& world) {
      for (uint32_t rank = 0; world.endpoints && rank < world.size; ++rank) {
        if (const shm::Ref<Endpoint> endpoint = world.endpoints.get()[rank]) visit(*endpoint);
      }
    });
  }
  std::span<Mailbox> gateways() const { return {gateway_mailboxes.get(), options.lanes}; }
  // The lane that carries all of an endpoint's records to the other nodes of this job.
  uint32_t LaneOf(const Endpoint& endpoint) const {
    return endpoint.mailbox.progress_thread % options.lanes;
  }

  // Makes the endpoint of a rank, which progress thread `turn` serves if there are so many.
  Endpoint& NewEndpoint(shm::Pool& pool, ProcessId rank, uint32_t turn) const;

  NodeOptions options;
  uint32_t size = 0;        // Of the first world, which `nodes` and `endpoints` are for.
  uint32_t local_size = 0;  // Those of them that are on this node.
  uint32_t node_count = 0;
  shm::Ref<uint32_t> nodes;
  shm::Ref<shm::Ref<Endpoint>> endpoints;
  shm::Ref<ThreadBells> bells;
  shm::Ref<shm::CpuWatch> watches;  // By CPU, if it is oversubscribed.
  uint32_t watch_count = 0;
  shm::Ref<CpuPlace> cpu_places;  // By CPU.
  uint32_t cpu_count = 0;
  std::atomic<uint64_t> function_names{0};  // A link to what Endpoint::call indexes.
  // Ranks that are exchanging workers' keys. Meanwhile all that leaves the node is encrypted.
  std::atomic<uint32_t> private_talks{0};
  uint64_t trace_hub = 0;  // A link, if the job is traced or profiled.
  WorldTable worlds;
  shm::Ref<Mailbox> gateway_mailboxes;  // By lane. The first also takes records for other jobs.

 private:
  uint32_t LookUpNode(ProcessId process) const;
  shm::Ref<Endpoint> LookUpEndpoint(ProcessId process) const;
};

// A process's handle on its node.
class Site {
 public:
  // `wake_fds`: an eventfd for each progress thread, and one for the file server. They stay the
  // caller's.
  Site(Node& node, std::vector<int> wake_fds) : node_(node), wake_fds_(std::move(wake_fds)) {}

  Node& node() const { return node_; }

  // Makes a published record known to whoever reads `mailbox`.
  void Announce(Mailbox& mailbox, Channel& channel) const {
    mailbox.inbox.Announce(channel);
    // Relaxed: the fence in Announce pairs with those that follow adoption and precede sleep.
    if (mailbox.adopted.load(std::memory_order_relaxed)) [[unlikely]] {
      SummonAfterFence(mailbox);
    } else {
      mailbox.rank_bell.Ring();
    }
  }

  // The worker is to serve the mailbox at once.
  void Summon(Mailbox& mailbox) const;
  // The worker is to serve the mailbox if its rank stays away.
  void Mark(Mailbox& mailbox) const;
  // The worker is to serve all marked mailboxes without waiting for its timer.
  void Hurry() const;
  // The same in a little while, for the thread of a marked mailbox. It does not wake that thread.
  void HurrySoon(const Mailbox& mailbox) const;

 private:
  void SummonAfterFence(Mailbox& mailbox) const;
  void RingThreadOf(const Mailbox& mailbox) const;

  Node& node_;
  std::vector<int> wake_fds_;
};

}  // namespace mpid::ops
