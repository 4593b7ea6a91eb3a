#include "ops/endpoint/world.h"

namespace mpid::ops {

World& WorldTable::Reserve(shm::Pool& pool, uint32_t id) {
  for (shm::Ref<World> world = First(id); world; world = world->next) {
    if (world->id.load(std::memory_order_relaxed) == 0) return *world;  // Only we write it.
  }
  World& world = *pool.New<World>();
  world.next = First(id);
  // Pairs with the load in First.
  lists_[id % kLists].store(shm::RefTo(&world).offset(), std::memory_order_release);
  return world;
}

}  // namespace mpid::ops
