// A status's bytes, counted in a datatype's terms (MPI 5.0, sections 3.2.5 and 5.1.11).
#pragma once

#include <cstdint>

#include "clientlib/core/status.h"
#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

// Whole elements, or kUndefined.
inline int64_t GetCount(const Status& status, const Datatype& type) {
  if (type.size() == 0) return 0;
  return status.bytes % type.size() == 0 ? status.bytes / type.size() : kUndefined;
}

// Basic elements, or kUndefined.
int64_t GetElements(const Status& status, const Datatype& type);
void StatusSetElements(Status& status, const Datatype& type, int64_t elements);

}  // namespace mpid::lib
