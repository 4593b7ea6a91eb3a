// Lists of hosts, as Open MPI, MPICH and LAM write them in options and files.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/job_spec.h"

namespace mpid::launcher {

struct Host {
  std::string name;
  uint32_t slots = 1;
  uint32_t max_slots = proto::kMaxRanks;
  bool counted = false;  // Whether the user gave `slots`, or repeated the name.
};

// In the order of first mention. A host that is added again gains slots.
class Hosts {
 public:
  void Add(const Host& host);
  // In any case, and under any name for this machine.
  const Host* Find(const std::string& name) const;
  const std::vector<Host>& all() const { return hosts_; }
  bool empty() const { return hosts_.empty(); }

 private:
  std::vector<Host> hosts_;
  std::map<std::string, size_t> index_of_key_;
};

// "a:2,b".
absl::Status AddHostList(absl::string_view list, Hosts& hosts);
// Lines such as "a", "a:2", "a slots=2 max_slots=4" and "a cpu=2".
absl::Status AddHostFile(const std::string& path, Hosts& hosts);

// Judged by the name alone, or by an address in numbers: nothing is looked up.
bool IsThisMachine(const std::string& name);

}  // namespace mpid::launcher
