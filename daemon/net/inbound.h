// Hands the records that arrive from other nodes to their addressees. Each of those has one queue
// from this lane for each world of senders. Long records stay in the cells that they arrived in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/net/frame.h"
#include "daemon/net/transport.h"
#include "ops/endpoint/cell_pool.h"
#include "ops/endpoint/node.h"
#include "ops/endpoint/records.h"

namespace mpid::daemon {

// It throws std::runtime_error for a record that is malformed.
class Inbound {
 public:
  explicit Inbound(const ops::Site& site);

  // As the `node` that records have come from.
  static constexpr uint32_t kOtherJob = ops::Node::kNowhere;

  // `keeps` sees each one-sided access first, and is true for one that is not to be delivered.
  void Distribute(uint32_t node, std::span<const std::byte> batch,
                  const std::function<bool(const Frame&)>& keeps = nullptr);

  // As BlockEvents::find_room. The room is then delivered or dropped.
  Block FindRoom(size_t bytes, bool must);
  void Deliver(uint32_t node, ops::ProcessId from, ops::ProcessId to, std::span<std::byte> room);
  void Drop(std::span<std::byte> room);
  // Takes back the cells that have been read.
  void Tidy();
  // Whether it has memory that a later Tidy will give back.
  bool has_spilled() const { return last_spill_ != 0; }
  // For any thread.
  uint64_t spills() const { return spills_.value(); }

  // Tells a rank that a cell of its own has come back.
  void SendRoom(ops::ProcessId rank);

  // The rank has failed and ended, so it will return no cells.
  void Abandon(ops::ProcessId rank);
  // Takes nothing more from these worlds.
  void Shun(std::span<const uint32_t> worlds);
  // Once no inbox lists their channels.
  void Forget(std::span<const uint32_t> worlds);

 private:
  struct Inlet {
    ops::Channel* channel = nullptr;
    ops::ProcessId sender;  // Of the last record.
  };

  void CheckSender(uint32_t node, ops::ProcessId from) const;
  bool IsStray(ops::ProcessId from, ops::ProcessId to, ops::RecordKind kind) const;
  // Ready for a record from `from`.
  ops::Channel& ChannelFor(ops::ProcessId from, ops::ProcessId to);
  template <typename Record>
  void Write(ops::Channel& channel, const Record& contents);
  // `kinds` has a bit for each kind of record that was written.
  void Announce(ops::Channel& channel, uint32_t kinds) const;
  void FreeDelivered(const std::function<bool(const ops::Cell&)>& is_lost);

  const ops::Site& site_;
  shm::Pool pool_;
  shm::Pool spill_pool_;
  ops::CellPool& cells_;
  uint64_t last_spill_ = 0;
  ops::Tally spills_;
  std::vector<uint32_t> shunned_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, Inlet> inlets_;  // By world and addressee.
};

}  // namespace mpid::daemon
