#include "clientlib/runtime/fork.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "clientlib/runtime/call_scope.h"
#include "shm/segment.h"

namespace mpid::lib {
namespace {

struct OwnPages {
  std::byte* start = nullptr;
  uint64_t bytes = 0;
  void* copy = MAP_FAILED;  // During a fork.
};

bool is_child = false;
// Any thread may fork, whatever the thread level. It holds this meanwhile.
std::mutex own_pages_lock;

// By the start that was given. Never destroyed, for programs' exit handlers.
std::map<const void*, OwnPages>& Own() {
  static auto& own = *new std::map<const void*, OwnPages>;
  return own;
}

const shm::Backing& ProgramPart() { return shm::Segment::Current().program_part(); }

void BeforeFork() {
  own_pages_lock.lock();
  for (auto& [key, pages] : Own()) {
    pages.copy = mmap(nullptr, pages.bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages.copy == MAP_FAILED) continue;
    ProgramPart().CopyOut(pages.start, pages.bytes, static_cast<std::byte*>(pages.copy));
  }
}

void InParent() {
  for (const auto& [key, pages] : Own()) {
    if (pages.copy != MAP_FAILED) munmap(pages.copy, pages.bytes);
  }
  own_pages_lock.unlock();
}

void InChild() {
  if (!std::exchange(is_child, true)) ProgramPart().MakePrivate();
  for (const auto& [key, pages] : std::exchange(Own(), {})) {
    if (pages.copy == MAP_FAILED) continue;
    mremap(pages.copy, pages.bytes, pages.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages.start);
  }
  own_pages_lock.unlock();
  CallScope::BecomePrivate();
}

}  // namespace

void PrepareForFork() { pthread_atfork(BeforeFork, InParent, InChild); }

bool IsForkedChild() { return is_child; }

void CopyAtFork(const void* start, uint64_t bytes) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t offset = shm::RefTo(static_cast<const std::byte*>(start)).offset();
  const uint64_t first = offset / page * page;
  const std::lock_guard lock(own_pages_lock);
  Own()[start] = {shm::Ref<std::byte>(first).get(), shm::RoundUp(offset + bytes, page) - first};
}

void StopCopyingAtFork(const void* start) {
  const std::lock_guard lock(own_pages_lock);
  Own().erase(start);
}

}  // namespace mpid::lib
