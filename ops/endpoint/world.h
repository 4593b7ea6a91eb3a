// The processes of one MPI_COMM_WORLD as a node knows them, and the table of such worlds: the
// job's first, those spawned since, and those of jobs that it has connected to.
//
// Only the worker's supervisor changes the table. It keeps a world for as long as a rank on the
// node has a group with one of its processes, so readers need no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

struct Endpoint;

struct World {
  std::atomic<uint32_t> id{0};  // 0 while this entry is free.
  uint32_t job = 0;             // The id of its job's first world.
  uint32_t number = 0;          // As people know it: 0 for a job's first, then 1, 2, ...
  uint32_t size = 0;
  uint32_t first_server = 0;  // The size of its job's first world.
  // What Node::NodeOf calls the first node of its job: 0 for this job, and for others a multiple of
  // kNodesPerJob that means nothing outside this segment.
  uint32_t first_node = 0;
  bool shares_cores = false;               // It was spawned where there were none to spare.
  shm::Ref<uint32_t> nodes;                // By rank, in its own job's numbers.
  shm::Ref<shm::Ref<Endpoint>> endpoints;  // By rank. Null for a world of another job.
  shm::Ledger ledger;                      // The memory that goes when the world does.
  shm::Ref<World> next;
};

inline constexpr uint32_t kNodesPerJob = uint32_t{1} << 20;

class WorldTable {
 public:
  // Null if it is not known, or no longer.
  World* Find(uint32_t id) const {
    for (shm::Ref<World> world = First(id); world && id != 0; world = world->next) {
      // Pairs with the store in Publish.
      if (world->id.load(std::memory_order_acquire) == id) return world.get();
    }
    return nullptr;
  }

  // In no order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (uint32_t list = 0; list < kLists; ++list) {
      for (shm::Ref<World> world = First(list); world; world = world->next) {
        if (world->id.load(std::memory_order_acquire) != 0) visit(*world);  // As in Find.
      }
    }
  }

  // An entry for `id`, to fill in and Publish. Entries are used again, and never freed.
  World& Reserve(shm::Pool& pool, uint32_t id);
  static void Publish(World& world, uint32_t id) { world.id.store(id, std::memory_order_release); }
  // Relaxed: nobody is looking for it.
  static void Withdraw(World& world) { world.id.store(0, std::memory_order_relaxed); }

 private:
  static constexpr uint32_t kLists = 16;

  shm::Ref<World> First(uint32_t id) const {
    // Pairs with the store in Reserve.
    return shm::Ref<World>(lists_[id % kLists].load(std::memory_order_acquire));
  }

  std::array<std::atomic<uint64_t>, kLists> lists_{};
};

}  // namespace mpid::ops
