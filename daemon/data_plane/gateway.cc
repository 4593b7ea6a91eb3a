#include "daemon/data_plane/gateway.h"

#include <bit>
#include <cstring>
#include <stdexcept>

#include "daemon/data_plane/load_transport.h"
#include "ops/endpoint/records.h"

namespace mpid::daemon {
namespace {

// A batch is sent when it has this much, or when nothing more is queued.
constexpr size_t kFullBatch = 128 << 10;

struct Frame {
  ops::ProcessId from;
  ops::ProcessId to;
  uint32_t kind;
  uint32_t size;  // Of the record, whose bytes past its first word follow.
};

constexpr size_t BodySize(const Frame& frame) { return frame.size - sizeof(shm::Record); }

}  // namespace

Gateway::Gateway(const ops::Site& site, TransportOptions options)
    : site_(site), batches_(options.node_count) {
  options.on_batch = [this](uint32_t node, std::span<const std::byte> batch) {
    Distribute(node, batch);
  };
  transport_ = LoadTransport(std::move(options));
  address_ = transport_->address();
}

void Gateway::SetAddresses(std::vector<std::string> address_of_node) {
  {
    const std::lock_guard lock(addresses_lock_);
    new_addresses_ = std::move(address_of_node);
  }
  site_.Summon(site_.node().network);
}

bool Gateway::TakeAddresses() {
  const std::lock_guard lock(addresses_lock_);
  if (!new_addresses_) return false;
  transport_->SetAddresses(std::move(*new_addresses_));
  return has_addresses_ = true;
}

bool Gateway::Progress() {
  std::atomic<bool>& summoned = site_.node().network.summoned;
  // The exchange pairs with the store in Site::Summon.
  if (summoned.load(std::memory_order_relaxed)) summoned.exchange(false, std::memory_order_acquire);
  if ((has_addresses_ || TakeAddresses()) && Forward()) {
    transport_->Progress();
    return true;
  }
  return transport_->Progress();
}

bool Gateway::PrepareToSleep() {
  // Relaxed: the fence in Doorbell::Arm comes before.
  return !site_.node().network.summoned.load(std::memory_order_relaxed) && transport_->Arm();
}

bool Gateway::Forward() {
  constexpr int kMostRounds = 1024;
  shm::Inbox& inbox = site_.node().network.inbox;
  int rounds = 0;
  while (rounds < kMostRounds && inbox.Poll([this](shm::Lane& lane, const shm::Record& record) {
    Append(static_cast<ops::Channel&>(lane), record);
  })) {
    ++rounds;
  }
  for (const uint32_t node : nodes_with_batches_) Flush(node);
  nodes_with_batches_.clear();
  return rounds != 0;
}

void Gateway::Append(const ops::Channel& channel, const shm::Record& record) {
  const uint32_t node = site_.node().NodeOf(channel.to);
  Batch& batch = batches_.at(node);
  if (batch.empty()) nodes_with_batches_.push_back(node);
  const Frame frame{channel.from, channel.to, record.kind(), record.size()};
  const auto* head = reinterpret_cast<const std::byte*>(&frame);
  const auto* body = reinterpret_cast<const std::byte*>(&record + 1);
  batch.insert(batch.end(), head, head + sizeof frame);
  batch.insert(batch.end(), body, body + BodySize(frame));
  if (batch.size() >= kFullBatch) Flush(node);
}

void Gateway::Flush(uint32_t node) {
  Batch& batch = batches_[node];
  if (batch.empty()) return;
  bytes_sent_.Add(batch.size());
  transport_->Send(node, batch);
}

void Gateway::Distribute(uint32_t node, std::span<const std::byte> batch) {
  bytes_received_.Add(batch.size());
  while (!batch.empty()) {
    Frame frame{};
    if (batch.size() >= sizeof frame) std::memcpy(&frame, batch.data(), sizeof frame);
    if (frame.size < sizeof(shm::Record) || frame.size > shm::Record::kMaxSize ||
        sizeof frame + BodySize(frame) > batch.size() || !ops::IsRecordKind(frame.kind) ||
        !site_.node().IsLocal(frame.to)) {
      throw std::runtime_error("node " + std::to_string(node) + " sent a malformed frame");
    }
    ops::Channel& channel = ChannelFor(frame.from, frame.to);
    std::byte* record = channel.queue.Reserve(pool_, frame.size, ops::ChunkLimit(channels_.size()));
    std::memcpy(record + sizeof(shm::Record), batch.data() + sizeof frame, BodySize(frame));
    channel.queue.Publish(static_cast<uint8_t>(frame.kind), frame.size);
    ops::Mailbox& mailbox = site_.node().EndpointOf(frame.to)->mailbox;
    site_.Announce(mailbox, channel);
    if (ops::NeedsAnswer(static_cast<ops::RecordKind>(frame.kind))) site_.Summon(mailbox);
    batch = batch.subspan(sizeof frame + BodySize(frame));
  }
}

ops::Channel& Gateway::ChannelFor(ops::ProcessId from, ops::ProcessId to) {
  ops::Channel*& channel = channels_[{std::bit_cast<uint64_t>(from), std::bit_cast<uint64_t>(to)}];
  if (channel == nullptr) channel = pool_.New<ops::Channel>(from, to);
  return *channel;
}

}  // namespace mpid::daemon
