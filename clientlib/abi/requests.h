// The shortcut of MPI_Wait and MPI_Test (clientlib/generator/shortcuts.py). After a computation the
// code and data are cold, and each page of them costs up to 0.4 µs.
#pragma once

#include "clientlib/abi/handles.h"
#include "clientlib/abi/statuses.h"
#include "clientlib/request/completion.h"

namespace mpid::lib::abi {

// Frees a request that is over plainly. False, with no effect, for any other handle.
inline bool CollectIfOver(MPI_Request* handle, MPI_Status* c_status) {
  const Requests requests(handle, 1, Encode(Request::kKind), "request");
  return requests.ClearIf(0, [c_status](const Request& request) {
    return request.CollectIfOver(c_status != MPI_STATUS_IGNORE, [c_status](const Status& status) {
      StoreStatus(*c_status, status);
    });
  });
}

}  // namespace mpid::lib::abi
