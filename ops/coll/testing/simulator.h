// Runs the schedules of all ranks in one process, in a random order and as unkindly as
// schedule.h allows: no send is buffered, and a message moves at any moment while both of its ends
// are in flight.
#pragma once

#include <random>
#include <span>

#include "ops/coll/plan.h"

namespace mpid::ops::coll {

// Plan i belongs to the process whose rank in its world is i.
// Throws std::logic_error for a deadlock, a message of the wrong size, or a step that touches a
// buffer while a message is using it.
void Simulate(std::span<const Plan> plans, std::mt19937_64& random);

}  // namespace mpid::ops::coll
