#include "daemon/worker/launch/ancestry.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"

namespace mpid::daemon {
namespace {

pid_t ParentOf(pid_t process) {
  std::ifstream status(absl::StrCat("/proc/", process, "/status"));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

// The latest first.
std::vector<pid_t> AncestorsOf(pid_t process) {
  std::vector<pid_t> line;
  while ((process = ParentOf(process)) > 1) line.push_back(process);
  return line;
}

}  // namespace

pid_t CommonAncestor(const std::vector<pid_t>& processes) {
  std::vector<pid_t> shared = AncestorsOf(processes.at(0));
  for (const pid_t process : processes) {
    const std::vector<pid_t> own = AncestorsOf(process);
    shared.erase(shared.begin(), std::ranges::find_first_of(shared, own));
  }
  return shared.empty() ? 0 : shared.front();
}

}  // namespace mpid::daemon
