// The memory that a job's processes share on one node. Each of them maps it whole, in two parts, so
// that the program cannot take what the engine needs:
//
//   | header | page map | claimed by pools, or free | unused | windows and MPI_Alloc_mem | unused |
//   0                                              size     program_part().start()
//
// Any process claims pages of the engine's part, backs them at once, and may release them again.
// Only the worker makes either part longer, since a rank's own limit on files might kill it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "shm/backing.h"
#include "shm/page_map.h"
#include "shm/ref.h"
#include "shm/unique_fd.h"

namespace mpid::shm {

// Changes with the layout of anything that lives in the segment.
inline constexpr uint32_t kLayoutVersion = 8;

inline constexpr size_t kPageSize = 4096;

// What pages are claimed for. The program's objects may fill only a share of the engine's part, so
// that those which exist can always be served.
enum class Use : uint8_t { kEngine, kProgram };

// A process has at most one at a time. Both factories throw SegmentError.
class Segment {
 public:
  struct Capacities {
    // The machine's memory, within this process's limits and `address_space`, that of the others.
    static Capacities Default(uint64_t address_space = UINT64_MAX);

    uint64_t engine = 0;
    uint64_t program = 0;
  };
  // The engine's part, and the program's.
  using Keys = std::array<Backing::Key, 2>;

  // So many `ranks` share what pools may keep of freed memory.
  static std::unique_ptr<Segment> Create(Capacities capacities = Capacities::Default(),
                                         uint32_t ranks = 1);
  // Takes those of fds() from the front of `fds`. `ask_to_grow` has the creator call GrowTo.
  static std::unique_ptr<Segment> Map(const Keys& keys, std::vector<UniqueFd>& fds,
                                      std::function<void(uint64_t size)> ask_to_grow);

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  static Segment& Current() { return *current_; }

  Keys keys() const { return {engine_.key(), program_.key()}; }
  std::vector<int> fds() const;
  const Backing& program_part() const { return program_; }
  // How much of the engine's part there is, as far as this process knows.
  uint64_t size() const { return size_.load(std::memory_order_relaxed); }  // It only grows.
  uint64_t capacity() const { return engine_.capacity(); }
  // Whether a range that may be anything lies in what there is of the engine's part.
  bool Holds(uint64_t offset, uint64_t bytes) {
    if (offset >= capacity() || bytes > capacity() - offset) return false;
    if (offset + bytes > size()) GrowTo(0);
    return offset + bytes <= size();
  }
  bool Contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(segment_base) <
           mapped_bytes_;
  }

  // The object from which a process that maps the segment finds everything else.
  template <typename T>
  T& root() const {
    return *Ref<T>(root_offset());
  }
  void set_root(const void* object);

  // Whole zeroed pages. Throws SegmentError.
  std::byte* Claim(uint64_t bytes, Use use);
  // Gives their memory back to the system, and lets any process claim the pages again.
  void Release(std::byte* pages, uint64_t bytes, Use use) const;
  // A map of the segment's pages for the caller's own use, which takes memory as it is marked.
  std::byte* ClaimPageMap();
  uint64_t page_map_bytes() const;
  // Whether the engine has so much that it should buffer nothing that it can do without.
  bool IsTight() const;
  // Of freed blocks.
  static uint64_t kept_by_pool();
  // Makes size() current, and at least so much, within the capacity. For any thread.
  void GrowTo(uint64_t size);

 private:
  explicit Segment(Capacities capacities);
  void Conceal() const;
  friend void EndValgrindExemption();
  static uint64_t root_offset();
  // Where the pages that can be claimed begin.
  uint64_t first_claimed() const;
  PageMap page_map() const;
  std::byte* Take(uint64_t bytes, Use use);

  static inline Segment* current_ = nullptr;

  const uint64_t mapped_bytes_;
  Backing engine_;
  Backing program_;
  std::atomic<uint64_t> size_{0};
  std::mutex growing_;
  std::function<void(uint64_t)> ask_to_grow_;  // Empty in the creator.
};

}  // namespace mpid::shm
