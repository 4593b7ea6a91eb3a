// How mpictl speaks.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "proto/job_spec.h"

namespace mpid::launcher {

inline void Say(absl::string_view text) {
  fprintf(stderr, "mpictl: %s\n", proto::Printable(text).c_str());
}

inline absl::Status Print(const std::string& text) {
  if (fputs(text.c_str(), stdout) >= 0 && fflush(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write the list");
}

}  // namespace mpid::launcher
