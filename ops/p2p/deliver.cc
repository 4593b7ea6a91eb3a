#include "ops/p2p/deliver.h"

#include <array>
#include <vector>

#include "ops/reduce/reduce.h"

namespace mpid::ops {
namespace {

void ReduceInOrder(const Schedule& schedule, const Step& step, std::span<const std::byte> incoming,
                   const std::byte* operand, std::byte* out) {
  const uint64_t count = incoming.size() / ElementExtent(schedule.reduction.element);
  if (step.swapped) {
    Reduce(schedule.reduction, operand, incoming.data(), out, count);
  } else {
    Reduce(schedule.reduction, incoming.data(), operand, out, count);
  }
}

}  // namespace

std::span<std::byte> Scratch(int which, uint64_t bytes) {
  thread_local std::array<std::vector<std::byte>, 2> scratch;
  std::vector<std::byte>& room = scratch[static_cast<size_t>(which)];
  if (room.size() < bytes) room.resize(bytes);
  return {room.data(), bytes};
}

void CombineInRank(const Schedule& schedule, const Step& step, uint64_t offset,
                   std::span<const std::byte> incoming) {
  ReduceInOrder(schedule, step, incoming, step.operand.origin() + offset,
                step.target.origin() + offset);
}

bool Combine(Actor& actor, Operation& operation, const Schedule& schedule, const Step& step,
             uint64_t offset, std::span<const std::byte> incoming) {
  if (actor.memory().Sees(step.operand) && actor.memory().Sees(step.target)) {
    CombineInRank(schedule, step, offset, incoming);
    return true;
  }
  RankTask task{.kind = RankTaskKind::kCombine,
                .operation = shm::RefTo(&operation),
                .buffer = step.target,
                .offset = offset,
                .bytes = incoming.size(),
                .step = shm::RefTo(&step),
                .schedule = shm::RefTo(&schedule)};
  const std::span<std::byte> result = Scratch(1, incoming.size());
  if (!actor.Read(step.operand, offset, result)) {
    actor.AssignRankTask(task, incoming.data());
    return false;
  }
  ReduceInOrder(schedule, step, incoming, result.data(), result.data());
  if (actor.Write(step.target, offset, result)) return true;
  // Part of the operand may be overwritten by now, so the rank gets the result.
  task.kind = RankTaskKind::kStore;
  actor.AssignRankTask(task, result.data());
  return false;
}

bool DeliverAnywhere(Actor& actor, Operation& receive, uint64_t offset,
                     std::span<const std::byte> data) {
  if (receive.step) {
    return Combine(actor, receive, *receive.parent->schedule, *receive.step, offset, data);
  }
  return actor.Store(receive, receive.buffer, receive.skip + offset, data);
}

}  // namespace mpid::ops
