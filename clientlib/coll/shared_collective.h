// A blocking barrier or short sum in shared memory, which follows the tree of this node's ranks.
//
// The head of each group (ops/engine/shared_group.h) waits for its members, sums their slots, and
// takes the sum to the group above. When it has the result, it leaves that in its own slot and
// arrives last. At the top, the node's leader exchanges messages with those of other nodes. If
// there are none, every member of the top group sums all slots, so a small communicator needs one
// turn of each rank.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "clientlib/coll/form.h"
#include "clientlib/coll/state.h"
#include "clientlib/comm/comm.h"
#include "ops/coll/tree.h"
#include "ops/collective_tag.h"
#include "ops/engine/shared_group.h"
#include "ops/reduce/reduce.h"
#include "shm/doorbell.h"

namespace mpid::lib {

class SharedCollective final : public CommState {
 public:
  static constexpr Place kPlace = Place::kSlots;

  ~SharedCollective() override;

  // Null if this call must run a schedule. A node's ranks get the same answer for the same `bytes`.
  static SharedCollective* For(Comm& comm, uint64_t bytes) {
    SharedCollective& collective = comm.state<SharedCollective>();
    if (++collective.calls_ == tuning::kCallsBeforeSharing) [[unlikely]] {
      collective.TryOpen(comm);
    }
    return bytes < collective.bytes_below_ ? &collective : nullptr;
  }

  // The most that each rank of this node's team may bring.
  static uint32_t SlotBytes(const ops::coll::Team& node);

  void Barrier(Form form, ops::coll::Kind kind);
  // On elements without holes, with the same bits as the schedule would give.
  void Allreduce(Form form, const void* own, void* result, uint64_t count, uint64_t bytes,
                 ops::Reduction reduction);

 private:
  struct Call {
    Form form;
    ops::coll::Kind kind;
    const void* own = nullptr;
    void* result = nullptr;
    uint64_t count = 0;
    uint64_t bytes = 0;
    ops::Reduction reduction{};
  };
  struct Group {
    ops::SharedGroup::Seat seat;
    uint32_t place;                     // This rank's. The head has the first.
    std::vector<shm::Doorbell*> bells;  // By place.
    bool all_sum;
  };

  void TryOpen(Comm& comm);
  void Run(Call call);
  void Join(Group& group, const Call& call);
  void CrossNodes(Call call);
  void Release(const Call& call);
  void Await(const Group& group, int missing, const Call& call);
  void RequireIntact() const;

  static void Begin(Group& group, const Call& call);
  static void Sum(const Group& group, const void* first, const Call& call);
  static void RingOthers(const Group& group);

  uint64_t calls_ = 0;
  uint64_t bytes_below_ = 0;
  Comm* comm_ = nullptr;
  CollectiveState* state_ = nullptr;
  std::optional<Group> joined_;  // In which it waits for the result, unless it is a leader.
  std::vector<Group> headed_;    // From the bottom.
};

}  // namespace mpid::lib
