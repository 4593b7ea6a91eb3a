// Ordered, authenticated delivery of batches of bytes between workers. The implementation on UCX is
// a plug-in, so that a job on one node never loads UCX.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mpid::daemon {

using Batch = std::vector<std::byte>;

// Bytes that cross the network from where they lie.
struct Block {
  std::span<std::byte> bytes;
  // The range that they lie in, which may be registered for good. Empty if there is none.
  std::span<std::byte> arena;
};
using Label = std::array<uint64_t, 2>;  // It travels with a block.

struct BlockEvents {
  // Room for one that arrives. Unless it `must` be found, there may be none for now.
  std::function<Block(size_t bytes, bool must)> find_room;
  // In order with the batches. With no label, the room was not used after all.
  std::function<void(uint64_t peer, const Label* label, std::span<std::byte> room)> on_arrival;
  // The end of Lend, whether or not the bytes have arrived.
  std::function<void(std::byte* bytes)> on_return;
};

struct TransportOptions {
  struct Privacy {
    bool encrypts = false;  // All that it sends, and it has its peers do the same.
    // If given, it also encrypts what it sends while this is not 0.
    const std::atomic<uint32_t>* private_talks = nullptr;
  };

  uint64_t self = 0;   // What the peers call this worker.
  std::string secret;  // Whoever proves that it has this may send here, even before it is added.
  Privacy privacy;
  std::string devices;
  bool may_omit_tcp = false;  // It then does so if it has RDMA, and the user has not chosen.
  size_t expected_peers = 1;
  std::chrono::seconds outage{};  // That a link must survive.
  // These two are called from Progress, and the second from Send too.
  std::function<void(uint64_t peer, std::span<const std::byte> batch)> on_batch;
  std::function<void(uint64_t peer, const std::string& cause)> on_link_lost;
  BlockEvents blocks;  // If it is to receive any.
  // If given, it hears which transports and devices each link has, at its first use.
  std::function<void(uint64_t peer, const std::string& means)> on_link_used;
  // On any thread: no link will work any more.
  std::function<void(const std::string& cause)> on_failure;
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
  // Whether more that is sent would leave soon. A link that is lost or unknown has room.
  virtual bool HasRoom(uint64_t peer) const = 0;

  // False if nothing happened.
  virtual bool Progress() = 0;
  // Returns when what was sent would arrive even if this process ended.
  virtual void Drain(Deadline deadline) = 0;

  // After a true Arm, fd() becomes readable as soon as Progress has something to do.
  virtual bool Arm() = 0;
  virtual int fd() const = 0;
};

// One that also carries blocks, as that on UCX does.
class BlockTransport : public Transport {
 public:
  struct Counts {
    uint64_t rendezvous = 0;  // Blocks that were fetched from a peer.
    uint64_t copies = 0;      // That have ended well.
    uint64_t registrations = 0;
  };
  // Memory that peers may read and write for as long as this exists.
  class Exposure {
   public:
    virtual ~Exposure() = default;
    virtual std::span<const std::byte> key() const = 0;
  };
  struct Copy {
    bool is_get = false;
    Block near;
    uint64_t far_address = 0;
    std::span<const std::byte> key;
    // True once the bytes are in place at either end. Perhaps before StartCopy returns.
    std::function<void(bool has_succeeded)> on_end;
  };

  // Sends a batch, if it is not empty, and then a block. The block's bytes must stay as they are
  // until BlockEvents::on_return.
  virtual void Lend(uint64_t peer, Batch& before, const Label& label, Block block) = 0;
  // Null unless the NIC would serve that peer's copies by itself.
  virtual std::unique_ptr<Exposure> Expose(uint64_t peer, std::span<std::byte> memory) = 0;
  // To or from a peer's Exposure. It keeps no order with anything else.
  virtual void StartCopy(uint64_t peer, Copy copy) = 0;
  virtual bool lacks_tcp() const = 0;
  // Before an arena's memory goes. No block of it may be lent.
  virtual void Unregister(const std::byte* arena) = 0;
  // For any thread.
  virtual Counts counts() const = 0;
};

// The plug-in's entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] BlockTransport* MpidOpenTransport(
    TransportOptions* options);

}  // namespace mpid::daemon
