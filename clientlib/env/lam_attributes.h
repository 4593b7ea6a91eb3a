// The predefined attributes that LAM/MPI and IMPI have beyond the standard's.
#pragma once

#include <optional>

#include "clientlib/core/constants.h"

namespace mpid::lib {

// What LAM_MPI_SSI_COLL points to.
inline constexpr char kCollectivesName[] = "mpid";

// Nothing unless `key` is one of the others, which this process can answer by itself.
std::optional<int> LamAttribute(NamedKeyval key);

}  // namespace mpid::lib
