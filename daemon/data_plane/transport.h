// Ordered, authenticated delivery of batches of bytes between a job's workers. The implementation,
// on UCX, is a plug-in, so that a job on one node never loads UCX.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace mpid::daemon {

using Batch = std::vector<std::byte>;

struct TransportOptions {
  uint32_t node = 0;
  uint32_t node_count = 0;
  std::string secret;
  std::string devices;
  // Both are called from Progress.
  std::function<void(uint32_t node, std::span<const std::byte> batch)> on_batch;
  std::function<void(uint32_t node, const std::string& cause)> on_link_lost;
};

// For one thread at a time. It throws std::runtime_error.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual std::string address() const = 0;
  // Before the first Send.
  virtual void SetAddresses(std::vector<std::string> address_of_node) = 0;

  // Takes the batch's contents and leaves it empty. Opens the link if this is its first use.
  virtual void Send(uint32_t node, Batch& batch) = 0;
  // False if nothing happened.
  virtual bool Progress() = 0;

  // After a true Arm, fd() becomes readable as soon as Progress has something to do.
  virtual bool Arm() = 0;
  virtual int fd() const = 0;
};

// The plug-in's one entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Transport* MpidOpenTransport(TransportOptions* options);

}  // namespace mpid::daemon
