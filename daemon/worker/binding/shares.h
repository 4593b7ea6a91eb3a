// The default binding's arithmetic: how cores are dealt out, and how many CPUs a rank asks for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace mpid::daemon {

// A run of cores, by their places in the machine's order.
struct Share {
  bool operator==(const Share&) const = default;

  size_t first = 0;
  size_t end = 0;
};

// Gives out every core, in rank order. `cores_of_domain` counts each NUMA node's, of which there
// are at least as many in all as `ranks`. A share is whole NUMA nodes, or lies within one.
std::vector<Share> DealCores(std::span<const size_t> cores_of_domain, size_t ranks);

// By OMP_NUM_THREADS or Slurm's CPUs for each task, among entries of the form NAME=VALUE.
uint64_t CpusAskedFor(std::span<const std::string> environment);

}  // namespace mpid::daemon
