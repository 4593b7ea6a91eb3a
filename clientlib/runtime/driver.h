// This rank's way into the engine, once the runtime has started.
#pragma once

#include "ops/endpoint/operation.h"
#include "ops/engine/rank_driver.h"
#include "shm/pool.h"

namespace mpid::lib {

namespace internal {
inline ops::RankDriver* driver = nullptr;
inline constinit shm::Pool rank_pool(shm::Use::kProgram);
}  // namespace internal

inline ops::RankDriver& Driver() { return *internal::driver; }

// Owns an operation in the segment, which must not be in the engine's hands when this ends.
class OwnedOperation {
 public:
  OwnedOperation()
      : operation_(&ops::Operation::In(internal::rank_pool.Allocate(sizeof(ops::Operation)))) {}
  OwnedOperation(const OwnedOperation&) = delete;
  OwnedOperation& operator=(const OwnedOperation&) = delete;
  ~OwnedOperation() { internal::rank_pool.Delete(operation_); }

  ops::Operation& operator*() const { return *operation_; }
  ops::Operation* operator->() const { return operation_; }

 private:
  ops::Operation* operation_;
};

// `show` is as for RankDriver::WaitUntil.
template <typename Show>
void PostAndWait(ops::Operation& operation, Show show) {
  ops::RankDriver& driver = Driver();
  const ops::RankDriver::Visit visit(driver);
  driver.Post(operation);
  driver.WaitUntil([&operation] { return operation.IsDone(); }, show);
}
inline void PostAndWait(ops::Operation& operation) {
  PostAndWait(operation, [&operation](ops::WaitRecord& record) { record.Add(&operation); });
}

}  // namespace mpid::lib
