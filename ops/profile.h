// What a job has of its node. The worker works it out once (daemon/worker/binding/), and it never
// changes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace mpid::ops {

struct Profile {
  // The job's ranks outnumber the CPUs of its cpuset. Only this and the ranks'
  // domains may choose algorithms, for results must not depend on what else runs.
  bool oversubscribed = false;
  // That, or a quota, other jobs or the worker's threads leave too few. It chooses how to wait.
  bool shares_cores = false;
};

// Where a rank runs when the job has the node to itself. Ranks that are not bound all have the
// same.
struct Domain {
  bool operator==(const Domain&) const = default;

  int32_t numa = 0;
  int32_t cache = 0;  // The last level.
};

// The nearest thing that two processes share.
enum class Distance : uint8_t { kCache, kNuma, kNode, kSelf, kNetwork };
inline constexpr size_t kDistancesInNode = 3;

constexpr Distance DistanceBetween(Domain one, Domain other) {
  if (one.numa != other.numa) return Distance::kNode;
  return one.cache == other.cache ? Distance::kCache : Distance::kNuma;
}

// From the largest to the smallest.
enum class Resource : uint8_t { kMachine, kPackage, kNumaNode, kL3, kL2, kL1, kCore, kThread };

// For one CPU: the instance of each resource that it is part of, or kNone if there is no such
// thing.
struct CpuPlace {
  static constexpr int32_t kNone = -1;

  int32_t operator[](Resource resource) const { return instances[static_cast<size_t>(resource)]; }

  std::array<int32_t, 8> instances{kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone};
};

}  // namespace mpid::ops
