// The wait and test family (MPI 5.0, 3.7.3 to 3.7.6), starting, cancelling and freeing.
#pragma once

#include <cstdint>
#include <span>

#include "clientlib/core/status.h"
#include "clientlib/core/views.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

enum class Completion : uint8_t {
  kWait,
  kTest,
  kLook,  // As kTest, but leaves the requests as they are: MPI_Request_get_status.
};

using Requests = HandleArray<Request>;

// Each returns the call's flag.
bool CompleteOne(Completion how, HandleVariable<Request> request, Status& status);
bool CompleteAll(Completion how, Requests requests, StatusArray statuses);
bool CompleteAny(Completion how, Requests requests, int& index, Status& status);
void CompleteSome(Completion how, Requests requests, int& count, std::span<int> indices,
                  StatusArray statuses);

bool RequestGetStatus(Request* request, Status& status);
void Startall(Requests requests);

}  // namespace mpid::lib
