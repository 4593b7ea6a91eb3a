// Carries records between this node's endpoints and those of other nodes and jobs. It reads what
// the ranks left in the node's network mailbox, sends it in batches, and writes what arrives into
// the addressee's inbox, just as a sender on the node would have.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/net/foreign_links.h"
#include "daemon/net/link_watch.h"
#include "daemon/net/transport.h"
#include "ops/endpoint/counters.h"
#include "ops/endpoint/node.h"
#include "ops/endpoint/records.h"
#include "shm/pool.h"

namespace mpid::daemon {

// For one progress thread, or for whoever has paused that, except where noted.
class Gateway {
 public:
  using OpenTransport = std::function<std::unique_ptr<Transport>(TransportOptions)>;
  using Descriptors = std::array<int, 3>;  // -1 for none.

  // `options` are for the links to the job's other nodes, if it has any. `on_batch` is set here.
  Gateway(const ops::Site& site, const OpenTransport& open, TransportOptions options,
          LinkWatch::Events events);

  // These five are for any thread.
  const std::string& address() const { return address_; }
  void SetAddresses(std::vector<std::string> address_of_node);
  uint64_t bytes_sent() const { return bytes_sent_.value(); }
  uint64_t bytes_received() const { return bytes_received_.value(); }
  // Bytes of records, for each of this job's nodes.
  std::vector<std::pair<uint64_t, uint64_t>> SentAndReceived() const;

  // False if nothing happened.
  bool Progress();
  // After the thread has armed its bell: whether it may sleep until that rings or an fd is
  // readable.
  bool PrepareToSleep();
  Descriptors fds() const;

  // `options.on_batch` is set here.
  void OpenToOtherJobs(ForeignLinks::Options options);
  // Null until then.
  ForeignLinks* foreign() const { return foreign_.get(); }
  // Sends all that is queued, and tells the other jobs that this one has ended in order. It
  // is the last call.
  void TakeLeave();

  // As LinkWatch's.
  void AnnounceLoss(ops::ProcessId rank);
  void Sever(uint32_t node);
  void Beat(int patience);

  // Sends the last records of worlds that have ended, and takes no more from them or for them.
  void Shun(std::span<const uint32_t> worlds);
  // Once no inbox lists their channels.
  void Forget(std::span<const uint32_t> worlds);

 private:
  struct Crossing {
    ops::Tally sent;
    ops::Tally received;
  };

  bool TakeAddresses();
  Batch& BatchFor(uint32_t node);
  bool Forward();
  void ForwardAllOf(const std::function<bool(ops::ProcessId)>& is_sender);
  void SendSignals();
  void Append(const ops::Channel& channel, const shm::Record& record);
  void Flush(uint32_t node);
  void Distribute(std::span<const std::byte> batch);
  bool IsStray(ops::ProcessId from, ops::ProcessId to, ops::RecordKind kind) const;
  ops::Channel& ChannelFor(ops::ProcessId from, ops::ProcessId to);

  const ops::Site& site_;
  const std::string secret_;
  LinkWatch watch_;
  std::unique_ptr<Transport> transport_;  // Null in a job on one node.
  std::unique_ptr<ForeignLinks> foreign_;
  std::string address_;

  std::mutex addresses_lock_;
  std::optional<std::vector<std::string>> new_addresses_;
  bool has_addresses_ = false;

  std::vector<Batch> batches_;  // By node.
  std::vector<Crossing> crossings_;
  std::map<uint32_t, Batch> foreign_batches_;
  std::vector<uint32_t> shunned_;
  std::vector<uint32_t> nodes_with_batches_;
  shm::Pool pool_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, ops::Channel*> channels_;
  ops::Tally bytes_sent_;
  ops::Tally bytes_received_;
};

}  // namespace mpid::daemon
