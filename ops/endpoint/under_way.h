// The operations that wait for a record from a peer and are in no match queue: sends that have
// sent their RTS, receives whose data is moving, and accesses. Small messages are never among them.
#pragma once

#include "ops/endpoint/key_table.h"
#include "ops/endpoint/operation.h"
#include "shm/chain.h"
#include "shm/ref.h"

namespace mpid::ops {

class UnderWay {
 public:
  void Add(Operation& operation) { chain_.Append(operation, ByOwnKey<Operation>()); }
  void Remove(Operation& operation) { chain_.Remove(operation, ByOwnKey<Operation>()); }

  // Oldest first. `visit` may remove the operation that it is given. Each has a `link`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    chain_.ForEach(ByOwnKey<Operation>(), visit);
  }

 private:
  shm::Chain<Operation> chain_;
};

}  // namespace mpid::ops
