#include "ops/coll/testing/simulator.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "ops/coll/items.h"
#include "ops/datatype/layout.h"
#include "ops/reduce/reduce.h"

namespace mpid::ops::coll {
namespace {

using Bytes = std::vector<std::byte>;

Bytes Read(const Buffer& buffer) {
  Bytes bytes(buffer.bytes);
  if (buffer.layout) {
    Pack(*buffer.layout, buffer.origin(), 0, buffer.bytes, bytes.data());
  } else {
    std::copy_n(buffer.origin(), buffer.bytes, bytes.data());
  }
  return bytes;
}

void Write(const Bytes& bytes, const Buffer& buffer) {
  if (buffer.layout) {
    Unpack(*buffer.layout, buffer.origin(), 0, buffer.bytes, bytes.data());
  } else {
    std::copy_n(bytes.data(), buffer.bytes, buffer.origin());
  }
}

class Simulation {
 public:
  Simulation(std::span<const Plan> plans, std::mt19937_64& random)
      : plans_(plans), random_(random), ranks_(plans.size()) {}

  void Run() {
    for (uint32_t rank = 0; rank < ranks_.size(); ++rank) events_.push_back({.rank = rank});
    while (!events_.empty()) {
      std::swap(events_[random_() % events_.size()], events_.back());
      const Event event = std::move(events_.back());
      events_.pop_back();
      if (event.send.step == nullptr) {
        Advance(event.rank);
      } else {
        Deliver(event.send, event.receive);
      }
    }
    for (uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      Require(ranks_[rank].sends + ranks_[rank].receives == 0, rank, "deadlock");
    }
  }

 private:
  struct Rank {
    uint64_t next = 0;
    int sends = 0;
    int receives = 0;
    bool blocked = false;
  };
  // One end of a message, and what its buffer must still hold when the message moves.
  struct End {
    uint32_t rank = 0;
    const Step* step = nullptr;
    Bytes contents;
  };
  // A message that can move, or else a rank that can start a step.
  struct Event {
    uint32_t rank = 0;
    End send;
    End receive;
  };
  struct Channel {
    std::deque<End> sends;
    std::deque<End> receives;
  };

  void Require(bool condition, uint32_t rank, const char* fault) const {
    if (condition) return;
    throw std::logic_error(std::string(fault) + " in process " + std::to_string(rank) +
                           ", before step " + std::to_string(ranks_[rank].next));
  }

  void Advance(uint32_t self) {
    Rank& rank = ranks_[self];
    const Schedule& schedule = plans_[self].schedule();
    if (rank.next == schedule.step_count) return;
    const Step& step = schedule.steps.get()[rank.next];
    rank.blocked = (step.waits && rank.sends != 0) ||
                   ((step.waits || step.waits_for_receives) && rank.receives != 0);
    if (rank.blocked) return;
    Start(self, schedule, step);
    ++rank.next;
    events_.push_back({.rank = self});
  }

  void Start(uint32_t self, const Schedule& schedule, const Step& step) {
    const uint32_t peer = step.destination.rank;
    switch (step.kind) {
      case StepKind::kSend:
        ++ranks_[self].sends;
        channels_[{self, peer}].sends.push_back({self, &step, Read(step.source)});
        Match(channels_[{self, peer}]);
        break;
      case StepKind::kReceive:
      case StepKind::kReceiveReduce:
        ++ranks_[self].receives;
        // Whoever reads the target too early gets rubbish.
        if (step.kind == StepKind::kReceive || !SameMemory(step.target, step.operand)) {
          Write(Bytes(step.target.bytes, std::byte{0xa5}), step.target);
        }
        channels_[{peer, self}].receives.push_back({self, &step, Read(step.target)});
        Match(channels_[{peer, self}]);
        break;
      case StepKind::kCopy:
        Require(step.source.bytes == step.target.bytes, self, "copy of the wrong size");
        Write(Read(step.source), step.target);
        break;
      case StepKind::kReduce:
        Require(!step.source.layout, self, "reduction with a layout");
        ReduceInto(self, step.source.origin(), step);
        break;
      case StepKind::kUserReduce:
        schedule.user_reduction.apply(schedule.user_reduction.state, step.source, step.target,
                                      step.count);
        break;
    }
  }

  void ReduceInto(uint32_t self, const std::byte* message, const Step& step) const {
    Require(!step.operand.layout && !step.target.layout, self, "reduction with a layout");
    const Reduction reduction = plans_[self].schedule().reduction;
    const std::byte* own = step.operand.origin();
    ops::Reduce(reduction, step.swapped ? own : message, step.swapped ? message : own,
                step.target.origin(), step.target.bytes / ElementExtent(reduction.element));
  }

  void Match(Channel& channel) {
    if (channel.sends.empty() || channel.receives.empty()) return;
    events_.push_back({0, std::move(channel.sends.front()), std::move(channel.receives.front())});
    channel.sends.pop_front();
    channel.receives.pop_front();
  }

  void Deliver(const End& send, const End& receive) {
    const Step& step = *receive.step;
    const MatchKey& key = plans_[send.rank].schedule().key;
    Require(key.source == step.source_rank && key.tag == plans_[receive.rank].schedule().key.tag,
            receive.rank, "message with the wrong key");
    Require(send.contents.size() == step.target.bytes, receive.rank, "message of the wrong size");
    Require(Read(send.step->source) == send.contents, send.rank, "write to a buffer being sent");
    Require(Read(step.target) == receive.contents, receive.rank,
            "write to a buffer being received");
    if (step.kind == StepKind::kReceive) {
      Write(send.contents, step.target);
    } else {
      ReduceInto(receive.rank, send.contents.data(), step);
    }
    --ranks_[send.rank].sends;
    --ranks_[receive.rank].receives;
    for (const uint32_t rank : {send.rank, receive.rank}) {
      if (std::exchange(ranks_[rank].blocked, false)) events_.push_back({.rank = rank});
    }
  }

  std::span<const Plan> plans_;
  std::mt19937_64& random_;
  std::vector<Rank> ranks_;
  std::vector<Event> events_;
  std::map<std::pair<uint32_t, uint32_t>, Channel> channels_;
};

}  // namespace

void Simulate(std::span<const Plan> plans, std::mt19937_64& random) {
  Simulation(plans, random).Run();
}

}  // namespace mpid::ops::coll
