// The target's side of an access: see access.h.
#pragma once

#include "ops/endpoint/actor.h"
#include "ops/rma/access.h"

namespace mpid::ops {

void OnAccess(Actor& actor, Link& link, const AccessRecord& record);
// The peer is lost. Its shared locks are released. An exclusive one is never granted again, since
// what it guards may be half changed.
void BreakLocksOf(Actor& actor, Link& link);

// For RankTaskKind::kAccess: in the rank, and then under the baton.
void ApplyAccessInRank(RankTask& task);
void AnswerAccessRankTask(Actor& actor, RankTask& task);

}  // namespace mpid::ops
