// Carries one lane's records between this node's endpoints and those of other nodes and jobs. It
// reads what the ranks have left in its mailbox, and writes what arrives into the addressee's
// inbox, just as a sender on the node would have.
//
//   ranks -> outlets -> Outbound -> transport ~~~ transport -> Inbound -> inboxes -> ranks
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "daemon/net/direct_accesses.h"
#include "daemon/net/foreign_links.h"
#include "daemon/net/inbound.h"
#include "daemon/net/link_watch.h"
#include "daemon/net/outbound.h"
#include "daemon/net/transport.h"
#include "ops/endpoint/counters.h"
#include "ops/endpoint/node.h"

namespace mpid::daemon {

// For one progress thread, or for whoever has paused that, except where noted.
class Gateway final : Outbound::Wires {
 public:
  using OpenTransport = std::function<std::unique_ptr<BlockTransport>(TransportOptions)>;
  using Descriptors = std::array<int, 3>;                   // -1 for none.
  using Addresses = std::vector<std::vector<std::string>>;  // By node and lane.

  // `options` are for the links to the job's other nodes, if it has any. What it calls peers are
  // LaneIds. `self` and the callbacks for what arrives are set here.
  Gateway(const ops::Site& site, uint32_t lane, OpenTransport open, TransportOptions options,
          LinkWatch::Events events);

  // For the thread that made it. Until it has addresses, AddTcp may open its links anew.
  const std::string& address() const { return address_; }
  bool lacks_tcp() const { return transport_ && transport_->lacks_tcp(); }
  void AddTcp();

  // These are for any thread.
  void SetAddresses(std::shared_ptr<const Addresses> addresses);
  uint64_t bytes_sent() const { return bytes_sent_.value(); }
  uint64_t bytes_received() const { return bytes_received_.value(); }
  uint64_t spills() const { return inbound_.spills() + spills_.value(); }
  BlockTransport::Counts counts() const {
    return transport_ ? transport_->counts() : BlockTransport::Counts();
  }
  // Adds the bytes of records, for each of this job's nodes.
  void AddSentAndReceived(std::span<std::pair<uint64_t, uint64_t>> bytes) const;
  void Summon() const { site_.Summon(mailbox_); }

  // False if nothing happened.
  bool Progress();
  // After the thread has armed its bell: whether it may sleep until that rings or an fd is
  // readable.
  bool PrepareToSleep();
  Descriptors fds() const;

  // For the first lane. `options.on_batch` is set here.
  void OpenToOtherJobs(ForeignLinks::Options options);
  // Null until then.
  ForeignLinks* foreign() const { return foreign_.get(); }
  // Sends all that is queued, and tells the other jobs that this one has ended in order. It
  // is the last call.
  void TakeLeave();

  // As LinkWatch's. The first is for the rank's own lane.
  void AnnounceLoss(ops::ProcessId rank);
  void Sever(uint32_t node);
  void Beat(int patience);

  Inbound& inbound() { return inbound_; }
  // Sends the last records of worlds that have ended, and takes no more from them or for them.
  // False while it still needs their memory: call it again.
  bool Shun(std::span<const uint32_t> worlds);
  // Once no inbox lists their channels.
  void Forget(std::span<const uint32_t> worlds);

 private:
  struct Crossing {
    ops::Tally sent;
    ops::Tally received;
  };
  struct Lender {
    const std::byte* arena = nullptr;
    uint64_t cells = 0;  // That are here now.
  };

  bool HasRoom(uint32_t node) const override;
  void Send(uint32_t node, Batch& batch) override;
  void Lend(uint32_t node, Batch& before, ops::Cell& cell) override;

  bool IsOfThisJob(uint32_t node) const {
    return node < crossings_.size() && node != site_.node().options.node;
  }
  void Open();
  uint64_t PeerAt(uint32_t node) const;
  // Whether this lane sends to that one, or hears from it.
  bool IsPeer(uint64_t peer) const;
  // Throws std::runtime_error unless it is such a one.
  LaneId SenderOf(uint64_t peer) const;
  void ForEachPeerAt(uint32_t node, const std::function<void(uint64_t peer)>& visit) const;
  bool TakeAddresses();
  bool Forward();
  void ForwardAllOf(const std::function<bool(ops::ProcessId)>& is_sender);
  void Take(ops::Channel& channel, const shm::Record& record);
  void TakeDirectGet(uint32_t node, const ops::Channel& channel, const shm::Record& record);
  void ServeKeyRequests();
  void GiveBack(ops::Cell& cell);
  void SendSignals();
  void OnBatch(uint64_t peer, std::span<const std::byte> batch);
  void OnBlock(uint64_t peer, const Label* label, std::span<std::byte> room);

  const ops::Site& site_;
  const uint32_t lane_;
  ops::Mailbox& mailbox_;
  const OpenTransport open_;
  TransportOptions options_;
  LinkWatch watch_;
  Inbound inbound_;
  Outbound outbound_{*this};
  // These two are absent in a job on one node.
  std::unique_ptr<BlockTransport> transport_;
  std::unique_ptr<DirectAccesses> direct_;
  std::list<KeyRequest> key_requests_;
  std::unique_ptr<ForeignLinks> foreign_;
  std::string address_;

  std::mutex addresses_lock_;
  std::shared_ptr<const Addresses> new_addresses_;
  std::shared_ptr<const Addresses> addresses_;
  bool has_addresses_ = false;

  std::vector<Crossing> crossings_;  // By node.
  std::map<ops::ProcessId, Lender> lenders_;
  ops::Tally bytes_sent_;
  ops::Tally bytes_received_;
  ops::Tally spills_;
};

}  // namespace mpid::daemon
