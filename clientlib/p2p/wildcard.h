// A receive or probe from MPI_ANY_SOURCE, in a job that survives failures. While a possible sender
// has failed and the program has not acknowledged that, waiting for a match is an error.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/p2p/operation_request.h"

namespace mpid::lib {

enum class WhenSuspended : uint8_t {
  kStayPosted,  // MPIX_ERR_PROC_FAILED_PENDING, and the request stays active.
  kGiveUp,      // MPIX_ERR_PROC_FAILED, for a call that leaves the program no request.
};

// `request` is posted, or else persistent.
RefPtr<Request> WatchWildcard(RefPtr<OperationRequest> request, Comm& comm, WhenSuspended when);

// For a probe that has found nothing.
void RequireWildcardsActive(Comm& comm);

}  // namespace mpid::lib
