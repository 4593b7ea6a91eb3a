#include "daemon/net/gateway.h"

#include <bit>
#include <cstring>
#include <tuple>
#include <utility>

#include "daemon/net/frame.h"
#include "ops/endpoint/forget.h"
#include "tuning/tuning.h"

namespace mpid::daemon {

Gateway::Gateway(const ops::Site& site, const OpenTransport& open, TransportOptions options,
                 LinkWatch::Events events)
    : site_(site),
      secret_(options.secret),
      watch_(site.node().options.node, site.node().node_count, std::move(events)),
      has_addresses_(site.node().node_count == 1),
      batches_(site.node().node_count),
      crossings_(site.node().node_count) {
  if (site.node().node_count == 1) return;
  options.on_batch = [this](uint64_t node, std::span<const std::byte> batch) {
    if (!watch_.NoteArrival(node, batch)) return;
    crossings_.at(node).received.Add(batch.size());
    Distribute(batch);
  };
  transport_ = open(std::move(options));
  address_ = transport_->address();
}

void Gateway::OpenToOtherJobs(ForeignLinks::Options options) {
  options.on_batch = std::bind_front(&Gateway::Distribute, this);
  foreign_ = std::make_unique<ForeignLinks>(std::move(options));
}

std::vector<std::pair<uint64_t, uint64_t>> Gateway::SentAndReceived() const {
  std::vector<std::pair<uint64_t, uint64_t>> bytes;
  bytes.reserve(crossings_.size());
  for (const auto& [sent, received] : crossings_)
    bytes.emplace_back(sent.value(), received.value());
  return bytes;
}

void Gateway::SetAddresses(std::vector<std::string> address_of_node) {
  {
    const std::lock_guard lock(addresses_lock_);
    new_addresses_ = std::move(address_of_node);
  }
  site_.Summon(site_.node().network);
}

// UCX 1.13 aborts if a peer dies just after greeting a worker that had no endpoint for it yet. So
// all endpoints are made before the transport first makes progress.
bool Gateway::TakeAddresses() {
  const std::lock_guard lock(addresses_lock_);
  if (!new_addresses_) return false;
  const ops::Node& own = site_.node();
  const bool at_once = own.options.survives || own.node_count <= tuning::kMostNodesLinkedAtOnce;
  for (size_t node = 0; node < new_addresses_->size(); ++node) {
    transport_->AddPeer(node, (*new_addresses_)[node], secret_);
    if (at_once && node != own.options.node) transport_->OpenEarly(node);
  }
  if (own.options.survives) watch_.CallRoll();
  new_addresses_.reset();
  return has_addresses_ = true;
}

bool Gateway::Progress() {
  site_.node().network.AnswerSummons();
  bool advanced = (has_addresses_ || TakeAddresses()) && Forward();
  if (transport_ && has_addresses_) advanced |= transport_->Progress();
  if (watch_.has_signals() && has_addresses_) [[unlikely]] {
    SendSignals();
    advanced = true;
  }
  if (foreign_) advanced |= foreign_->Progress();
  return advanced;
}

bool Gateway::PrepareToSleep() {
  // Relaxed: the fence in Doorbell::Arm comes before.
  return !site_.node().network.summoned.load(std::memory_order_relaxed) &&
         (!transport_ || transport_->Arm()) && (!foreign_ || foreign_->Arm());
}

Gateway::Descriptors Gateway::fds() const {
  const std::array<int, 2> others = foreign_ ? foreign_->fds() : std::array{-1, -1};
  return {transport_ ? transport_->fd() : -1, others[0], others[1]};
}

void Gateway::TakeLeave() {
  if (foreign_) {
    while (has_addresses_ && Forward()) continue;
    foreign_->TakeLeave();
  }
  // UCX 1.13 aborts if a link is closed while its peer still opens it, as in a very short job. So
  // the links last until this process exits, which it does only when all workers have stopped.
  std::ignore = transport_.release();
}

void Gateway::AnnounceLoss(ops::ProcessId rank) {
  watch_.AnnounceLoss(rank);
  site_.Summon(site_.node().network);
}

void Gateway::Sever(uint32_t node) {
  watch_.Sever(*transport_, node);
  site_.Summon(site_.node().network);
}

void Gateway::Beat(int patience) {
  watch_.Beat(patience);
  if (watch_.has_signals()) site_.Summon(site_.node().network);
}

void Gateway::SendSignals() {
  // Relaxed: it was set before this thread was last paused.
  ForwardAllOf([this](ops::ProcessId sender) {
    const shm::Ref<ops::Endpoint> endpoint = site_.node().EndpointOf(sender);
    return endpoint && endpoint->lost.load(std::memory_order_relaxed);
  });
  watch_.SendSignals(*transport_);
}

// For senders that have stopped.
void Gateway::ForwardAllOf(const std::function<bool(ops::ProcessId)>& is_sender) {
  for (bool has_more = true; std::exchange(has_more, false);) {
    Forward();
    // It drops nothing, and only looks at each lane.
    site_.node().network.inbox.Drop([&](shm::Lane& lane) {
      has_more = has_more || (is_sender(static_cast<ops::Channel&>(lane).from) &&
                              lane.queue.Front() != nullptr);
      return false;
    });
  }
}

void Gateway::Shun(std::span<const uint32_t> worlds) {
  if (has_addresses_ || TakeAddresses()) {
    ForwardAllOf([worlds](ops::ProcessId sender) { return ops::IsAmong(sender, worlds); });
  }
  for (const uint32_t world : worlds) {
    if (!ops::IsAmong({world, 0}, shunned_)) shunned_.push_back(world);
  }
}

void Gateway::Forget(std::span<const uint32_t> worlds) {
  std::erase_if(shunned_, [worlds](uint32_t world) { return ops::IsAmong({world, 0}, worlds); });
  absl::erase_if(channels_, [&](const auto& entry) {
    ops::Channel& channel = *entry.second;
    if (!ops::IsAmong(channel.from, worlds) && !ops::IsAmong(channel.to, worlds)) return false;
    channel.queue.Discard(pool_);
    pool_.Delete(&channel);
    return true;
  });
}

[[gnu::flatten]] bool Gateway::Forward() {
  shm::Inbox& inbox = site_.node().network.inbox;
  int rounds = 0;
  while (rounds < tuning::kMostRounds &&
         inbox.Poll([this](shm::Lane& lane, const shm::Record& record) {
           Append(static_cast<ops::Channel&>(lane), record);
         })) {
    ++rounds;
  }
  for (const uint32_t node : nodes_with_batches_) Flush(node);
  nodes_with_batches_.clear();
  if (!foreign_batches_.empty()) foreign_batches_.clear();
  return rounds != 0;
}

Batch& Gateway::BatchFor(uint32_t node) {
  return node < batches_.size() ? batches_[node] : foreign_batches_[node];
}

void Gateway::Append(const ops::Channel& channel, const shm::Record& record) {
  const uint32_t node = site_.node().NodeOf(channel.to);
  Batch& batch = BatchFor(node);
  if (batch.empty()) nodes_with_batches_.push_back(node);
  const std::span body(reinterpret_cast<const std::byte*>(&record + 1),
                       record.size() - sizeof record);
  AppendFrame({channel.from, channel.to, static_cast<ops::RecordKind>(record.kind()), body}, batch);
  if (batch.size() >= tuning::kFullBatch) Flush(node);
}

[[gnu::noinline]] void Gateway::Flush(uint32_t node) {
  Batch& batch = BatchFor(node);
  if (batch.empty()) return;
  bytes_sent_.Add(batch.size());
  if (node < batches_.size() && node != site_.node().options.node) {
    if (!watch_.NoteSending(node)) return batch.clear();
    crossings_[node].sent.Add(batch.size());
    transport_->Send(node, batch);
  } else if (foreign_) {
    foreign_->Send(node, batch);
  } else {
    batch.clear();  // It is for a world that has ended.
  }
}

// Whether it was on its way when its world ended. A sender that is not known may also be about to
// be introduced, but then has no credit to give.
bool Gateway::IsStray(ops::ProcessId from, ops::ProcessId to, ops::RecordKind kind) const {
  const ops::Node& node = site_.node();
  return ops::IsAmong(from, shunned_) || !node.IsLocal(to) ||
         (kind == ops::RecordKind::kCredit && node.NodeOf(from) == ops::Node::kNowhere);
}

void Gateway::Distribute(std::span<const std::byte> batch) {
  bytes_received_.Add(batch.size());
  // Frames come in runs for one channel, and each run is announced once.
  ops::Channel* channel = nullptr;
  bool needs_answer = false;
  const auto announce = [&] {
    if (channel == nullptr) return;
    ops::Mailbox& mailbox = site_.node().EndpointOf(channel->to)->mailbox;
    site_.Announce(mailbox, *channel);
    if (std::exchange(needs_answer, false)) site_.Summon(mailbox);
  };
  while (!batch.empty()) {
    const auto [from, to, kind, body] = TakeFrame(batch);
    const bool runs_on = channel != nullptr && channel->from == from && channel->to == to;
    if (!runs_on || kind == ops::RecordKind::kCredit) {
      if (IsStray(from, to, kind)) continue;
      announce();
      channel = &ChannelFor(from, to);
    }
    const uint64_t size = sizeof(shm::Record) + body.size();
    const uint64_t of_rank = channels_.size() / site_.node().local_size + 1;
    std::byte* record = channel->queue.Reserve(pool_, size, shm::Queue::ChunkLimit(of_rank, 0));
    std::memcpy(record + sizeof(shm::Record), body.data(), body.size());
    channel->queue.Publish(static_cast<uint8_t>(kind), size);
    needs_answer |= ops::NeedsAnswer(kind);
  }
  announce();
}

ops::Channel& Gateway::ChannelFor(ops::ProcessId from, ops::ProcessId to) {
  ops::Channel*& channel = channels_[{std::bit_cast<uint64_t>(from), std::bit_cast<uint64_t>(to)}];
  if (channel == nullptr) channel = pool_.New<ops::Channel>(from, to);
  return *channel;
}

}  // namespace mpid::daemon
