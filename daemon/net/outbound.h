// Decides when the records for other nodes leave. While a link has room they go as they come: short
// ones in batches, and long ones from their cells. On a busy link each pair of ranks has a queue,
// and the pairs take turns. A few short records pass those queues.
//
// The records of one pair keep their order, but for the fragments of a message, which carry their
// own offsets. So a short message also passes its own sender's long one.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "daemon/net/frame.h"
#include "daemon/net/transport.h"
#include "ops/endpoint/cell_pool.h"

namespace mpid::daemon {

class Outbound {
 public:
  class Wires {
   public:
    virtual bool HasRoom(uint32_t node) const = 0;
    // It leaves the batch empty.
    virtual void Send(uint32_t node, Batch& batch) = 0;
    // The same, and then a cell, which it returns now or later. One that may overtake the batch may
    // leave that as it is.
    virtual void Lend(uint32_t node, Batch& before, ops::Cell& cell) = 0;

   protected:
    ~Wires() = default;
  };

  explicit Outbound(Wires& wires) : wires_(wires) {}

  void Add(uint32_t node, const Frame& frame);
  void Add(uint32_t node, ops::Cell& cell);

  // Sends what the links have room for, and every batch. False if no queue has moved.
  bool Flush();
  // Sends all that these senders have queued, room or not.
  void Hasten(const std::function<bool(ops::ProcessId)>& is_sender);

 private:
  using Pair = std::pair<uint64_t, uint64_t>;

  // A cell, or else frames.
  struct Parcel {
    ops::Cell* cell = nullptr;
    Batch frames;
  };
  struct Flow {
    bool empty() const { return ordered.empty() && fragments.empty(); }

    std::list<Parcel> ordered;
    std::list<ops::Cell*> fragments;
    uint64_t passed = 0;  // Bytes, since the link's turn `passed_since`.
    uint64_t passed_since = 0;
  };
  struct Link {
    uint32_t node = 0;
    Batch batch;
    bool has_batch = false;  // It is in `with_batches_`.
    bool is_busy = false;    // It is in `busy_`.
    uint64_t turns_taken = 0;
    absl::flat_hash_map<Pair, Flow> flows;
    std::list<Pair> turns;  // The flows that are not empty.
  };

  Link& LinkTo(uint32_t node);
  Batch& BatchOf(Link& link);
  // False if the frame may go at once.
  static bool TryQueue(Link& link, const Frame& frame);
  void SendBatch(Link& link);
  void Lend(Link& link, ops::Cell& cell);
  void NoteRoom(Link& link);
  void TakeTurn(Link& link, Flow& flow);

  Wires& wires_;
  absl::node_hash_map<uint32_t, Link> links_;
  Link* latest_ = nullptr;
  std::vector<Link*> with_batches_;
  std::vector<Link*> busy_;
  Batch spare_;
};

}  // namespace mpid::daemon
