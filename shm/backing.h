// One stretch of memory that processes share, and that has no name: it goes with the last of them.
//
// It is a memfd that is only as long as it has to be, though mapped at its full capacity. So
// mlockall finds little to make resident. Where `ulimit -f` forbids so long a file it is System V
// memory, which is marked for removal at once, and always has its full length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "shm/unique_fd.h"

namespace mpid::shm {

// Shared memory cannot be made, mapped or grown; what() says why and what to try.
class SegmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where not noted otherwise, its functions throw SegmentError.
class Backing {
 public:
  // With the descriptor, if it has one, this lets another process map it.
  struct Key {
    bool needs_fd() const { return id < 0; }

    uint64_t capacity = 0;
    int32_t id = -1;  // Of System V memory.
  };

  Backing() = default;
  // Both map it over what is reserved at `address`, and leave the unmapping to the caller.
  static Backing Create(const char* name, uint64_t capacity, std::byte* address);
  static Backing Map(Key key, UniqueFd fd, std::byte* address);

  const Key& key() const { return key_; }
  int fd() const { return fd_.get(); }
  std::byte* start() const { return start_; }
  uint64_t capacity() const { return key_.capacity; }
  // All of it, but for valgrind, which keeps books on every page that is mapped.
  uint64_t mapped_bytes() const;

  // Touching memory beyond the length gives SIGBUS.
  uint64_t Length() const;
  void SetLength(uint64_t length) const;

  // Takes the memory behind pages now, so that a shortage is an error and not a signal.
  void Back(std::byte* pages, uint64_t bytes) const;
  // Gives it back to the system. The pages then read as zeros. It cannot fail.
  void Unback(std::byte* pages, uint64_t bytes) const;

  // These two are for fork, and cannot fail. The first leaves out pages that were never touched.
  void CopyOut(const std::byte* pages, uint64_t bytes, std::byte* to) const;
  // From now on, what this process writes here reaches no other.
  void MakePrivate() const;

 private:
  Key key_;
  UniqueFd fd_;
  std::byte* start_ = nullptr;
};

// This process's soft limit, as getrlimit gives it.
uint64_t SoftLimit(int resource);

}  // namespace mpid::shm
