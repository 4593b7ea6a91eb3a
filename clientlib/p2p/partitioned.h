// Partitioned communication (MPI 5.0, chapter 4). The two sides may partition the data differently,
// so it travels in slices that depend on its size alone. A slice leaves when every partition that
// it overlaps is ready. That waits for no handshake, and so needs no help from a rank that
// computes.
#pragma once

#include <cstdint>
#include <span>

#include "clientlib/comm/comm.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

RefPtr<Request> PsendInit(const void* buffer, int partitions, int64_t count, const Datatype& type,
                          int dest, int tag, Comm& comm);
RefPtr<Request> PrecvInit(void* buffer, int partitions, int64_t count, const Datatype& type,
                          int source, int tag, Comm& comm);

void PreadyRange(int low, int high, Request& request);
void PreadyList(std::span<const int> partitions, Request& request);
bool Parrived(Request* request, int partition);

}  // namespace mpid::lib
