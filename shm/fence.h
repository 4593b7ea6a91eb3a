#pragma once

#include <atomic>

namespace mpid::shm {

// Orders earlier stores before later loads. Of two processes that each store, fence and then load
// what the other stored, at least one sees the other's store.
inline void FullFence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

// One turn of a spin.
inline void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace mpid::shm
