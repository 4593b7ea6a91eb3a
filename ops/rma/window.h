// What a target keeps for its part of a window. Once it is made, only the holder of the rank's
// baton touches it.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "ops/buffer.h"
#include "ops/datatype/layout.h"
#include "ops/endpoint/link.h"
#include "shm/list.h"
#include "shm/pool.h"
#include "shm/ref.h"

namespace mpid::ops {

// Ranges of addresses that do not overlap, in order.
class Regions {
 public:
  struct Region {
    uint64_t start;
    uint64_t end;
  };

  // Each is false, and changes nothing, if it cannot be done.
  bool Add(shm::Pool& pool, uint64_t address, uint64_t bytes);
  bool Remove(uint64_t address);
  void Clear(shm::Pool& pool);

  // Regions that touch cover a range together.
  bool Cover(uint64_t address, uint64_t bytes) const;
  std::span<const Region> all() const { return {regions_.get(), count_}; }

 private:
  // The first that starts beyond `address`.
  Region* After(uint64_t address) const;

  shm::Ref<Region> regions_;
  uint64_t count_ = 0;
  uint64_t capacity_ = 0;
};

// A lock that is granted in the order of asking.
struct WindowLock {
  // An AccessRecord follows, which came behind the request for the lock.
  struct alignas(shm::kCacheLine) Deferred {
    shm::Ref<Deferred> next;
  };
  struct Waiter {
    shm::Ref<Link> link;
    uint64_t operation = 0;
    bool exclusive = false;
    shm::Ref<LockClaim> claim;
    shm::List<Deferred> deferred;
    shm::Ref<Waiter> next;
  };

  bool Admits(bool wants_exclusive) const {
    return holders == 0 || !(exclusive || wants_exclusive);
  }

  uint64_t holders = 0;
  bool exclusive = false;
  bool is_granting = false;
  shm::List<Waiter> waiters;
  // Why it will never be granted again: its window is closed, or its only holder was lost.
  Fault refusal = Fault::kNone;
};

// Lets the locks of a process be found when it is lost.
struct LockClaim {
  shm::Ref<WindowLock> lock;
  shm::Ref<WindowLock::Waiter> waiter;  // Null once it is held.
  shm::Ref<LockClaim> next;
};

struct Window {
  Space space = Space::kRank;
  // Ranks of the node may accumulate by themselves, so all accumulates are atomic instructions
  // wherever they can be. Until then the baton keeps long ones apart, which is much quicker. It is
  // set from the start, or by the first accumulate that comes from this node.
  std::atomic<bool> takes_atomics{false};
  std::atomic<uint64_t> stamp{0};  // Endpoint::window_signet's, for as long as it exists.
  const Piece lendable{};          // The memory, if a NIC may serve accesses to it.
  Regions regions;
  WindowLock lock;
};

}  // namespace mpid::ops
