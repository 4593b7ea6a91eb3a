#include "daemon/data_plane/world_store.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <stdexcept>

#include "daemon/data_plane/leases.h"
#include "daemon/data_plane/progress_thread.h"
#include "daemon/io/file_service.h"
#include "daemon/net/gateway.h"
#include "ops/endpoint/forget.h"
#include "proto/v1/dynamic.pb.h"

namespace mpid::daemon {
namespace {

template <typename Function>
absl::Status Attempt(Function function) {
  try {
    function();
    return absl::OkStatus();
  } catch (const std::exception& failure) {
    return absl::UnavailableError(failure.what());
  }
}

}  // namespace

ops::World& WorldStore::Reserve(uint32_t id, std::span<const uint32_t> node_of_rank,
                                shm::Pool& pool) {
  ops::World& world = node_.worlds.Reserve(entries_, id);
  world.ledger.ReleaseAll();  // Of an attempt that ran out of memory.
  pool.RecordIn(world.ledger);
  world.size = static_cast<uint32_t>(node_of_rank.size());
  world.nodes = shm::RefTo(pool.NewArray<uint32_t>(world.size));
  std::copy(node_of_rank.begin(), node_of_rank.end(), world.nodes.get());
  return world;
}

absl::Status WorldStore::Add(uint32_t id, uint32_t number, std::span<const uint32_t> node_of_rank,
                             bool shares_cores) {
  if (JobOf(id) != 0) return absl::AlreadyExistsError("another world has drawn the same id");
  return Attempt([&] {
    shm::Pool pool;
    ops::World& world = Reserve(id, node_of_rank, pool);
    world.job = node_.options.world;
    world.number = number;
    world.first_server = node_.size;
    world.first_node = 0;
    world.endpoints = shm::RefTo(pool.NewArray<shm::Ref<ops::Endpoint>>(world.size));
    std::vector<ops::Endpoint*> made;
    for (uint32_t rank = 0; rank < world.size; ++rank) {
      if (node_of_rank[rank] != node_.options.node) continue;
      made.push_back(&node_.NewEndpoint(pool, {id, rank}, ++endpoints_made_));
      made.back()->pool.RecordIn(world.ledger);
      world.endpoints.get()[rank] = shm::RefTo(made.back());
    }
    world.shares_cores = shares_cores;
    ops::WorldTable::Publish(world, id);
    const auto paused = Pause();
    for (ops::Endpoint* endpoint : made) {
      parts_.endpoints[endpoint->self] = endpoint;
      parts_.threads[endpoint->mailbox.progress_thread]->driver().Add(*endpoint);
    }
  });
}

uint32_t WorldStore::JobOf(uint32_t world) const {
  const ops::World* known = node_.worlds.Find(world);
  return known != nullptr ? known->job : 0;
}

void WorldStore::DescribeWorld(uint32_t id, v1::Cards& cards) const {
  const ops::World* world = node_.worlds.Find(id);
  if (world == nullptr) return;
  v1::WorldCard& card = *cards.add_worlds();
  card.set_id(id);
  card.set_job(world->job);
  card.set_first_server(world->first_server);
  card.mutable_node_of_rank()->Add(world->nodes.get(), world->nodes.get() + world->size);
}

absl::Status WorldStore::DescribeWorker(bool for_other_machine, v1::Cards& cards) const {
  return Attempt([&] {
    parts_.open_to_other_jobs();
    const auto paused = Pause();
    parts_.gateways.front()->foreign()->FillCard(for_other_machine, *cards.add_workers());
    parts_.gateways.front()->Summon();  // There may be a new descriptor to sleep on.
  });
}

uint32_t WorldStore::FirstNodeOf(uint32_t job) {
  if (const auto known = first_node_of_job_.find(job); known != first_node_of_job_.end()) {
    return known->second;
  }
  std::set<uint32_t> taken;
  for (const auto& [other, first] : first_node_of_job_) taken.insert(first);
  uint32_t first = ops::kNodesPerJob;
  while (taken.contains(first)) first += ops::kNodesPerJob;
  if (first > UINT32_MAX - ops::kNodesPerJob) {
    throw std::runtime_error("this job is connected to " + std::to_string(taken.size()) +
                             " others that still run, which is the most");
  }
  return first_node_of_job_[job] = first;
}

absl::Status WorldStore::Learn(const v1::Cards& cards) {
  return Attempt([&] {
    for (const v1::WorldCard& card : cards.worlds()) {
      if (const uint32_t job = JobOf(card.id()); job != 0 && job != card.job()) {
        throw std::runtime_error("worlds of two jobs have drawn the same id; start one again");
      }
      if (card.job() == node_.options.world || JobOf(card.id()) != 0) continue;
      shm::Pool pool;
      const auto& nodes = card.node_of_rank();
      ops::World& world =
          Reserve(card.id(), {nodes.data(), static_cast<size_t>(nodes.size())}, pool);
      world.job = card.job();
      world.number = 0;
      world.first_server = card.first_server();
      world.first_node = FirstNodeOf(card.job());
      world.endpoints = {};
      ops::WorldTable::Publish(world, card.id());
    }
    for (const v1::WorkerCard& card : cards.workers()) {
      if (card.job() == node_.options.world) continue;
      parts_.open_to_other_jobs();
      const auto paused = Pause();
      parts_.gateways.front()->foreign()->Learn(card, FirstNodeOf(card.job()) + card.node());
      parts_.gateways.front()->Summon();  // As in DescribeWorker.
    }
  });
}

std::vector<std::unique_lock<std::mutex>> WorldStore::Pause() const {
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(parts_.threads.size() + 1);
  for (const auto& thread : parts_.threads) locks.push_back(thread->Pause());
  return locks;
}

void WorldStore::Rid(ops::Endpoint& endpoint, std::span<const uint32_t> worlds) const {
  ops::ForgetWorlds(endpoint, worlds);
  // That may have freed the cells that it was waiting for.
  if (!endpoint.awaiting_cells.empty() && !parts_.gateways.empty()) {
    parts_.gateways.front()->inbound().SendRoom(endpoint.self);
  }
}

// Rids each endpoint of the worlds, if it can have its baton.
bool WorldStore::Sweep(std::span<const uint32_t> worlds, std::set<ops::ProcessId>& swept) const {
  bool complete = true;
  for (const auto& [rank, endpoint] : parts_.endpoints) {
    if (swept.contains(rank)) continue;
    // Relaxed: this thread sets them. Nobody advances the endpoint of a rank that died at work.
    if (endpoint->lost.load(std::memory_order_relaxed)) continue;
    if (!endpoint->baton.TryAsWorker()) {
      if (endpoint->pid.load(std::memory_order_relaxed) != 0) complete = false;
      continue;
    }
    Rid(*endpoint, worlds);
    endpoint->baton.Release();
    swept.insert(rank);
  }
  return complete;
}

bool WorldStore::Forget(uint32_t world_or_job) {
  std::vector<uint32_t> worlds{world_or_job};
  node_.worlds.ForEach([&](const ops::World& world) {
    const uint32_t id = world.id.load(std::memory_order_relaxed);  // This thread wrote it.
    if (world.job == world_or_job && id != world_or_job) worlds.push_back(id);
  });
  auto paused = Pause();
  if (parts_.files) paused.push_back(parts_.files->Pause());
  bool is_in_use = false;
  for (const auto& gateway : parts_.gateways) is_in_use |= !gateway->Shun(worlds);
  if (is_in_use) return false;
  // From here on, no new link can lead into their memory.
  if (ops::World* world = node_.worlds.Find(world_or_job)) world->endpoints = {};
  // Nor may anybody read their inboxes: even half a sweep frees channels that are listed there.
  std::erase_if(parts_.endpoints, [&](const auto& entry) {
    const auto& [rank, endpoint] = entry;
    if (!ops::IsAmong(rank, worlds)) return false;
    parts_.threads[endpoint->mailbox.progress_thread]->driver().Remove(*endpoint);
    return true;
  });
  if (!Sweep(worlds, swept_[world_or_job])) return false;
  swept_.erase(world_or_job);

  Rid(*node_.EndpointOf(node_.FileServerOf(node_.options.node)), worlds);
  for (ops::Mailbox& gateway : node_.gateways()) ops::DropChannelsFrom(worlds, gateway.inbox);
  for (const auto& gateway : parts_.gateways) gateway->Forget(worlds);
  if (first_node_of_job_.erase(world_or_job) != 0 && !parts_.gateways.empty() &&
      parts_.gateways.front()->foreign() != nullptr) {
    parts_.gateways.front()->foreign()->Forget(world_or_job);
  }
  for (const uint32_t id : worlds) {
    ops::World* world = node_.worlds.Find(id);
    if (world == nullptr) continue;
    ops::WorldTable::Withdraw(*world);
    world->ledger.ReleaseAll();
    parts_.leases.EndAllOf(id);
  }
  return true;
}

}  // namespace mpid::daemon
