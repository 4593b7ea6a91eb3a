// Ends the operations that a lost process or a banned context dooms.
//
// A loss takes three steps. Its notice waits until all that the process sent has been handled, so
// that what it had finished stays finished. Then nothing new starts with it, its locks are taken
// from it, and the rank is told by a rank task. Rank tasks are done in order, so after that one
// none is left that could touch a buffer, and the operations are given back.
//
// A ban needs no such care, because the peers live: a send is cancelled in the usual way, and what
// has been matched runs to its end.
#pragma once

#include "ops/endpoint/actor.h"

namespace mpid::ops {

void OnNotice(Actor& actor, const Notice& notice);
// For OperationKind::kLoss, once nothing from the process is left in the inbox.
void OnLossDrained(Actor& actor, Operation& loss);
void OnNoticeRankTaskDone(Actor& actor, RankTask& task);

// As Troubles::AddBan.
void Ban(Actor& actor, Context context, Fault fault);

// Ends an operation that has begun but is in no queue yet, if it cannot succeed.
bool StrikeIfDoomed(Actor& actor, Operation& operation);

}  // namespace mpid::ops
