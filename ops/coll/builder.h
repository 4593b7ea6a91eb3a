// Appends steps to a Plan. Everything that allocates throws shm::SegmentError when memory runs out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "ops/coll/comm_layout.h"
#include "ops/coll/items.h"
#include "ops/coll/plan.h"

namespace mpid::ops::coll {

class Builder {
 public:
  // `plan` is empty, and does not move while the builder is in use.
  Builder(Plan& plan, const CommLayout& comm_layout, Context context, int64_t tag)
      : plan_(plan), comm_layout_(comm_layout), next_scratch_(&plan.scratch_) {
    plan.schedule_->key = {context.On(Plane::kCollective), tag,
                           comm_layout.Number(comm_layout.rank())};
  }

  const CommLayout& comm_layout() const { return comm_layout_; }
  const Tuning& tuning() const { return comm_layout_.tuning(); }

  // How many of `count` items, `bytes` in all, go into each of the fewest even pieces of up to
  // `limit` bytes.
  uint64_t CountInPiece(uint64_t count, uint64_t bytes, uint64_t limit) const {
    if (bytes <= limit) return count;
    return (count - 1) / std::min(tuning().most_pieces, (bytes - 1) / limit + 1) + 1;
  }

  // Both sides know when a message would be empty, and leave it out.
  void Send(int peer, const Buffer& source) {
    if (source.bytes != 0) AppendMessage(StepKind::kSend, peer).source = source;
  }
  void Receive(int peer, const Buffer& target) {
    if (target.bytes != 0) AppendMessage(StepKind::kReceive, peer).target = target;
  }
  // A message that says only that its sender has come this far.
  void SendSignal(int peer) { AppendMessage(StepKind::kSend, peer); }
  void ReceiveSignal(int peer) { AppendMessage(StepKind::kReceive, peer); }

  void Copy(const Buffer& source, const Buffer& target) {
    if (source.bytes == 0 || SameMemory(source, target)) return;
    Step& step = Append(StepKind::kCopy);
    step.source = source;
    step.target = target;
  }

  // For the rank's own block in an exchange, after its sends and receives. A long one is copied in
  // halves, one while the RTS records travel and one while the answers do.
  void CopyAroundReceives(const Buffer& source, const Buffer& target);

  // Says that each message goes straight into the program's block for it.
  void AllowShortMessages() { plan_.allows_short_ = true; }

  // Holds back the next step, if there is one.
  void Wait() { waits_ = true; }
  void WaitForReceives() { waits_for_receives_ = true; }

  // Saves the copies that growing by doubling would leave in the pool.
  void Expect(uint64_t steps) {
    steps += plan_.schedule_->step_count;
    if (steps > plan_.capacity_) GrowTo(steps);
  }
  // The step is valid until the next one is appended.
  Step& Append(StepKind kind) {
    Schedule& schedule = *plan_.schedule_;
    if (schedule.step_count == plan_.capacity_) GrowTo(2 * plan_.capacity_);
    // Not an aggregate's initializer, for which GCC clears the whole step with a slow `rep stos`.
    Step& step = *new (schedule.steps.get() + schedule.step_count++) Step;
    step.kind = kind;
    step.waits = std::exchange(waits_, false);
    step.waits_for_receives = std::exchange(waits_for_receives_, false);
    return step;
  }
  Step& AppendMessage(StepKind kind, int peer) {
    const ProcessId process = comm_layout_.Process(peer);
    Step& step = Append(kind);
    step.source_rank = comm_layout_.Number(peer);
    step.destination = process;
    return step;
  }
  void SetReduction(Reduction reduction, UserReduction user) {
    plan_.reduces_ = true;
    plan_.schedule_->reduction = reduction;
    plan_.schedule_->user_reduction = user;
  }

  // Memory in the segment that lasts as long as the plan. It starts on a cache line.
  Buffer Scratch(uint64_t bytes) { return Buffer::InSegment(Allocate(bytes), bytes); }
  template <typename T>
  T* ScratchArray(uint64_t count) {
    return static_cast<T*>(Allocate(count * sizeof(T)));
  }
  // Copies `source` into new scratch memory.
  Buffer Stage(const Buffer& source) {
    const Buffer copy = Scratch(source.bytes);
    Copy(source, copy);
    return copy;
  }
  // `source`, or where that is faster a copy from which the node's ranks can help themselves.
  // The copy is in `room`, if that is given, and else in new scratch memory.
  Buffer Share(const Buffer& source, const std::optional<Buffer>& room = {}) {
    const bool reachable = source.space == Space::kSegment && !source.layout;
    if (reachable || source.bytes <= comm_layout_.node_limits().queued_bytes) return source;
    if (!room) return Stage(source);
    Copy(source, *room);
    return *room;
  }
  // `bytes` of `flat`, taken in runs of `run` bytes that start `stride` apart.
  Buffer Strided(const Buffer& flat, uint64_t run, int64_t stride, uint64_t bytes);

  // Rewind waits for all steps so far, and then hands out again the scratch memory that was
  // allocated since Mark. That must hold only data of messages, no layouts or arrays.
  using ScratchMark = Plan::Scratch**;
  ScratchMark Mark() const { return next_scratch_; }
  void Rewind(ScratchMark mark) {
    Wait();
    next_scratch_ = mark;
  }

 private:
  void GrowTo(uint64_t capacity);
  void* Allocate(uint64_t bytes);

  Plan& plan_;
  const CommLayout& comm_layout_;
  Plan::Scratch** next_scratch_;
  bool waits_ = false;
  bool waits_for_receives_ = false;
};

}  // namespace mpid::ops::coll
