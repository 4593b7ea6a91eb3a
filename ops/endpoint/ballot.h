// How a rank hands its worker a revocation, or its part in an agreement. The rank fills it in and
// names it on its socket; from then until `answered` it is the worker's.
#pragma once

#include <atomic>
#include <cstdint>

#include "ops/names.h"
#include "shm/ref.h"

namespace mpid::ops {

struct Ballot {
  enum class Motion : uint8_t { kAgree, kRevoke };

  struct Member {
    ProcessId process;
    bool lost = false;  // As far as the rank knows, and then as was agreed.
    bool acknowledged = false;
  };

  // Pairs with the worker's store.
  bool IsAnswered() const { return answered.load(std::memory_order_acquire); }

  Motion motion{};
  Context context;
  uint64_t sequence = 0;     // Among the communicator's agreements.
  shm::Ref<Member> members;  // Of both groups, in any order.
  uint64_t member_count = 0;
  bool inter = false;
  bool second_side = false;
  // The rank's. Then the bits that all had set; in an intercommunicator, all of the other group.
  uint32_t flags = 0;

  bool unacknowledged = false;  // A lost member was not acknowledged by all.
  bool refused = false;         // Some members are of another job.
  std::atomic<bool> answered{false};
};

}  // namespace mpid::ops
