// Runs collectives' schedules; ops/coll/schedule.h says what their steps mean.
#pragma once

#include "ops/endpoint/actor.h"

namespace mpid::ops {

void StartSchedule(Actor& actor, Operation& run);
// Starts the steps that can start.
void AdvanceSchedule(Actor& actor, Operation& run);

// In the rank, for RankTaskKind::kStep.
void RunStepInRank(const Schedule& schedule, const Step& step, uint64_t offset);
void OnScheduleRankTaskDone(Actor& actor, const RankTask& task);

}  // namespace mpid::ops
