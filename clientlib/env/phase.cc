#include "clientlib/env/phase.h"

#include <mutex>

#include "clientlib/core/error.h"
#include "clientlib/runtime/fork.h"

namespace mpid::lib {
namespace {

std::recursive_mutex early_lock;

}  // namespace

void FailInactive() {
  if (IsForkedChild()) {
    Fail(ErrorClass::kOther,
         "called in a child that was made by fork, which is no rank; call it in the parent, or "
         "start processes with MPI_Comm_spawn");
  }
  Fail(ErrorClass::kOther, world_phase.load(std::memory_order_acquire) == WorldPhase::kFinalized
                               ? "called after MPI_Finalize"
                               : "called before MPI_Init, and with no session open");
}

AnytimeScope::AnytimeScope(uint16_t function, bool starts) {
  // Calls become concurrent only under the early lock, and none waits for the library's with it.
  early_lock.lock();
  locked_ = !CallScope::concurrent();
  if (!locked_) early_lock.unlock();
  if (!locked_ || starts) call_.emplace(function);
}

AnytimeScope::~AnytimeScope() {
  call_.reset();
  if (locked_) early_lock.unlock();
}

}  // namespace mpid::lib
