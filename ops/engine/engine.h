// The engine: what the holder of an endpoint's baton can do. The rank and the worker call the same
// functions, from rank_driver.h and worker_driver.h.
#pragma once

#include "ops/endpoint/actor.h"

namespace mpid::ops {

// `data`, if given, is a copy of a send's bytes that is easier to reach than its buffer.
void Start(Actor& actor, Operation& operation, const Buffer* data = nullptr);
void Cancel(Actor& actor, Operation& operation);

// Handles a record from each sender, and what was runnable. False if there was nothing.
bool Progress(Actor& actor);

// The rank runs a chore without the baton, and whoever holds it then hears of that.
void RunChore(Chore& chore);
void FinishChore(Actor& actor, Chore& chore);

}  // namespace mpid::ops
