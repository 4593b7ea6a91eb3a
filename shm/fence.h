// What the processor offers for memory that several cores share.
#pragma once

#include <atomic>

namespace mpid::shm {

// Orders earlier stores before later loads. Of two processes that each store, fence and then load
// what the other stored, at least one sees the other's store.
inline void FullFence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

inline void PrefetchForWriting(const void* address) {
#if defined(__x86_64__)
  // The builtin gives a read prefetch unless the whole build may assume this instruction.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// One turn of a spin.
inline void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace mpid::shm
