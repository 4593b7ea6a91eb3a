#include "shm/doorbell.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace mpid::shm {

void Doorbell::Sleep(uint32_t ticket) {
  syscall(SYS_futex, &word_, FUTEX_WAIT, ticket, nullptr, nullptr, 0);
}

template <typename Deliver>
void Doorbell::Wake(Deliver deliver) {
  // Voids every ticket. Relaxed: the system call that follows orders it.
  uint32_t rung = word_.fetch_add(kTurn, std::memory_order_relaxed) + kTurn;
  deliver();
  // Fails if a sleeper has armed again since.
  word_.compare_exchange_strong(rung, rung & ~kArmed, std::memory_order_relaxed);
}

void Doorbell::WakeFutex() {
  Wake([this] { syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0); });
}

void Doorbell::WakeEventFd(int fd) {
  Wake([fd] { eventfd_write(fd, 1); });
}

}  // namespace mpid::shm
