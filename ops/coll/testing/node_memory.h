// The memory that a node of a job too large to run would keep after an all-to-all of long blocks.
// One rank's schedule, links and cells are really made, and what they take is multiplied.
#pragma once

#include <cstdint>

namespace mpid::ops::coll {

void ReportNodeMemory(uint32_t nodes, uint32_t ranks_per_node);

}  // namespace mpid::ops::coll
