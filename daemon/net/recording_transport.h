// A transport for tests, which keeps what it is given.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "daemon/net/lanes.h"
#include "daemon/net/transport.h"

namespace mpid::daemon {

using Sent = std::vector<std::pair<uint32_t, Batch>>;  // With the node.
using Lent = std::vector<std::pair<Label, Block>>;

class RecordingTransport final : public BlockTransport {
 public:
  RecordingTransport(Sent& sent, Lent& lent) : sent_(sent), lent_(lent) {}

  std::string address() const override { return "here"; }
  void AddPeer(uint64_t /*peer*/, const std::string& /*address*/,
               const std::string& /*secret*/) override {}
  void DropPeer(uint64_t /*peer*/) override {}
  void Send(uint64_t peer, Batch& batch) override {
    sent_.emplace_back(LaneId::Of(peer).node, std::exchange(batch, {}));
  }
  void Lend(uint64_t peer, Batch& before, const Label& label, Block block) override {
    if (!before.empty()) Send(peer, before);
    lent_.emplace_back(label, block);
  }
  bool HasRoom(uint64_t /*peer*/) const override { return true; }
  std::unique_ptr<Exposure> Expose(uint64_t /*peer*/, std::span<std::byte> /*memory*/) override {
    return nullptr;
  }
  void StartCopy(uint64_t /*peer*/, Copy copy) override { copy.on_end(false); }
  bool lacks_tcp() const override { return false; }
  void Unregister(const std::byte* /*arena*/) override {}
  Counts counts() const override { return {}; }
  bool Progress() override { return false; }
  void Drain(Deadline /*deadline*/) override {}
  bool Arm() override { return true; }
  int fd() const override { return -1; }

 private:
  Sent& sent_;
  Lent& lent_;
};

}  // namespace mpid::daemon
