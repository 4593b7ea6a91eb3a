#include "daemon/worker/binding/shares.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace mpid::daemon {
namespace {

// Each further rank goes where it leaves the shares largest.
std::vector<size_t> RanksOfEachDomain(std::span<const size_t> cores, size_t ranks) {
  std::vector<size_t> given(cores.size(), 1);
  for (size_t rank = cores.size(); rank < ranks; ++rank) {
    size_t best = 0;
    for (size_t domain = 1; domain < cores.size(); ++domain) {
      if (cores[domain] * (given[best] + 1) > cores[best] * (given[domain] + 1)) best = domain;
    }
    ++given[best];
  }
  return given;
}

}  // namespace

std::vector<Share> DealCores(std::span<const size_t> cores_of_domain, size_t ranks) {
  const size_t domains = cores_of_domain.size();
  std::vector<size_t> starts(domains + 1);
  std::partial_sum(cores_of_domain.begin(), cores_of_domain.end(), starts.begin() + 1);
  std::vector<Share> shares;
  if (ranks < domains) {
    for (size_t rank = 0; rank < ranks; ++rank) {
      shares.push_back({starts[rank * domains / ranks], starts[(rank + 1) * domains / ranks]});
    }
    return shares;
  }
  const std::vector<size_t> given = RanksOfEachDomain(cores_of_domain, ranks);
  for (size_t domain = 0; domain < domains; ++domain) {
    const auto bound = [&](size_t part) {
      return starts[domain] + part * cores_of_domain[domain] / given[domain];
    };
    for (size_t part = 0; part < given[domain]; ++part) {
      shares.push_back({bound(part), bound(part + 1)});
    }
  }
  return shares;
}

uint64_t CpusAskedFor(std::span<const std::string> environment) {
  uint64_t most = 1;
  for (const std::string& entry : environment) {
    const std::pair<absl::string_view, absl::string_view> variable =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    if (variable.first != "OMP_NUM_THREADS" && variable.first != "SLURM_CPUS_PER_TASK") continue;
    // OpenMP takes a number for each level of nesting.
    uint64_t threads = 1;
    for (const absl::string_view level : absl::StrSplit(variable.second, ',')) {
      if (uint32_t count = 0; absl::SimpleAtoi(level, &count) && count != 0) {
        threads = std::min<uint64_t>(threads * count, UINT32_MAX);
      }
    }
    most = std::max(most, threads);
  }
  return most;
}

}  // namespace mpid::daemon
