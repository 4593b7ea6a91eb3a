#include "ops/endpoint/node.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <numeric>

#include "shm/clock.h"
#include "shm/fence.h"

namespace mpid::ops {

Node& Node::Create(shm::Pool& pool, const NodeOptions& options,
                   std::span<const uint32_t> node_of_rank) {
  Node& node = *pool.New<Node>();
  node.options = options;
  node.size = static_cast<uint32_t>(node_of_rank.size());
  node.node_count = *std::max_element(node_of_rank.begin(), node_of_rank.end()) + 1;
  const uint32_t processes = node.size + node.node_count;
  node.nodes = shm::RefTo(pool.NewArray<uint32_t>(processes));
  std::copy(node_of_rank.begin(), node_of_rank.end(), node.nodes.get());
  std::iota(node.nodes.get() + node.size, node.nodes.get() + processes, 0);
  node.endpoints = shm::RefTo(pool.NewArray<shm::Ref<Endpoint>>(processes));
  node.bells = shm::RefTo(pool.NewArray<ThreadBells>(options.progress_threads + 1));
  if (options.profile.oversubscribed) {
    node.watch_count = static_cast<uint32_t>(get_nprocs_conf());
    node.watches = shm::RefTo(pool.NewArray<shm::CpuWatch>(node.watch_count));
  }
  // Relaxed here and below: no other process has the segment yet.
  node.gateway_mailboxes = shm::RefTo(pool.NewArray<Mailbox>(options.lanes));
  for (uint32_t lane = 0; lane < options.lanes; ++lane) {
    node.gateways()[lane].progress_thread = lane;
    node.gateways()[lane].adopted.store(true, std::memory_order_relaxed);
  }
  node.local_size = static_cast<uint32_t>(std::ranges::count(node_of_rank, options.node));
  for (uint32_t rank = 0, made = 0; rank < node_of_rank.size(); ++rank) {
    if (node_of_rank[rank] != options.node) continue;
    // A thread serves neighbouring ranks, whose cores are neighbours too.
    const uint32_t thread = made++ * options.progress_threads / node.local_size;
    node.endpoints.get()[rank] = shm::RefTo(&node.NewEndpoint(pool, {options.world, rank}, thread));
  }
  auto* server = pool.New<Endpoint>(node.FileServerOf(options.node));
  server->mailbox.progress_thread = options.progress_threads;
  server->mailbox.adopted.store(true, std::memory_order_relaxed);
  node.endpoints.get()[server->self.rank] = shm::RefTo(server);

  World& first = node.worlds.Reserve(pool, options.world);
  first.job = options.world;
  first.size = first.first_server = node.size;
  first.nodes = node.nodes;
  first.endpoints = node.endpoints;
  WorldTable::Publish(first, options.world);
  return node;
}

Endpoint& Node::NewEndpoint(shm::Pool& pool, ProcessId rank, uint32_t turn) const {
  Endpoint& endpoint = *pool.New<Endpoint>(rank);
  endpoint.mailbox.progress_thread = turn % options.progress_threads;
  // Relaxed: nobody else knows the endpoint yet.
  endpoint.mailbox.adopted.store(options.daemon_progress, std::memory_order_relaxed);
  return endpoint;
}

uint32_t Node::LookUpNode(ProcessId process) const {
  const World* known = worlds.Find(process.world);
  if (known != nullptr && process.rank < known->size) {
    return known->first_node + known->nodes.get()[process.rank];
  }
  // It may be a file server of another job, whose first world need not be known.
  uint32_t node = kNowhere;
  worlds.ForEach([&](const World& world) {
    if (world.job == process.world && process.rank - world.first_server < kNodesPerJob) {
      node = world.first_node + process.rank - world.first_server;
    }
  });
  return node;
}

shm::Ref<Endpoint> Node::LookUpEndpoint(ProcessId process) const {
  const World* world = worlds.Find(process.world);
  if (world == nullptr || !world->endpoints || process.rank >= world->size) return {};
  return world->endpoints.get()[process.rank];
}

ProcessId Node::FileServerFor(ProcessId rank) const {
  const World* world = worlds.Find(rank.world);
  if (world == nullptr) return {};
  return {world->job, world->first_server + world->nodes.get()[rank.rank]};
}

void Site::Summon(Mailbox& mailbox) const {
  // Pairs with the exchange by which the worker answers a summons.
  mailbox.summoned.store(true, std::memory_order_release);
  shm::FullFence();  // Pairs with the one in Doorbell::Arm.
  RingThreadOf(mailbox);
}

// A summons that stands serves for this record too. Its author may have stopped before ringing.
void Site::SummonAfterFence(Mailbox& mailbox) const {
  if (!mailbox.summoned.load(std::memory_order_relaxed)) return Summon(mailbox);
  RingThreadOf(mailbox);
}

void Site::RingThreadOf(const Mailbox& mailbox) const {
  ThreadBells& bells = node_.bells.get()[mailbox.progress_thread];
  bells.parked.Ring(wake_fds_[mailbox.progress_thread]);
  bells.dozing.Ring(wake_fds_[mailbox.progress_thread]);
}

void Site::Mark(Mailbox& mailbox) const {
  mailbox.marked.store(true, std::memory_order_relaxed);
  shm::FullFence();  // Pairs with the one in Doorbell::Arm.
  node_.bells.get()[mailbox.progress_thread].parked.Ring(wake_fds_[mailbox.progress_thread]);
}

void Site::HurrySoon(const Mailbox& mailbox) const {
  // Relaxed: as in Hurry. A time that stands is earlier.
  std::atomic<uint64_t>& at = node_.bells.get()[mailbox.progress_thread].hurried_at;
  if (at.load(std::memory_order_relaxed) != 0) return;
  at.store(shm::MonotonicNanoseconds() + tuning::kHurryAfter, std::memory_order_relaxed);
}

void Site::Hurry() const {
  for (size_t thread = 0; thread < wake_fds_.size(); ++thread) {
    ThreadBells& bells = node_.bells.get()[thread];
    // Relaxed: if this is missed, the timer does the same a little later.
    bells.hurried.store(true, std::memory_order_relaxed);
    bells.dozing.Ring(wake_fds_[thread]);
  }
}

}  // namespace mpid::ops
