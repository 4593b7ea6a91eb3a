// A lane's part in puts and gets by RDMA (ops/rma/access.h). For targets it lends out the keys to
// their windows. For origins it has the NIC do each fragment, and answers in the target's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "daemon/net/frame.h"
#include "daemon/net/inbound.h"
#include "daemon/net/transport.h"
#include "ops/rma/access.h"

namespace mpid::daemon {

// To borrow or return a key.
struct KeyRequest {
  // Nothing if the frame holds some other access.
  static std::optional<KeyRequest> In(const Frame& frame);

  ops::ProcessId origin;
  ops::ProcessId target;
  bool borrows = false;
  uint64_t window = 0;
  uint64_t operation = 0;
};

// `peer` is the link to the other side's node.
class DirectAccesses {
 public:
  DirectAccesses(const ops::Node& node, BlockTransport& transport, Inbound& inbound)
      : node_(node), transport_(transport), inbound_(inbound) {}

  // The answer, as one frame.
  Batch Serve(uint64_t peer, const KeyRequest& request);
  void Forget(std::span<const uint32_t> worlds);

  // `give_back` is called when the cell has been read.
  void Put(uint64_t peer, ops::Cell& cell, std::function<void()> give_back);
  // False if there is no room for the result now.
  bool TryGet(uint64_t peer, ops::ProcessId origin, ops::ProcessId target,
              const ops::AccessRecord& record);

 private:
  struct Loan {
    std::unique_ptr<BlockTransport::Exposure> exposure;
    uint64_t borrowers = 0;
  };

  std::optional<ops::WindowKey> LendKey(uint64_t peer, const KeyRequest& request);
  void Start(uint64_t peer, const ops::AccessRecord& record, BlockTransport::Copy copy);

  const ops::Node& node_;
  BlockTransport& transport_;
  Inbound& inbound_;
  std::map<std::pair<ops::ProcessId, uint64_t>, Loan> loans_;  // By target and window.
};

}  // namespace mpid::daemon
