#include "daemon/net/outbound.h"

#include <bit>

#include "tuning/tuning.h"

namespace mpid::daemon {
namespace {

std::pair<uint64_t, uint64_t> PairOf(ops::ProcessId from, ops::ProcessId to) {
  return {std::bit_cast<uint64_t>(from), std::bit_cast<uint64_t>(to)};
}

}  // namespace

Outbound::Link& Outbound::LinkTo(uint32_t node) {
  if (latest_ == nullptr || latest_->node != node) {
    latest_ = &links_[node];
    latest_->node = node;
  }
  return *latest_;
}

// A link keeps no memory between its batches, since there may be thousands.
Batch& Outbound::BatchOf(Link& link) {
  if (!std::exchange(link.has_batch, true)) {
    with_batches_.push_back(&link);
    link.batch = std::move(spare_);
    spare_.clear();
  }
  return link.batch;
}

bool Outbound::TryQueue(Link& link, const Frame& frame) {
  const Pair pair = PairOf(frame.from, frame.to);
  Flow& flow = link.flows[pair];
  if (std::exchange(flow.passed_since, link.turns_taken) != link.turns_taken) flow.passed = 0;
  flow.passed += frame.body.size();
  if (flow.ordered.empty() && flow.passed <= tuning::kLargestBatched) return false;
  if (flow.empty()) link.turns.push_back(pair);
  if (flow.ordered.empty() || flow.ordered.back().cell != nullptr ||
      flow.ordered.back().frames.size() >= tuning::kFullBatch / 2) {
    flow.ordered.emplace_back();
  }
  AppendFrame(frame, flow.ordered.back().frames);
  return true;
}

void Outbound::Add(uint32_t node, const Frame& frame) {
  Link& link = LinkTo(node);
  if (link.is_busy && TryQueue(link, frame)) return;
  AppendFrame(frame, BatchOf(link));
  if (link.batch.size() >= tuning::kFullBatch) SendBatch(link);
}

void Outbound::Add(uint32_t node, ops::Cell& cell) {
  Link& link = LinkTo(node);
  if (!link.is_busy) return Lend(link, cell);
  const Pair pair = PairOf(cell.from, cell.to);
  Flow& flow = link.flows[pair];
  if (flow.empty()) link.turns.push_back(pair);
  if (cell.record().kind() == static_cast<uint8_t>(ops::RecordKind::kData)) {
    flow.fragments.push_back(&cell);
  } else {
    flow.ordered.push_back({&cell});
  }
}

void Outbound::NoteRoom(Link& link) {
  if (link.is_busy || wires_.HasRoom(link.node)) return;
  link.is_busy = true;
  busy_.push_back(&link);
}

void Outbound::SendBatch(Link& link) {
  if (link.batch.empty()) return;
  wires_.Send(link.node, link.batch);
  NoteRoom(link);
}

void Outbound::Lend(Link& link, ops::Cell& cell) {
  wires_.Lend(link.node, link.batch, cell);
  NoteRoom(link);
}

void Outbound::TakeTurn(Link& link, Flow& flow) {
  ++link.turns_taken;
  if (flow.ordered.empty()) {
    Lend(link, *flow.fragments.front());
    return flow.fragments.pop_front();
  }
  if (const Parcel& parcel = flow.ordered.front(); parcel.cell != nullptr) {
    Lend(link, *parcel.cell);
  } else {
    Batch& batch = BatchOf(link);
    batch.insert(batch.end(), parcel.frames.begin(), parcel.frames.end());
    if (batch.size() >= tuning::kFullBatch) SendBatch(link);
  }
  flow.ordered.pop_front();
}

bool Outbound::Flush() {
  bool moved = false;
  std::erase_if(busy_, [&](Link* link) {
    for (; wires_.HasRoom(link->node); moved = true) {
      if (link->turns.empty()) {
        link->flows.clear();
        link->is_busy = false;
        return true;
      }
      Flow& flow = link->flows.at(link->turns.front());
      TakeTurn(*link, flow);
      if (flow.empty()) {
        link->turns.pop_front();
      } else {
        link->turns.splice(link->turns.end(), link->turns, link->turns.begin());
      }
    }
    return false;
  });
  for (Link* link : with_batches_) {
    SendBatch(*link);
    link->has_batch = false;
    spare_ = std::exchange(link->batch, {});
  }
  with_batches_.clear();
  return moved;
}

void Outbound::Hasten(const std::function<bool(ops::ProcessId)>& is_sender) {
  for (Link* link : busy_) {
    std::erase_if(link->turns, [&](const Pair& pair) {
      if (!is_sender(std::bit_cast<ops::ProcessId>(pair.first))) return false;
      for (Flow& flow = link->flows.at(pair); !flow.empty();) TakeTurn(*link, flow);
      return true;
    });
  }
  Flush();
}

}  // namespace mpid::daemon
