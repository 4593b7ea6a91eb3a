// What mpid remembers of jobs beyond their end: how the latest ones ended, and sums over all. It is
// in memory only. Any thread may use it.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "daemon/service/access.h"
#include "proto/v1/daemon.pb.h"

namespace mpid::daemon {

// What is summed over the node's shares of all jobs.
enum class Sum : uint8_t {
  kJobsStarted,
  kJobsSucceeded,
  kJobsFailed,
  kDeadlocks,
  kMessages,
  kNetworkBytesSent,
  kNetworkBytesReceived,
  kFileBytesRead,
  kFileBytesWritten,
  kCount,
};

class Sums {
 public:
  // Those that a worker counts.
  static Sums Of(const v1::NodeStatus& status);

  uint64_t& operator[](Sum sum) { return values_[static_cast<size_t>(sum)]; }

 private:
  std::array<uint64_t, static_cast<size_t>(Sum::kCount)> values_{};
};

class History {
 public:
  void CountStart();
  // Adds what a worker has done beyond `counted`, and brings that up to date.
  void Count(const v1::NodeStatus& status, Sums& counted);
  Sums sums() const;

  // For the job's first node. Long texts are cut short.
  void Add(const v1::JobSpec& spec, v1::FinishedJob end);
  // Those that `caller` may handle.
  std::vector<v1::FinishedJob> JobsFor(const Caller& caller) const;

 private:
  mutable std::mutex mutex_;
  Sums sums_;
  // By user, so that nobody can push out another's.
  std::map<uid_t, std::deque<v1::FinishedJob>> jobs_;
};

}  // namespace mpid::daemon
