// The operations that wait for a record from a peer and are in no match queue: sends that were
// offered, receives whose data is moving, and accesses. Small messages are never among them.
#pragma once

#include "ops/endpoint/operation.h"
#include "shm/ref.h"

namespace mpid::ops {

class UnderWay {
 public:
  void Add(Operation& operation) {
    operation.earlier = last_;
    operation.later = {};
    (last_ ? last_->later : first_) = shm::RefTo(&operation);
    last_ = shm::RefTo(&operation);
  }
  void Remove(const Operation& operation) {
    (operation.earlier ? operation.earlier->later : first_) = operation.later;
    (operation.later ? operation.later->earlier : last_) = operation.earlier;
  }

  // Oldest first. `visit` may remove the operation that it is given. Each has a `link`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (shm::Ref<Operation> next = first_; next;) {
      Operation& operation = *next;
      next = operation.later;
      visit(operation);
    }
  }

 private:
  shm::Ref<Operation> first_;
  shm::Ref<Operation> last_;
};

}  // namespace mpid::ops
