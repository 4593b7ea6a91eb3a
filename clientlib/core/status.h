#pragma once

#include <cstdint>
#include <optional>

#include "clientlib/core/constants.h"

namespace mpid::lib {

// What an MPI_Status says.
struct Status {
  // For a null or inactive request.
  static Status Empty() { return {.error = ErrorClass::kSuccess}; }

  int source = kAnySource;
  int tag = kAnyTag;
  int64_t bytes = 0;
  bool cancelled = false;
  // Without one the program's MPI_ERROR field stays as it is, which most calls require.
  std::optional<ErrorClass> error;
};

}  // namespace mpid::lib
