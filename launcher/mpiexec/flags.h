// Every option of mpiexec, in Open MPI's spelling and MPICH's. One table applies and describes
// them.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "launcher/mpiexec/options.h"

namespace mpid::launcher {

inline constexpr char kTimeoutVariable[] = "MPIEXEC_TIMEOUT";

// One use of a flag.
struct Use {
  absl::string_view name;
  absl::string_view value;
  absl::string_view second_value;
  Options& options;
  ProgramOptions& program;  // The one that follows.
};

struct Flag {
  std::vector<absl::string_view> names;  // Each is taken with one dash or two.
  absl::string_view value;               // A word for each value that it takes.
  absl::string_view description;
  absl::Status (*apply)(const Use&);
};

// Null if there is none.
const Flag* FindFlag(absl::string_view name);

}  // namespace mpid::launcher
