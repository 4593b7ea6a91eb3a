// Sleep and wake without lost wake-ups. Modelled in doorbell.pml.
//
//   sleeper: Arm; look for work again; sleep        ringer: publish work; fence; Ring
//
// A ringer disarms the bell only after its wake-up is delivered, so one that is stopped half way
// keeps no other from waking the sleeper.
#pragma once

#include <atomic>
#include <cstdint>

#include "shm/fence.h"

namespace mpid::shm {

class Doorbell {
 public:
  // Returns the ticket for Sleep. Several threads may be armed at once.
  uint32_t Arm() {
    uint32_t seen = word_.load(std::memory_order_relaxed);
    uint32_t ticket = 0;
    do {
      ticket = (seen + kTurn) | kArmed;
    } while (!word_.compare_exchange_weak(seen, ticket, std::memory_order_relaxed));
    FullFence();  // Pairs with the ringer's.
    return ticket;
  }
  // Saves ringers a system call. Only for a bell with one sleeper.
  void Disarm() { word_.fetch_and(~kArmed, std::memory_order_relaxed); }

  // Returns once rung or armed again, or when the monotonic clock shows `deadline` nanoseconds.
  // True if it slept and was woken.
  static constexpr uint64_t kNever = UINT64_MAX;
  bool Sleep(uint32_t ticket, uint64_t deadline = kNever);
  void Ring() {
    if (armed()) [[unlikely]] {
      WakeFutex();
    }
  }

  // For a sleeper that waits in poll() for the eventfd `fd` instead.
  void Ring(int fd) {
    if (armed()) WakeEventFd(fd);
  }

  // Sequentially consistent, so that such a read-modify-write can serve a ringer as its fence.
  bool armed() const { return (word_.load(std::memory_order_seq_cst) & kArmed) != 0; }

 private:
  static constexpr uint32_t kArmed = 1;
  static constexpr uint32_t kTurn = 2;

  template <typename Deliver>
  void Wake(Deliver deliver);
  void WakeFutex();
  void WakeEventFd(int fd);

  std::atomic<uint32_t> word_{0};
};

}  // namespace mpid::shm
