#include "clientlib/runtime/call_scope.h"

#include <mutex>
#include <utility>

namespace mpid::lib {
namespace {

std::mutex library_lock;
thread_local unsigned lock_depth = 0;

// Threads share the place where a call is shown. One that lets go of the lock takes its own call
// along, above its depth.
constexpr int kDepthBits = 16;

}  // namespace

void CallScope::BecomeConcurrent() {
  if (concurrent_) return;
  Lock();
  concurrent_ = special_ = true;
}

void CallScope::BecomeObserved(Observer& observer) {
  observer_ = &observer;
  if (!special_) special_ = true;  // Concurrent calls read it before they have the lock.
}

void CallScope::LeaveRest(void (*rest)()) {
  rest_ = rest;
  function_with_rest_ = shown_->load(std::memory_order_relaxed);
  special_ = rest != nullptr || observer_ != nullptr;
}

void CallScope::BecomePrivate() {
  rest_ = nullptr;
  concurrent_ = special_ = false;
  observer_ = nullptr;
  shown_ = &unshown_;
}

void CallScope::Begin(uint16_t function, bool awaits_rest) {
  if (awaits_rest && rest_ != nullptr) {
    const Plain scope(function_with_rest_);
    void (*const rest)() = rest_;
    LeaveRest(nullptr);
    rest();
  }
  if (concurrent_) Lock();
  if (lock_depth == 1) shown_->store(0, std::memory_order_relaxed);  // It was another thread's.
  if (observer_ != nullptr) observer_->OnBegin(function);
}

void CallScope::End() {
  if (observer_ != nullptr) observer_->OnEnd();
  if (concurrent_) Unlock();
}

void CallScope::ShowIn(std::atomic<uint16_t>& place) {
  place.store(shown_->load(std::memory_order_relaxed), std::memory_order_relaxed);
  shown_ = &place;
}

void CallScope::Lock() {
  if (lock_depth++ == 0) library_lock.lock();
}

void CallScope::Unlock() {
  // The depth is already 0 in an outer scope that began before BecomeConcurrent.
  if (lock_depth != 0 && --lock_depth == 0) library_lock.unlock();
}

unsigned CallScope::UnlockAll() {
  if (lock_depth == 0) return 0;
  const unsigned call = shown_->load(std::memory_order_relaxed);
  library_lock.unlock();
  return call << kDepthBits | std::exchange(lock_depth, 0);
}

void CallScope::Relock(unsigned depth) {
  if (depth == 0) return;
  library_lock.lock();
  lock_depth = depth & ((1U << kDepthBits) - 1);
  shown_->store(static_cast<uint16_t>(depth >> kDepthBits), std::memory_order_relaxed);
}

}  // namespace mpid::lib
