// A worker's links to the workers of other jobs: unix sockets on this machine, and UCX beyond it.
// They have a secret of their own, and last until one of the two jobs ends.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "daemon/net/transport.h"

namespace mpid::v1 {
class WorkerCard;
}  // namespace mpid::v1

namespace mpid::daemon {

// Equal in processes that can reach each other's abstract unix sockets, and never 0.
uint64_t MachineIdentity();

// For the thread that runs the gateway, or for one that has paused it. It throws
// std::runtime_error.
class ForeignLinks {
 public:
  struct Options {
    uint32_t job = 0;
    uint32_t node = 0;
    std::string devices;
    TransportOptions::Privacy privacy;
    std::chrono::seconds outage{};
    std::function<void(const std::string& cause)> on_failure;
    std::function<void(std::span<const std::byte> batch)> on_batch;
    // May come several times for one job. `cause` is empty if that has ended in order.
    std::function<void(uint32_t job, const std::string& cause)> on_job_gone;
  };

  explicit ForeignLinks(Options options);

  // Starts UCX if the card is for another machine.
  void FillCard(bool for_other_machine, v1::WorkerCard& card);
  // `node` is that worker's number in the segment.
  void Learn(const v1::WorkerCard& card, uint32_t node);
  void Forget(uint32_t job);

  // Drops the batch if the node is not known.
  void Send(uint32_t node, Batch& batch);
  bool HasRoom(uint32_t node) const;
  bool Progress();
  bool Arm();
  std::array<int, 2> fds() const { return {near_->fd(), far_ ? far_->fd() : -1}; }
  // Says that this job has ended in order, and waits until nothing that it has sent can be lost.
  void TakeLeave();

 private:
  struct Peer {
    uint64_t id = 0;
    Transport* transport = nullptr;
  };

  TransportOptions OptionsOfTransport();
  Transport& Far();
  void OnBatch(uint64_t peer, std::span<const std::byte> batch);

  const Options options_;
  const std::string secret_;
  std::map<uint32_t, Peer> peers_;  // By node.
  std::set<uint64_t> in_touch_;     // Those that a batch has gone to or come from.
  std::unique_ptr<Transport> near_;
  std::unique_ptr<Transport> far_;
};

}  // namespace mpid::daemon
