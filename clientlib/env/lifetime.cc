#include "clientlib/env/lifetime.h"

#include <pthread.h>

#include <string>
#include <utility>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/comm.h"
#include "clientlib/comm/health.h"
#include "clientlib/core/error.h"
#include "clientlib/core/info.h"
#include "clientlib/env/inquiry.h"
#include "clientlib/env/phase.h"
#include "clientlib/p2p/buffered_send.h"
#include "clientlib/p2p/receive.h"
#include "clientlib/request/request.h"
#include "clientlib/runtime/fork.h"
#include "clientlib/runtime/runtime.h"
#include "clientlib/tools/recorder.h"
#include "shm/wait/patience.h"

namespace mpid::lib {
namespace {

// Set by the first model to start, and again by MPI_Init.
ThreadLevel thread_level;
pthread_t main_thread;

void AdoptThreadLevel(ThreadLevel level) {
  thread_level = level;
  main_thread = pthread_self();
  Info::Named(NamedInfo::kEnv)->Set("thread_level", NameOf(level));
}

// From now on each send ends when its receiver has finalized, at the latest.
void StopCommunicating() {
  DropMatchedMessages();
  Driver().SetClosed(true);
}

}  // namespace

void Init(ThreadLevel level) {
  const WorldPhase phase = world_phase.load(std::memory_order_acquire);
  if (phase == WorldPhase::kFinalized || IsForkedChild()) FailInactive();
  if (phase == WorldPhase::kRunning) Fail(ErrorClass::kOther, "MPI is already initialized");
  BeginModel(level);
  AdoptThreadLevel(level);
  Comm::CreateNamed();
  world_phase.store(WorldPhase::kRunning, std::memory_order_release);
}

void Finalize() {
  if (world_phase.load(std::memory_order_acquire) != WorldPhase::kRunning) FailInactive();
  // An exit handler may call it there.
  if (IsForkedChild()) return world_phase.store(WorldPhase::kFinalized, std::memory_order_release);
  Comm& self = *Comm::Named(NamedComm::kSelf);
  Comm& world = *Comm::Named(NamedComm::kWorld);
  // First, while everything still works: libraries clean up in these callbacks.
  self.attributes().DeleteAll(self);
  world.attributes().DeleteAll(world);
  // An open session may still receive, so its end deals with what is left.
  const bool is_last = active_models == 1;
  if (is_last) StopCommunicating();
  self.Close();
  world.Close();
  DetachProcessBuffer();
  if (is_last) FinishPendingRequests();
  try {
    AwaitAllRanks(world, ops::coll::Kind::kFinalize);
    // A receive that was freed may have matched a send that nobody waits for. Its sender must stay.
    if (is_last) CancelAbandonedReceives();
    AwaitAllRanks(world, ops::coll::Kind::kFinalize);
  } catch (const Error& error) {
    // The worker stands in for a rank that leaves before the others.
    if (!IsInterruption(error)) throw;
  }
  Comm::WithdrawNamed();
  world_phase.store(WorldPhase::kFinalized, std::memory_order_release);
  EndModel();
}

ThreadLevel QueryThread() {
  RequireActiveOrForked();
  return thread_level;
}

bool IsThreadMain() {
  RequireActiveOrForked();
  return pthread_equal(main_thread, pthread_self()) != 0;
}

void BeginModel(ThreadLevel level) {
  if (IsForkedChild()) FailInactive();
  if (RuntimeStarted()) {
    if (active_models == 0) {
      Job().SetFinalized(false);
      Driver().SetClosed(false);
    }
  } else {
    const uint64_t began = shm::MonotonicNanoseconds();
    StartRuntime();
    pthread_atfork(nullptr, nullptr,
                   [] { was_active_at_fork |= std::exchange(active_models, 0) != 0; });
    tools::StartRecording(began);
    Driver().OnNotice(HearNotice);
    Info& environment = *Info::Named(NamedInfo::kEnv);
    DescribeProcess(environment);
    environment.Set("maxprocs", std::to_string(Job().size()));
    environment.Set("host", Job().processor_name());
    AdoptThreadLevel(level);
  }
  if (level == ThreadLevel::kMultiple) AllowConcurrentCalls();
  ++active_models;
}

void EndModel(const ErrorSource* session) {
  if (active_models == 1) StopCommunicating();
  if (session != nullptr) DetachSessionBuffer(*session);
  if (--active_models != 0) return;
  DetachProcessBuffer();
  FinishPendingRequests();
  CancelAbandonedReceives();
  Job().SetFinalized(true);
}

}  // namespace mpid::lib
