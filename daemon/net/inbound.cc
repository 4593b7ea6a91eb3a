#include "daemon/net/inbound.h"

#include <sched.h>

#include <bit>
#include <cstring>
#include <stdexcept>

#include "daemon/net/frame.h"
#include "ops/endpoint/endpoint.h"
#include "ops/endpoint/forget.h"
#include "ops/untrusted.h"
#include "shm/wait/patience.h"
#include "tuning/tuning.h"

namespace mpid::daemon {
namespace {

constexpr uint32_t BitOf(ops::RecordKind kind) { return 1U << static_cast<int>(kind); }

// Ranks that outnumber the cores read one at a time, so more cells would only leave the cache.
uint64_t CellBytesOfLane(const ops::Node& node) {
  const uint64_t ranks = (node.local_size + node.options.lanes - 1) / node.options.lanes;
  const uint64_t shares = (ranks + tuning::kRanksToCellBytes - 1) / tuning::kRanksToCellBytes;
  const uint64_t wanted =
      node.options.profile.oversubscribed ? 0 : shares * tuning::kCellBytesOfRank;
  const uint64_t spare = shm::Segment::Current().capacity() / tuning::kKeptShare;
  return std::max(std::min(wanted, spare / node.options.lanes), 2 * tuning::kNetwork.fragment);
}

}  // namespace

Inbound::Inbound(const ops::Site& site) : site_(site), cells_(*pool_.New<ops::CellPool>()) {}

void Inbound::CheckSender(uint32_t node, ops::ProcessId from) const {
  const ops::Node& own = site_.node();
  const bool is_sound =
      node == kOtherJob ? own.IsPossible(from) && !own.IsOfThisJob(from) : MayBeAt(own, from, node);
  if (!is_sound) ops::RefuseFrom(from, "a record from a node where that rank is not");
}

// Whether it was on its way when its world or its addressee ended. A sender that is not known may
// also be about to be introduced, but then has no credit to give.
bool Inbound::IsStray(ops::ProcessId from, ops::ProcessId to, ops::RecordKind kind) const {
  const ops::Node& node = site_.node();
  // Relaxed: whoever sets it then waits for this thread's slice to end.
  return ops::IsAmong(from, shunned_) || !node.IsLocal(to) ||
         node.EndpointOf(to)->lost.load(std::memory_order_relaxed) ||
         (kind == ops::RecordKind::kCredit && node.NodeOf(from) == ops::Node::kNowhere);
}

template <typename Record>
void Inbound::Write(ops::Channel& channel, const Record& contents) {
  std::byte* room = channel.queue.Reserve(pool_, sizeof contents);
  // Past the first word, which the reader is watching.
  std::memcpy(room + sizeof(shm::Record),
              reinterpret_cast<const std::byte*>(&contents) + sizeof(shm::Record),
              sizeof contents - sizeof(shm::Record));
  channel.queue.Publish(static_cast<uint8_t>(Record::kKind), sizeof contents);
}

ops::Channel& Inbound::ChannelFor(ops::ProcessId from, ops::ProcessId to) {
  Inlet& inlet = inlets_[{from.world, std::bit_cast<uint64_t>(to)}];
  if (inlet.channel == nullptr) {
    inlet = {pool_.New<ops::Channel>(from, to), from};
    inlet.channel->is_inlet = true;
  }
  if (std::exchange(inlet.sender, from) != from) {
    std::atomic<uint64_t>& written = inlet.channel->peers_written;
    written.store(written.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    Write(*inlet.channel, ops::PeerRecord{.peer = from});
  }
  return *inlet.channel;
}

void Inbound::Announce(ops::Channel& channel, uint32_t kinds) const {
  using enum ops::RecordKind;
  ops::Endpoint& endpoint = *site_.node().EndpointOf(channel.to);
  site_.Announce(endpoint.mailbox, channel);
  // The addressee must act on the first two even if it has posted nothing. The third may have a
  // receive, and then its sender is waiting. Relaxed: those are hints.
  if ((kinds & (BitOf(kCancel) | BitOf(kAccess))) != 0 ||
      ((kinds & BitOf(kRts)) != 0 && endpoint.mailbox.marked.load(std::memory_order_relaxed) &&
       !endpoint.baton.held())) {
    site_.Summon(endpoint.mailbox);
  }
}

void Inbound::Distribute(uint32_t node, std::span<const std::byte> batch,
                         const std::function<bool(const Frame&)>& keeps) {
  // Frames come in runs for one pair, and each run is announced once.
  ops::Channel* channel = nullptr;
  std::pair<ops::ProcessId, ops::ProcessId> pair;
  uint32_t kinds = 0;
  while (!batch.empty()) {
    const auto [from, to, kind, body] = TakeFrame(batch);
    if (channel == nullptr || pair != std::pair(from, to) || kind == ops::RecordKind::kCredit) {
      CheckSender(node, from);
      if (IsStray(from, to, kind)) continue;
      if (channel != nullptr) Announce(*channel, std::exchange(kinds, 0));
      channel = &ChannelFor(from, to);
      pair = {from, to};
    }
    if (kind == ops::RecordKind::kAccess && keeps && keeps({from, to, kind, body})) continue;
    const uint64_t size = sizeof(shm::Record) + body.size();
    std::byte* record = channel->queue.Reserve(pool_, size);
    std::memcpy(record + sizeof(shm::Record), body.data(), body.size());
    channel->queue.Publish(static_cast<uint8_t>(kind), size);
    kinds |= BitOf(kind);
  }
  if (channel != nullptr) Announce(*channel, kinds);
}

Block Inbound::FindRoom(size_t bytes, bool must) {
  if (bytes < sizeof(shm::Record) || bytes > shm::Record::kMaxSize) {
    throw std::runtime_error("another worker has sent a malformed record, of no possible size");
  }
  if (!cells_.is_open()) cells_.Open(pool_, CellBytesOfLane(site_.node()));
  ops::Cell* cell = cells_.TryTake(spill_pool_, bytes);
  if (cell == nullptr && must) {
    // The oldest may be for a rank that needs this core, or for one that computes.
    if (const auto oldest = cells_.oldest(); oldest && site_.node().IsLocal(oldest->to)) {
      ops::Endpoint& reader = *site_.node().EndpointOf(oldest->to);
      // Relaxed: a hint.
      if (reader.baton.held() || reader.sleepers.load(std::memory_order_relaxed) != 0) {
        for (int turn = 0; turn < 4 && cell == nullptr; ++turn) {
          sched_yield();
          cell = cells_.TryTake(spill_pool_, bytes);
        }
      } else {
        site_.Summon(reader.mailbox);
      }
    }
  }
  if (cell != nullptr) return {{cell->room(), bytes}, cells_.arena()};
  if (!must) return {};
  last_spill_ = shm::MonotonicNanoseconds();
  spills_.Add(1);
  return {{cells_.Spill(spill_pool_, bytes).room(), bytes}};
}

void Inbound::Deliver(uint32_t node, ops::ProcessId from, ops::ProcessId to,
                      std::span<std::byte> room) {
  ops::Cell& cell = ops::Cell::Holding(room.data());
  CheckRecord(cell.record(), room.size());
  const auto kind = static_cast<ops::RecordKind>(cell.record().kind());
  CheckSender(node, from);
  if (IsStray(from, to, kind)) return Drop(room);
  cell.from = from;
  cell.to = to;
  ops::Channel& channel = ChannelFor(from, to);
  Write(channel, ops::CellRecord{.cell = shm::RefTo(&cell)});
  Announce(channel, BitOf(kind));
}

void Inbound::Drop(std::span<std::byte> room) {
  cells_.Free(spill_pool_, ops::Cell::Holding(room.data()));
}

void Inbound::Tidy() {
  if (!has_spilled()) return;
  cells_.Reclaim(spill_pool_);
  // Spills come in series, and a fresh page costs several times its copy.
  if (cells_.spilled() != 0 ||
      shm::MonotonicNanoseconds() - last_spill_ < tuning::kLongestBackoff) {
    return;
  }
  spill_pool_.GiveBack();
  last_spill_ = 0;
}

void Inbound::SendRoom(ops::ProcessId rank) {
  if (IsStray({}, rank, ops::RecordKind::kRoom)) return;
  ops::Channel& channel = ChannelFor(rank, rank);
  Write(channel, ops::RoomRecord{});
  Announce(channel, 0);
}

// One that is still arriving has no names yet.
void Inbound::FreeDelivered(const std::function<bool(const ops::Cell&)>& is_lost) {
  cells_.Reclaim(spill_pool_);
  for (shm::Ref<ops::Cell> next = cells_.oldest(); next;) {
    ops::Cell& cell = *std::exchange(next, next->neighbours.later);
    if (is_lost(cell)) cells_.Free(spill_pool_, cell);
  }
}

void Inbound::Abandon(ops::ProcessId rank) {
  FreeDelivered([rank](const ops::Cell& cell) { return cell.to == rank; });
}

void Inbound::Shun(std::span<const uint32_t> worlds) {
  for (const uint32_t world : worlds) {
    if (!ops::IsAmong({world, 0}, shunned_)) shunned_.push_back(world);
  }
}

void Inbound::Forget(std::span<const uint32_t> worlds) {
  const auto is_gone = [worlds](ops::ProcessId from, ops::ProcessId to) {
    return ops::IsAmong(from, worlds) || ops::IsAmong(to, worlds);
  };
  std::erase_if(shunned_, [worlds](uint32_t world) { return ops::IsAmong({world, 0}, worlds); });
  FreeDelivered([&](const ops::Cell& cell) { return is_gone(cell.from, cell.to); });
  absl::erase_if(inlets_, [&](const auto& entry) {
    ops::Channel& channel = *entry.second.channel;
    if (!is_gone(entry.second.sender, channel.to)) return false;
    channel.queue.Discard(pool_);
    pool_.Delete(&channel);
    return true;
  });
}

}  // namespace mpid::daemon
