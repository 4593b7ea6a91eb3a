// The calls of user-level failure mitigation (ULFM). Revocations and agreements go to the job's
// first worker, which outlives every rank: so no failure can leave two ranks with different
// results.
#pragma once

#include "clientlib/comm/comm.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

void CommRevoke(Comm& comm);
bool CommIsRevoked(Comm& comm);

RefPtr<Group> CommGetFailed(Comm& comm);
// Returns how many failures are acknowledged now.
int CommAckFailed(Comm& comm, int count);
RefPtr<Group> CommGetAcknowledged(Comm& comm);

// `flags` is read now, and written when the request completes, even with an error.
RefPtr<Request> StartAgree(Comm& comm, int* flags);
// `shrunk` is set now, and gets its members when the request completes.
RefPtr<Request> StartShrink(Comm& comm, RefPtr<Comm>& shrunk);

}  // namespace mpid::lib
