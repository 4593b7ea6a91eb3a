// Programs rely on short sends being buffered in any number, yet a flood must not take all memory.
// So a sender that is out of credit sends RTS records, marked as starved. Only a receiver that is
// waiting in vain for something else fetches their data, and it adds credit for the next ones.
#pragma once

#include "ops/endpoint/actor.h"
#include "ops/endpoint/link.h"
#include "ops/endpoint/rank_task.h"
#include "ops/endpoint/records.h"

namespace mpid::ops {

// The receiver's side.
void RelieveSenders(Actor& actor);
void OnFill(Actor& actor, Link& link, const FillRecord& record);

// The sender's side.
void OnFetch(Actor& actor, const FetchRecord& record);
// The rank has read the data for the worker.
void OnFillLoaded(Actor& actor, RankTask& task);

}  // namespace mpid::ops
