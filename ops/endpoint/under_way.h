// The operations that wait for a record from a peer and are in no match queue: sends that were
// offered, receives whose data is moving, and accesses. Small messages are never among them.
#pragma once

#include "ops/endpoint/operation.h"
#include "shm/chain.h"
#include "shm/ref.h"

namespace mpid::ops {

class UnderWay {
 public:
  void Add(Operation& operation) { chain_.Append(operation, NeighboursOf); }
  void Remove(Operation& operation) { chain_.Remove(operation, NeighboursOf); }

  // Oldest first. `visit` may remove the operation that it is given. Each has a `link`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    chain_.ForEach(NeighboursOf, visit);
  }

 private:
  shm::Chain<Operation> chain_;
};

}  // namespace mpid::ops
