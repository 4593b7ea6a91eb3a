// Sends in every mode: blocking, nonblocking and persistent. Ready mode is standard mode here.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

enum class SendMode : uint8_t { kStandard, kSynchronous, kBuffered };

void Send(SendMode mode, const void* buffer, int64_t count, const Datatype& type, int dest, int tag,
          Comm& comm);
RefPtr<Request> StartSend(SendMode mode, const void* buffer, int64_t count, const Datatype& type,
                          int dest, int tag, Comm& comm);
RefPtr<Request> InitSend(SendMode mode, const void* buffer, int64_t count, const Datatype& type,
                         int dest, int tag, Comm& comm);

// A standard send after which `data` may change at once.
RefPtr<Request> StartSendOfCopy(const ops::Buffer& data, int dest, int tag, Comm& comm);

}  // namespace mpid::lib
