// Carries records between this node's endpoints and those of other nodes. It reads what the ranks
// left in the node's network mailbox, sends it in batches, and writes what arrives into the
// addressee's inbox, just as a sender on the node would have.
//
//   batch: | from, to, kind, size | record | from, to, kind, size | record | ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/data_plane/transport.h"
#include "ops/endpoint/counters.h"
#include "ops/endpoint/node.h"
#include "shm/pool.h"

namespace mpid::daemon {

// For one progress thread, except where noted.
class Gateway {
 public:
  // `options.on_batch` is set here.
  Gateway(const ops::Site& site, TransportOptions options);

  // These four are for any thread.
  const std::string& address() const { return address_; }
  void SetAddresses(std::vector<std::string> address_of_node);
  uint64_t bytes_sent() const { return bytes_sent_.value(); }
  uint64_t bytes_received() const { return bytes_received_.value(); }

  // False if nothing happened.
  bool Progress();
  // After the thread has armed its bell: whether it may sleep until that rings or fd() is readable.
  bool PrepareToSleep();
  int fd() const { return transport_->fd(); }

 private:
  bool TakeAddresses();
  bool Forward();
  void Append(const ops::Channel& channel, const shm::Record& record);
  void Flush(uint32_t node);
  void Distribute(uint32_t node, std::span<const std::byte> batch);
  ops::Channel& ChannelFor(ops::ProcessId from, ops::ProcessId to);

  const ops::Site& site_;
  std::unique_ptr<Transport> transport_;
  std::string address_;

  std::mutex addresses_lock_;
  std::optional<std::vector<std::string>> new_addresses_;
  bool has_addresses_ = false;

  std::vector<Batch> batches_;  // By node.
  std::vector<uint32_t> nodes_with_batches_;
  shm::Pool pool_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, ops::Channel*> channels_;
  ops::Tally bytes_sent_;
  ops::Tally bytes_received_;
};

}  // namespace mpid::daemon
