#pragma once

#include <cstdint>

#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

// The number that mpictl and traces know a datatype by. A predefined type's is below 1000, and the
// same in every process. No two types that exist at once in a process have the same.
inline int32_t TypeId(const Datatype& type) {
  constexpr HandleId kFirstDerived = 1000;
  constexpr HandleId kSlotAndGeneration = (1U << 27) - 1;
  return static_cast<int32_t>(type.predefined() ? type.id()
                                                : kFirstDerived + (type.id() & kSlotAndGeneration));
}

}  // namespace mpid::lib
