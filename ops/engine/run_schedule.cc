#include "ops/engine/run_schedule.h"

#include <algorithm>

#include "ops/coll/schedule.h"
#include "ops/engine/faults.h"
#include "ops/p2p/deliver.h"
#include "ops/p2p/receive.h"
#include "ops/p2p/send.h"

namespace mpid::ops {
namespace {

uint64_t BytesOf(const Step& step) { return std::min(step.source.bytes, step.target.bytes); }

void LeaveStepToRank(Actor& actor, Operation& run, const Step& step) {
  run.awaits_rank_task = true;
  actor.AssignRankTask({.kind = RankTaskKind::kStep,
                        .operation = shm::RefTo(&run),
                        .offset = run.moved,
                        .step = shm::RefTo(&step),
                        .schedule = run.schedule});
}

void RunSliceInWorker(Actor& actor, Operation& run, const Step& step) {
  const uint64_t bytes = std::min(tuning::kSliceBytes, BytesOf(step) - run.moved);
  if (step.kind == StepKind::kCopy) {
    if (!CopyRange(actor, actor.memory(), step.source, step.target, run.moved, bytes)) {
      return LeaveStepToRank(actor, run, step);
    }
  } else if (bytes != 0) {
    const std::span<std::byte> source = Scratch(0, bytes);
    if (!actor.Read(step.source, run.moved, source)) return LeaveStepToRank(actor, run, step);
    run.awaits_rank_task = !Combine(actor, run, *run.schedule, step, run.moved, source);
  }
  run.moved += bytes;
}

// Whether the step has ended.
bool RunLocalStep(Actor& actor, Operation& run, const Step& step) {
  if (step.source.bytes > step.target.bytes) run.fault = Fault::kTruncated;
  if (actor.is_rank()) {
    RunStepInRank(*run.schedule, step, run.moved);
    return true;
  }
  RunSliceInWorker(actor, run, step);
  return !run.awaits_rank_task && run.moved == BytesOf(step);
}

Operation& NewChild(Actor& actor, Operation& run) {
  actor.Begin();
  ++run.in_flight;
  return Operation::In(actor.pool().Allocate(sizeof(Operation)));
}

void StartSendStep(Actor& actor, Operation& run, const Step& step) {
  Link& link = actor.LinkTo(step.destination);
  const Sender sender = actor.is_rank() ? Sender::kCollective : Sender::kWaits;
  if (!IsFarAhead(actor, link, step.source.bytes) &&
      TrySendEager(actor, actor, link, run.schedule->key, step.source, sender)) {
    return;
  }
  Operation& send = NewChild(actor, run);
  send.PrepareSend(step.destination, run.schedule->key, step.source, false);
  send.parent = shm::RefTo(&run);
  SendRts(actor, link, send, sender);
}

MatchKey PatternOf(const Schedule& schedule, const Step& step) {
  return {schedule.key.context, MatchedPartOf(schedule.key.tag), step.source_rank};
}

void StartReceiveStep(Actor& actor, Operation& run, const Step& step) {
  Operation& receive = NewChild(actor, run);
  ++run.receives_in_flight;
  receive.PrepareReceive(PatternOf(*run.schedule, step), step.target, step.destination);
  receive.parent = shm::RefTo(&run);
  if (step.kind == StepKind::kReceiveReduce) receive.step = shm::RefTo(&step);
  StartReceive(actor, receive);
}

// Whether the next step may follow.
bool StartStep(Actor& actor, Operation& run, const Step& step) {
  switch (step.kind) {
    case StepKind::kSend:
      StartSendStep(actor, run, step);
      return true;
    case StepKind::kReceive:
    case StepKind::kReceiveReduce:
      StartReceiveStep(actor, run, step);
      return true;
    case StepKind::kCopy:
    case StepKind::kReduce:
      return RunLocalStep(actor, run, step);
    case StepKind::kUserReduce:
      // Even the rank runs the program's code only after it has put the baton down.
      LeaveStepToRank(actor, run, step);
      return false;
  }
  return false;
}

bool MustWait(const Operation& run, const Step& step) {
  return run.awaits_rank_task || (step.waits && run.in_flight != 0) ||
         (step.waits_for_receives && run.receives_in_flight != 0);
}

// Whether the step would wait for a lost process.
bool IsDoomed(const Actor& actor, const Schedule& schedule, const Step& step) {
  const bool receives = step.kind == StepKind::kReceive || step.kind == StepKind::kReceiveReduce;
  return (step.kind == StepKind::kSend || receives) &&
         actor.endpoint().troubles.IsLost(step.destination) &&
         !(receives && actor.FindUnexpected(PatternOf(schedule, step)) != nullptr);
}

// Stops a schedule that cannot succeed, so that it passes on no wrong data. It ends as soon as its
// steps in flight have. The communicator's other collectives would find stray messages, so they
// are banned.
[[gnu::cold]] bool Interrupt(Actor& actor, Operation& run) {
  const Endpoint& endpoint = actor.endpoint();
  const Schedule& schedule = *run.schedule;
  run.fault = std::max(run.fault, endpoint.troubles.BanOn(schedule.key.context));
  if (!IsInterruption(run.fault)) {
    if (run.next_step >= schedule.step_count ||
        !IsDoomed(actor, schedule, schedule.steps.get()[run.next_step])) {
      return false;
    }
    run.fault = Fault::kLost;
  }
  Ban(actor, schedule.key.context, run.fault);
  run.queued = false;
  if (run.in_flight == 0 && !run.awaits_rank_task) {
    --actor.endpoint().schedules;
    actor.Strike(run, run.fault);
  }
  return true;
}

}  // namespace

void StartSchedule(Actor& actor, Operation& run) {
  ++actor.endpoint().schedules;
  run.next_step = 0;
  run.moved = 0;
  run.in_flight = 0;
  run.receives_in_flight = 0;
  run.awaits_rank_task = false;
  AdvanceSchedule(actor, run);
}

void AdvanceSchedule(Actor& actor, Operation& run) {
  const Schedule& schedule = *run.schedule;
  run.queued = true;  // Steps that end at once must not queue it.
  for (const bool troubled = actor.endpoint().troubles.any();; ++run.next_step, run.moved = 0) {
    if (troubled && Interrupt(actor, run)) return;
    if (run.next_step == schedule.step_count) break;
    const Step& step = schedule.steps.get()[run.next_step];
    if (MustWait(run, step)) break;
    if (!StartStep(actor, run, step)) {
      run.queued = false;
      if (!run.awaits_rank_task) actor.MakeRunnable(run);
      return;
    }
    actor.Count(Work::kSteps);
  }
  run.queued = false;
  if (run.next_step != schedule.step_count || run.in_flight != 0) return;
  --actor.endpoint().schedules;
  actor.Complete(run);
}

void RunStepInRank(const Schedule& schedule, const Step& step, uint64_t offset) {
  if (step.kind == StepKind::kUserReduce) {
    const UserReduction& user = schedule.user_reduction;
    user.apply(user.state, step.source, step.target, step.count);
    return;
  }
  const uint64_t bytes = BytesOf(step) - offset;
  if (step.kind == StepKind::kCopy) {
    const RankMemory memory = RankMemory::Own();
    CopyRange(memory, memory, step.source, step.target, offset, bytes);
  } else {
    CombineInRank(schedule, step, offset, {step.source.origin() + offset, bytes});
  }
}

void OnScheduleRankTaskDone(Actor& actor, const RankTask& task) {
  Operation& run = *task.operation;
  run.awaits_rank_task = false;
  if (task.kind == RankTaskKind::kStep) {
    ++run.next_step;
    run.moved = 0;
  }
  actor.MakeRunnable(run);
}

}  // namespace mpid::ops
