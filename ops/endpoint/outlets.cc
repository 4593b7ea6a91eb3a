// How an Actor sends to other nodes: through one queue for all peers, and from cells.
#include <algorithm>
#include <bit>
#include <utility>

#include "ops/endpoint/actor.h"
#include "tuning/tuning.h"

namespace mpid::ops {

void Actor::TakeOutlet(Link& link) {
  Outlet* outlet =
      endpoint_.outlets.Find([&link](const Outlet& each) { return each.world == link.peer.world; });
  if (outlet == nullptr) {
    const Node& node = site_.node();
    Mailbox& gateway = node.gateways()[node.IsOfThisJob(link.peer) ? node.LaneOf(endpoint_) : 0];
    outlet = pool().New<Outlet>(endpoint_.self, link.peer, shm::RefTo(&gateway));
    endpoint_.outlets.Append(*outlet);
  }
  // The record that follows announces this one too.
  reinterpret_cast<PeerRecord*>(outlet->queue.Reserve(pool(), sizeof(PeerRecord)))->peer =
      link.peer;
  outlet->queue.Publish(static_cast<uint8_t>(PeerRecord::kKind), sizeof(PeerRecord));
  if (const shm::Ref<Link> last = std::exchange(outlet->user, shm::RefTo(&link))) {
    last->channel = {};
    last->unanswered = 0;
  }
  link.channel = shm::RefTo<Channel>(outlet);
  link.mailbox = outlet->gateway;
}

void Actor::TidyOutlets() {
  endpoint_.cells.Reclaim(pool());
  for (shm::Ref<Outlet> outlet = endpoint_.outlets.head(); outlet; outlet = outlet->next) {
    outlet->queue.Trim(pool());
  }
}

// Always enough for two fragments of the largest eager size, one to write while the other leaves.
uint64_t Actor::CellBytes() const {
  const uint32_t ranks = std::max(1U, site_.node().local_size);
  const uint64_t spare = shm::Segment::Current().capacity() / tuning::kKeptShare / ranks;
  const uint64_t wanted = tuning::kCellBytesOfRank / (profile().oversubscribed ? ranks : 1);
  return std::max(std::bit_floor(std::min(wanted, spare)), 2 * tuning::kNetwork.eager);
}

uint64_t Actor::LargestFragment(const Link& link) const {
  return link.endpoint ? tuning::kNode.fragment
                       : std::min(tuning::kNetwork.fragment, CellBytes() / 2);
}

void Actor::AwaitTurn(Link& link) {
  if (!std::exchange(link.awaits_cell, true)) endpoint_.awaiting_cells.Append(link);
  if (!endpoint_.turns) {
    endpoint_.turns = shm::RefTo(pool().New<Operation>());
    endpoint_.turns->PrepareSignal(OperationKind::kTurns);
  }
  MakeRunnable(*endpoint_.turns);
}

void Actor::PrepareCell(uint64_t bytes, bool asks) {
  CellPool& cells = endpoint_.cells;
  shm::Ref<Cell>& open = endpoint_.open_cell;
  if (open && open->bytes >= bytes && cells.IsInArena(*open)) return;
  if (open) cells.Free(pool(), *std::exchange(open, {}));
  if (!cells.is_open()) cells.Open(pool(), CellBytes());
  if (Cell* cell = asks ? cells.TakeOrAsk(pool(), bytes) : cells.TryTake(pool(), bytes)) {
    open = shm::RefTo(cell);
  }
}

bool Actor::HasCellOrAwaits(Link& link, uint64_t payload) {
  if (!link.TakesCell(payload)) return true;
  // Those that wait already go first.
  if (endpoint_.awaiting_cells.empty()) {
    PrepareCell(payload + 2 * shm::kCacheLine, /*asks=*/true);
    if (endpoint_.open_cell) return true;
  }
  if (!std::exchange(link.awaits_cell, true)) endpoint_.awaiting_cells.Append(link);
  return false;
}

std::byte* Actor::OpenCell(uint64_t bytes) {
  PrepareCell(bytes, /*asks=*/false);
  if (!endpoint_.open_cell) endpoint_.open_cell = shm::RefTo(&endpoint_.cells.Spill(pool(), bytes));
  return endpoint_.open_cell->room();
}

void Actor::SendCell(Link& link, RecordKind kind, uint64_t bytes) {
  auto& record = Compose<CellRecord>(link);
  record.cell = std::exchange(endpoint_.open_cell, {});
  record.cell->record().Stamp(static_cast<uint8_t>(kind), bytes);
  Send(link, record);
}

}  // namespace mpid::ops
