#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mpid::ops {

// A count that one process at a time raises and any may read.
class Tally {
 public:
  // Relaxed: it is only shown.
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }
  void Add(uint64_t amount) { value_.store(value() + amount, std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

// Work that an endpoint counts twice: as done by its rank, and as done by the worker.
enum class Work : uint8_t { kMatches, kSteps, kAccesses, kFileRequests };
inline constexpr std::array<std::string_view, 4> kWorkNames = {"matches", "steps", "rma_operations",
                                                               "file_requests"};

class WorkCounters {
 public:
  void Count(Work work, uint64_t times = 1) { tallies_[static_cast<size_t>(work)].Add(times); }
  uint64_t value(Work work) const { return tallies_[static_cast<size_t>(work)].value(); }

 private:
  std::array<Tally, kWorkNames.size()> tallies_;
};

}  // namespace mpid::ops
