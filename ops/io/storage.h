// What a file server needs of the system: reads, writes and other calls that end later.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace mpid::ops::io {

struct Run {
  bool operator==(const Run&) const = default;

  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// Moves runs between a file and an image of a part of it.
struct Transfer {
  std::byte* ImageOf(uint64_t offset) const { return image + (offset - image_offset); }

  // Takes the result of one read or write of `run`, which is a count or a negated errno, and leaves
  // in `run` what is still to be tried.
  void Account(Run& run, int64_t result);
  // Does all of it, in this thread.
  void Perform();

  int fd = -1;
  bool write = false;
  std::byte* image = nullptr;
  uint64_t image_offset = 0;
  std::vector<Run> runs;

  int error = 0;
  uint64_t end_of_file = UINT64_MAX;  // The lowest offset at which a read found nothing.
};

// Set with release order, as the last thing that storage does with a piece of work.
using Done = std::atomic<bool>;

// For one thread. Nothing here blocks.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual void Start(Transfer& transfer, Done& done) = 0;
  // Runs a function that blocks.
  virtual void Start(std::function<void()> task, Done& done) = 0;
};

}  // namespace mpid::ops::io
