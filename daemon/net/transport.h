// Ordered, authenticated delivery of batches of bytes between workers. The implementation on UCX is
// a plug-in, so that a job on one node never loads UCX.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace mpid::daemon {

using Batch = std::vector<std::byte>;

struct TransportOptions {
  uint64_t self = 0;   // What the peers call this worker.
  std::string secret;  // Whoever shows it may send here, and need not have been added.
  std::string devices;
  // Both are called from Progress, and the second from Send too.
  std::function<void(uint64_t peer, std::span<const std::byte> batch)> on_batch;
  std::function<void(uint64_t peer, const std::string& cause)> on_link_lost;
};

// For one thread at a time. It throws std::runtime_error.
class Transport {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  virtual ~Transport() = default;

  virtual std::string address() const = 0;
  // Before the first Send to it.
  virtual void AddPeer(uint64_t peer, const std::string& address, const std::string& secret) = 0;
  // Begins to open the link ahead of its first use. If that fails, only the first Send says so.
  virtual void OpenEarly(uint64_t /*peer*/) {}
  // Closes the link, and drops what is still to be sent. Not from a callback.
  virtual void DropPeer(uint64_t peer) = 0;

  // Takes the batch's contents and leaves it empty. Opens the link if this is its first use.
  virtual void Send(uint64_t peer, Batch& batch) = 0;
  // False if nothing happened.
  virtual bool Progress() = 0;
  // Returns when what was sent would arrive even if this process ended.
  virtual void Drain(Deadline deadline) = 0;

  // After a true Arm, fd() becomes readable as soon as Progress has something to do.
  virtual bool Arm() = 0;
  virtual int fd() const = 0;
};

// The plug-in's one entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Transport* MpidOpenTransport(TransportOptions* options);

}  // namespace mpid::daemon
