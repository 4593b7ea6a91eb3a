// LAM/MPI's calls that find a rank, signal it, and name a request for mpictl.
#pragma once

#include <string_view>

#include "clientlib/comm/comm.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

// In both, `rank` is of the remote group, if there is one.
void LocateRank(const Comm& comm, int rank, int& node, int& pid);
// `signal` is one of LAM's numbers.
void SignalRank(const Comm& comm, int rank, int signal);

void NameRequest(Request& request, std::string_view name);
// Null for no request. It is good until the request is freed.
char* NameOfRequest(const Request* request);

}  // namespace mpid::lib
