// The hardware that a job may use: this machine's, as hwloc finds it, or a made-up one.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/profile.h"

struct hwloc_bitmap_s;

namespace mpid::daemon {

using Cpus = std::vector<uint32_t>;  // Ascending.

struct Core {
  int name = 0;  // Its lowest CPU, usable or not, so that every job calls it the same.
  int package = 0;
  int numa = 0;
  Cpus usable_cpus;
};

struct Machine {
  // How many processes can run all the time.
  uint32_t CpusWithinQuota() const;
  // That of the first, for a process that is confined to `cpus`.
  ops::Domain DomainOf(const Cpus& cpus) const;

  uint32_t usable_cpus = 0;
  std::optional<double> quota;  // In CPUs.
  std::vector<Core> cores;      // With a usable CPU, in an order where neighbours share caches.
  std::vector<ops::CpuPlace> places;  // By CPU, usable or not.
};

// As it was at the first call.
const Machine& ThisMachine();
// From hwloc's synthetic form, such as "package:2 core:64 pu:2".
absl::StatusOr<Machine> MadeUpMachine(const std::string& description);

Cpus CpusIn(const hwloc_bitmap_s& set);
// Those that a process may use.
Cpus CpusOf(pid_t process);
// Lets this process run wherever any of `processes` may.
void ShareCpusOf(const std::vector<pid_t>& processes);

}  // namespace mpid::daemon
