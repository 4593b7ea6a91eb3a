// Reads the small files that users write for mpiexec: host files and lists of programs.
#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace mpid::launcher {

// Calls `take` with each line, whatever ends it. An error gains the file's name and the line's
// number.
absl::Status ForEachLine(const std::string& path,
                         const std::function<absl::Status(absl::string_view)>& take);

}  // namespace mpid::launcher
