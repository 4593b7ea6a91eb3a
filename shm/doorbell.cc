#include "shm/doorbell.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include <climits>

namespace mpid::shm {
namespace {

void Futex(std::atomic<uint32_t>& word, int operation, uint32_t value) {
  VALGRIND_MAKE_MEM_DEFINED(&word, sizeof word);  // Segment hides others' pages from valgrind.
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

}  // namespace

void Doorbell::Sleep(uint32_t ticket) { Futex(word_, FUTEX_WAIT, ticket); }

template <typename Deliver>
void Doorbell::Wake(Deliver deliver) {
  // Voids every ticket. Relaxed: the system call that follows orders it.
  uint32_t rung = word_.fetch_add(kTurn, std::memory_order_relaxed) + kTurn;
  deliver();
  // Fails if a sleeper has armed again since.
  word_.compare_exchange_strong(rung, rung & ~kArmed, std::memory_order_relaxed);
}

void Doorbell::WakeFutex() {
  Wake([this] { Futex(word_, FUTEX_WAKE, INT_MAX); });
}

void Doorbell::WakeEventFd(int fd) {
  Wake([fd] { eventfd_write(fd, 1); });
}

}  // namespace mpid::shm
