// The origin's side of an access: see access.h.
#pragma once

#include "ops/endpoint/actor.h"
#include "ops/rma/access.h"

namespace mpid::ops {

void StartAccess(Actor& actor, Operation& operation);
// Sends the fragments that the link has room for.
void SendAccesses(Actor& actor, Link& link);
void OnAnswer(Actor& actor, Link& link, const AnswerRecord& record);
void OnAccessRankTaskDone(Actor& actor, RankTask& task);

}  // namespace mpid::ops
