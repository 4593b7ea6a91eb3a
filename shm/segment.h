// The memory that a job's processes share on one node: one sparse, sealed memfd that each of them
// maps whole. It has no name, so it goes with the last process that holds it.
//
//   | header | pages that pools have claimed ... | unclaimed: no memory behind it ...       |
//   0                                            next                                    size
//
// Any process claims pages with one atomic add and backs them with fallocate, so growth needs no
// help from the worker, and a shortage is an error instead of a SIGBUS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "shm/ref.h"
#include "shm/unique_fd.h"

namespace mpid::shm {

// Changes with the layout of anything that lives in the segment.
inline constexpr uint32_t kLayoutVersion = 4;

inline constexpr size_t kPageSize = 4096;

// The segment cannot be made, mapped or grown; what() says why and what to try.
class SegmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A process has at most one at a time. Both factories throw SegmentError.
class Segment {
 public:
  static std::unique_ptr<Segment> Create(uint64_t size = DefaultSize());
  static std::unique_ptr<Segment> Map(UniqueFd fd);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // The machine's memory, within what this process's limits let it map.
  static uint64_t DefaultSize();
  static Segment& Current() { return *current_; }

  int fd() const { return fd_.get(); }
  uint64_t size() const { return size_; }
  bool Contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(segment_base) < size_;
  }

  // The object from which a process that maps the segment finds everything else.
  template <typename T>
  T& root() const {
    return *Ref<T>(root_offset());
  }
  void set_root(const void* object);

  // Whole zeroed pages. Throws SegmentError.
  std::byte* Claim(uint64_t bytes);
  // Lets any process claim the pages again. For one thread of one process.
  void Release(std::byte* pages, uint64_t bytes);
  // Gives the memory behind claimed pages back to the system, and takes it again.
  void Unback(std::byte* pages, uint64_t bytes) const;
  void Back(std::byte* pages, uint64_t bytes) const;

 private:
  Segment(UniqueFd fd, uint64_t size);
  static uint64_t root_offset();
  uint64_t ClaimFresh(uint64_t bytes) const;

  static inline Segment* current_ = nullptr;
  UniqueFd fd_;
  uint64_t size_;
  std::vector<uint64_t> gaps_not_offered_;
};

}  // namespace mpid::shm
