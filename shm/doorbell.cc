#include "shm/doorbell.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include <cerrno>
#include <climits>
#include <ctime>

namespace mpid::shm {
namespace {

bool Futex(std::atomic<uint32_t>& word, int operation, uint32_t value,
           const timespec* deadline = nullptr) {
  VALGRIND_MAKE_MEM_DEFINED(&word, sizeof word);  // Segment hides others' pages from valgrind.
  return syscall(SYS_futex, &word, operation, value, deadline, nullptr, FUTEX_BITSET_MATCH_ANY) >=
         0;
}

}  // namespace

bool Doorbell::Sleep(uint32_t ticket, uint64_t deadline) {
  constexpr uint64_t kSecond = 1'000'000'000;
  const timespec until{static_cast<time_t>(deadline / kSecond),
                       static_cast<long>(deadline % kSecond)};
  while (!Futex(word_, FUTEX_WAIT_BITSET, ticket, deadline == kNever ? nullptr : &until)) {
    if (errno != EINTR) return false;
  }
  return true;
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
  Wake([this] { Futex(word_, FUTEX_WAKE, INT_MAX); });
}

void Doorbell::WakeEventFd(int fd) {
  Wake([fd] { eventfd_write(fd, 1); });
}

}  // namespace mpid::shm
