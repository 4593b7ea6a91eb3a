// The operations that wait for a record from a peer and are in no match queue: sends that have
// sent their RTS, receives whose data is moving, and accesses. Small messages are never among them.
#pragma once

#include "ops/endpoint/key_table.h"
#include "ops/endpoint/link.h"
#include "ops/endpoint/operation.h"
#include "ops/endpoint/signet.h"
#include "shm/chain.h"
#include "shm/ref.h"

namespace mpid::ops {

class UnderWay {
 public:
  // `is_urgent`: it has more to do with another node, which should not wait for the rank's return.
  void Add(Operation& operation, bool is_urgent) {
    chain_.Append(operation, ByOwnKey<Operation>());
    signet_.Stamp(operation);
    ++operation.link->holds;
    operation.is_urgent = is_urgent;
    urgent_ += is_urgent ? 1 : 0;
  }
  void Remove(Operation& operation) {
    chain_.Remove(operation, ByOwnKey<Operation>());
    Signet::Erase(operation);
    --operation.link->holds;
    urgent_ -= operation.is_urgent ? 1 : 0;
  }
  // For a name that may be anything. Null unless it is that of one of these, on this link.
  Operation* Find(uint64_t name, const Link& link) const {
    auto* operation = signet_.Find<Operation>(name);
    return operation != nullptr && operation->link.get() == &link ? operation : nullptr;
  }
  uint64_t urgent() const { return urgent_; }

  // Oldest first. `visit` may remove the operation that it is given. Each has a `link`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    chain_.ForEach(ByOwnKey<Operation>(), visit);
  }

 private:
  shm::Chain<Operation> chain_;
  uint64_t urgent_ = 0;
  Signet signet_;
};

}  // namespace mpid::ops
