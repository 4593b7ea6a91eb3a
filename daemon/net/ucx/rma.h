// BlockTransport's exposures and copies, on UCX's remote memory access.
#pragma once

#include <ucp/api/ucp.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "daemon/net/transport.h"
#include "daemon/net/ucx/worker.h"

namespace mpid::daemon::ucx {

// Whether windows may be exposed on a link that has RDMA.
bool SuitsRma();

std::unique_ptr<BlockTransport::Exposure> Expose(Worker& worker, std::span<std::byte> memory);

// `on_end` must not throw. The copy's own is not used.
void StartCopy(Worker& worker, ucp_ep_h endpoint, const BlockTransport::Copy& copy,
               std::function<void(ucs_status_t)> on_end);

}  // namespace mpid::daemon::ucx
