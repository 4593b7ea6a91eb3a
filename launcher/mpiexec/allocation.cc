#include "launcher/mpiexec/allocation.h"

#include <cstdlib>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace mpid::launcher {
namespace {

using Names = std::vector<std::string>;
using TwoParts = std::pair<absl::string_view, absl::string_view>;

absl::string_view Variable(const char* name) { return absl::NullSafeStringView(getenv(name)); }

// Each of `stems`, followed by each number of `ranges`, such as "01-03,7".
std::optional<Names> AppendNumbers(const Names& stems, absl::string_view ranges) {
  Names names;
  for (const std::string& stem : stems) {
    for (const absl::string_view range : absl::StrSplit(ranges, ',')) {
      const TwoParts ends = absl::StrSplit(range, absl::MaxSplits('-', 1));
      uint32_t first = 0;
      uint32_t last = 0;
      if (!absl::SimpleAtoi(ends.first, &first) ||
          !absl::SimpleAtoi(ends.second.empty() ? ends.first : ends.second, &last) ||
          last < first || names.size() + (last - first) >= proto::kMaxRanks) {
        return std::nullopt;
      }
      for (uint64_t number = first; number <= last; ++number) {
        names.push_back(absl::StrFormat("%s%0*d", stem, ends.first.size(), number));
      }
    }
  }
  return names;
}

// "login,rack[1-2]n[01-03,7]".
std::optional<Names> ExpandNodeList(absl::string_view list) {
  Names all;
  std::optional<Names> current = Names{""};
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ',') {
      if (current->front().empty()) return std::nullopt;
      all.insert(all.end(), current->begin(), current->end());
      current = Names{""};
    } else if (list[at] == '[') {
      const size_t close = list.find(']', at);
      if (close == list.npos) return std::nullopt;
      current = AppendNumbers(*current, list.substr(at + 1, close - at - 1));
      if (!current) return std::nullopt;
      at = close;
    } else {
      for (std::string& name : *current) name += list[at];
    }
  }
  return all;
}

// "4(x2),1". Empty unless it has a count for each of `nodes`.
std::vector<uint32_t> ExpandCounts(absl::string_view list, size_t nodes) {
  std::vector<uint32_t> counts;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    const TwoParts parts = absl::StrSplit(absl::StripSuffix(item, ")"), "(x");
    uint32_t count = 0;
    uint32_t times = 1;
    if (!absl::SimpleAtoi(parts.first, &count) || count == 0 || count > proto::kMaxRanks ||
        !(parts.second.empty() || absl::SimpleAtoi(parts.second, &times)) ||
        counts.size() + times > nodes) {
      return {};
    }
    counts.insert(counts.end(), times, count);
  }
  if (counts.size() != nodes) counts.clear();
  return counts;
}

absl::Status AddSlurmNodes(absl::string_view list, Hosts& hosts) {
  const std::optional<Names> names = ExpandNodeList(list);
  if (!names) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read SLURM_JOB_NODELIST, '", proto::Printable(list), "'"));
  }
  std::vector<uint32_t> slots = ExpandCounts(Variable("SLURM_TASKS_PER_NODE"), names->size());
  // Inside a step, that is the step's, which may have fewer nodes.
  if (slots.empty()) slots = ExpandCounts(Variable("SLURM_JOB_CPUS_PER_NODE"), names->size());
  if (slots.empty()) {
    return absl::InvalidArgumentError(
        "neither SLURM_TASKS_PER_NODE nor SLURM_JOB_CPUS_PER_NODE has a count for each node of "
        "SLURM_JOB_NODELIST");
  }
  for (size_t node = 0; node < slots.size(); ++node) {
    hosts.Add({.name = (*names)[node], .slots = slots[node]});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Allocation> AllocationFromEnvironment() {
  Allocation allocation;
  if (const absl::string_view list = Variable("SLURM_JOB_NODELIST"); !list.empty()) {
    allocation.is_slurms = true;
    if (absl::Status added = AddSlurmNodes(list, allocation.hosts); !added.ok()) return added;
    return allocation;
  }
  for (const char* name : {"PBS_NODEFILE", "LSB_DJOB_HOSTFILE"}) {
    if (Variable(name).empty()) continue;
    const absl::Status added = AddHostFile(std::string(Variable(name)), allocation.hosts);
    if (added.ok()) break;
    return absl::InvalidArgumentError(absl::StrCat(name, ": ", added.message()));
  }
  return allocation;
}

}  // namespace mpid::launcher
