// A send and a receive in one call.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

void Sendrecv(const void* sent, int64_t send_count, const Datatype& send_type, int dest,
              int send_tag, void* received, int64_t receive_count, const Datatype& receive_type,
              int source, int receive_tag, Comm& comm, Status& status);
RefPtr<Request> Isendrecv(const void* sent, int64_t send_count, const Datatype& send_type, int dest,
                          int send_tag, void* received, int64_t receive_count,
                          const Datatype& receive_type, int source, int receive_tag, Comm& comm);

void SendrecvReplace(void* buffer, int64_t count, const Datatype& type, int dest, int send_tag,
                     int source, int receive_tag, Comm& comm, Status& status);
RefPtr<Request> IsendrecvReplace(void* buffer, int64_t count, const Datatype& type, int dest,
                                 int send_tag, int source, int receive_tag, Comm& comm);

}  // namespace mpid::lib
