#include "daemon/net/gateway.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "daemon/net/frame.h"
#include "daemon/net/lanes.h"
#include "ops/endpoint/forget.h"
#include "tuning/tuning.h"

namespace mpid::daemon {

Gateway::Gateway(const ops::Site& site, uint32_t lane, OpenTransport open, TransportOptions options,
                 LinkWatch::Events events)
    : site_(site),
      lane_(lane),
      mailbox_(site.node().gateways()[lane]),
      open_(std::move(open)),
      options_(std::move(options)),
      watch_(site.node(), std::move(events)),
      inbound_(site),
      has_addresses_(site.node().node_count == 1),
      crossings_(site.node().node_count) {
  if (site.node().node_count == 1) return;
  options_.self = LaneId{site.node().options.node, lane}.peer();
  options_.expected_peers = site.node().node_count - 1;
  options_.on_batch = std::bind_front(&Gateway::OnBatch, this);
  options_.blocks = {
      .find_room = std::bind_front(&Inbound::FindRoom, &inbound_),
      .on_arrival = std::bind_front(&Gateway::OnBlock, this),
      .on_return = [this](std::byte* record) { GiveBack(ops::Cell::Holding(record)); }};
  Open();
}

void Gateway::Open() {
  transport_ = open_(options_);
  direct_ = std::make_unique<DirectAccesses>(site_.node(), *transport_, inbound_);
  address_ = transport_->address();
}

void Gateway::AddTcp() {
  options_.may_omit_tcp = false;
  Open();
  Summon();  // It has another descriptor to sleep on.
}

void Gateway::OpenToOtherJobs(ForeignLinks::Options options) {
  options.on_batch = [this](std::span<const std::byte> batch) {
    bytes_received_.Add(batch.size());
    inbound_.Distribute(Inbound::kOtherJob, batch);
  };
  foreign_ = std::make_unique<ForeignLinks>(std::move(options));
}

void Gateway::AddSentAndReceived(std::span<std::pair<uint64_t, uint64_t>> bytes) const {
  for (size_t node = 0; node < crossings_.size(); ++node) {
    bytes[node].first += crossings_[node].sent.value();
    bytes[node].second += crossings_[node].received.value();
  }
}

void Gateway::SetAddresses(std::shared_ptr<const Addresses> addresses) {
  {
    const std::lock_guard lock(addresses_lock_);
    new_addresses_ = std::move(addresses);
  }
  Summon();
}

uint64_t Gateway::PeerAt(uint32_t node) const {
  return LaneId{node, LaneReachedBy(lane_, (*addresses_)[node].size())}.peer();
}

bool Gateway::IsPeer(uint64_t peer) const {
  const LaneId id = LaneId::Of(peer);
  return id.peer() == peer && IsOfThisJob(id.node) && id.lane < (*addresses_)[id.node].size() &&
         (peer == PeerAt(id.node) || LaneReachedBy(id.lane, site_.node().options.lanes) == lane_);
}

LaneId Gateway::SenderOf(uint64_t peer) const {
  if (!IsPeer(peer))
    throw std::runtime_error(
        "malformed data has come from the network, in the name of no lane of the job");
  return LaneId::Of(peer);
}

void Gateway::ForEachPeerAt(uint32_t node, const std::function<void(uint64_t)>& visit) const {
  for (uint32_t lane = 0; lane < (*addresses_)[node].size(); ++lane) {
    const uint64_t peer = LaneId{node, lane}.peer();
    if (IsPeer(peer)) visit(peer);
  }
}

// UCX 1.13 aborts if a peer dies just after greeting a worker that had no endpoint for it yet. So
// all endpoints are made before the transport first makes progress.
bool Gateway::TakeAddresses() {
  const std::lock_guard lock(addresses_lock_);
  if (!new_addresses_) return false;
  addresses_ = std::move(new_addresses_);
  const ops::Node& own = site_.node();
  const bool at_once = own.options.survives || own.node_count <= tuning::kMostNodesLinkedAtOnce;
  for (uint32_t node = 0; node < own.node_count; ++node) {
    if (watch_.IsSevered(node)) continue;
    ForEachPeerAt(node, [&](uint64_t peer) {
      transport_->AddPeer(peer, (*addresses_)[node][LaneId::Of(peer).lane], options_.secret);
      if (at_once) transport_->OpenEarly(peer);
    });
  }
  if (own.options.survives) watch_.CallRoll();
  return has_addresses_ = true;
}

bool Gateway::Progress() {
  mailbox_.AnswerSummons();
  bool advanced = (has_addresses_ || TakeAddresses()) && Forward();
  if (transport_ && has_addresses_) advanced |= transport_->Progress();
  if (!key_requests_.empty()) [[unlikely]] {
    ServeKeyRequests();
  }
  if (watch_.has_signals() && has_addresses_) [[unlikely]] {
    SendSignals();
    advanced = true;
  }
  if (foreign_) advanced |= foreign_->Progress();
  inbound_.Tidy();
  return advanced;
}

bool Gateway::PrepareToSleep() {
  // A link may have found room with no event, as when it was lost.
  if (outbound_.Flush()) return false;
  // Relaxed: the fence in Doorbell::Arm comes before.
  return !mailbox_.summoned.load(std::memory_order_relaxed) && (!transport_ || transport_->Arm()) &&
         (!foreign_ || foreign_->Arm());
}

Gateway::Descriptors Gateway::fds() const {
  const std::array<int, 2> others = foreign_ ? foreign_->fds() : std::array{-1, -1};
  return {transport_ ? transport_->fd() : -1, others[0], others[1]};
}

void Gateway::TakeLeave() {
  if (foreign_) {
    while (has_addresses_ && Forward()) continue;
    outbound_.Hasten([](ops::ProcessId /*sender*/) { return true; });
    foreign_->TakeLeave();
  }
  // UCX 1.13 aborts if a link is closed while its peer still opens it, as in a very short job. So
  // the links last until this process exits, which it does only when all workers have stopped.
  std::ignore = transport_.release();
}

void Gateway::AnnounceLoss(ops::ProcessId rank) {
  watch_.AnnounceLoss(rank);
  Summon();
}

void Gateway::Sever(uint32_t node) {
  watch_.Sever(node);
  if (addresses_) ForEachPeerAt(node, [this](uint64_t peer) { transport_->DropPeer(peer); });
  Summon();
}

void Gateway::Beat(int patience) {
  watch_.Beat(patience);
  if (watch_.has_signals()) Summon();
}

void Gateway::SendSignals() {
  // Relaxed: it was set before this thread was last paused.
  ForwardAllOf([this](ops::ProcessId sender) {
    const shm::Ref<ops::Endpoint> endpoint = site_.node().EndpointOf(sender);
    return endpoint && endpoint->lost.load(std::memory_order_relaxed);
  });
  watch_.SendSignals([this](uint32_t node, std::optional<uint32_t> lane, Batch& signal) {
    transport_->Send(lane ? LaneId{node, *lane}.peer() : PeerAt(node), signal);
  });
}

// For senders that have stopped.
void Gateway::ForwardAllOf(const std::function<bool(ops::ProcessId)>& is_sender) {
  for (bool has_more = true; std::exchange(has_more, false);) {
    Forward();
    // It drops nothing, and only looks at each queue.
    mailbox_.inbox.Drop([&](shm::Lane& outlet) {
      has_more = has_more || (is_sender(static_cast<ops::Channel&>(outlet).from) &&
                              outlet.queue.Front() != nullptr);
      return false;
    });
  }
  outbound_.Hasten(is_sender);
}

bool Gateway::Shun(std::span<const uint32_t> worlds) {
  if (has_addresses_ || TakeAddresses()) {
    ForwardAllOf([worlds](ops::ProcessId sender) { return ops::IsAmong(sender, worlds); });
  }
  inbound_.Shun(worlds);
  Summon();  // It has used the links, so its thread must arm them again.
  return std::ranges::none_of(lenders_, [worlds](const auto& entry) {
    return entry.second.cells != 0 && ops::IsAmong(entry.first, worlds);
  });
}

void Gateway::Forget(std::span<const uint32_t> worlds) {
  inbound_.Forget(worlds);
  if (direct_) direct_->Forget(worlds);
  std::erase_if(lenders_, [&](const auto& entry) {
    const bool is_gone = ops::IsAmong(entry.first, worlds);
    if (is_gone && transport_) transport_->Unregister(entry.second.arena);
    return is_gone;
  });
}

[[gnu::flatten]] bool Gateway::Forward() {
  int rounds = 0;
  while (rounds < tuning::kMostRounds &&
         mailbox_.inbox.Poll([this](shm::Lane& outlet, const shm::Record& record) {
           Take(static_cast<ops::Channel&>(outlet), record);
         })) {
    ++rounds;
  }
  return outbound_.Flush() || rounds != 0;
}

void Gateway::Take(ops::Channel& channel, const shm::Record& record) {
  const auto kind = static_cast<ops::RecordKind>(record.kind());
  if (kind == ops::RecordKind::kPeer) {
    channel.to = ops::As<ops::PeerRecord>(record).peer;
    return;
  }
  const uint32_t node = site_.node().NodeOf(channel.to);
  ops::Cell* cell =
      kind == ops::RecordKind::kCell ? ops::As<ops::CellRecord>(record).cell.get() : nullptr;
  const uint64_t bytes = BytesInFrame((cell != nullptr ? cell->record() : record).size());
  bytes_sent_.Add(bytes);
  if (IsOfThisJob(node) && !watch_.IsSevered(node)) crossings_[node].sent.Add(bytes);
  if (kind == ops::RecordKind::kDirect) return TakeDirectGet(node, channel, record);
  if (cell == nullptr) return outbound_.Add(node, FrameOf(channel.from, channel.to, record));
  cell->from = channel.from;
  cell->to = channel.to;
  Lender& lender = lenders_[channel.from];
  lender = {cell->pool->arena().data(), lender.cells + 1};
  outbound_.Add(node, *cell);
}

// With no room for its result, it goes to the target like any other get.
[[gnu::noinline]] void Gateway::TakeDirectGet(uint32_t node, const ops::Channel& channel,
                                              const shm::Record& record) {
  if (watch_.NoteSending(node) &&
      direct_->TryGet(PeerAt(node), channel.from, channel.to, ops::As<ops::AccessRecord>(record))) {
    return;
  }
  Frame frame = FrameOf(channel.from, channel.to, record);
  frame.kind = ops::RecordKind::kAccess;
  outbound_.Add(node, frame);
}

void Gateway::ServeKeyRequests() {
  for (const KeyRequest& request : std::exchange(key_requests_, {})) {
    const uint32_t node = site_.node().NodeOf(request.origin);
    if (!IsOfThisJob(node) || watch_.IsSevered(node)) continue;
    Batch answer = direct_->Serve(PeerAt(node), request);
    bytes_sent_.Add(answer.size());
    crossings_[node].sent.Add(answer.size());
    Send(node, answer);
  }
}

void Gateway::GiveBack(ops::Cell& cell) {
  const ops::ProcessId owner = cell.from;
  --lenders_[owner].cells;
  if (cell.Return()) inbound_.SendRoom(owner);
}

bool Gateway::HasRoom(uint32_t node) const {
  if (IsOfThisJob(node)) return transport_->HasRoom(PeerAt(node));
  return !foreign_ || foreign_->HasRoom(node);
}

// What is for no known node is for a world that has ended.
[[gnu::noinline]] void Gateway::Send(uint32_t node, Batch& batch) {
  if (!IsOfThisJob(node)) {
    if (foreign_) foreign_->Send(node, batch);
  } else if (watch_.NoteSending(node)) {
    transport_->Send(PeerAt(node), batch);
  }
  batch.clear();
}

[[gnu::noinline]] void Gateway::Lend(uint32_t node, Batch& before, ops::Cell& cell) {
  if (!IsOfThisJob(node)) {
    AppendFrame(FrameOf(cell.from, cell.to, cell.record()), before);
    Send(node, before);
  } else if (watch_.NoteSending(node)) {
    if (!cell.pool->IsInArena(cell)) spills_.Add(1);
    if (cell.record().kind() == static_cast<uint8_t>(ops::RecordKind::kDirect)) {
      return direct_->Put(PeerAt(node), cell, [this, &cell] { GiveBack(cell); });
    }
    return transport_->Lend(PeerAt(node), before,
                            {std::bit_cast<uint64_t>(cell.from), std::bit_cast<uint64_t>(cell.to)},
                            BlockIn(cell, {cell.room(), cell.record().size()}));
  }
  before.clear();
  GiveBack(cell);
}

void Gateway::OnBatch(uint64_t peer, std::span<const std::byte> batch) {
  const LaneId from = SenderOf(peer);
  if (!watch_.NoteArrival(from, batch)) return;
  crossings_[from.node].received.Add(batch.size());
  bytes_received_.Add(batch.size());
  inbound_.Distribute(from.node, batch, [this](const Frame& frame) {
    const std::optional<KeyRequest> request = KeyRequest::In(frame);
    if (request) key_requests_.push_back(*request);
    return request.has_value();
  });
}

void Gateway::OnBlock(uint64_t peer, const Label* label, std::span<std::byte> room) {
  const LaneId from = SenderOf(peer);
  if (label == nullptr || !watch_.NoteArrival(from, {})) return inbound_.Drop(room);
  crossings_[from.node].received.Add(BytesInFrame(room.size()));
  bytes_received_.Add(BytesInFrame(room.size()));
  inbound_.Deliver(from.node, std::bit_cast<ops::ProcessId>((*label)[0]),
                   std::bit_cast<ops::ProcessId>((*label)[1]), room);
}

}  // namespace mpid::daemon
