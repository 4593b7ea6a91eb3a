// Requests that the program completes itself (MPI 5.0, 13.2).
#pragma once

#include "clientlib/core/callback.h"
#include "clientlib/request/request.h"

namespace mpid::lib {

RefPtr<Request> GrequestStart(GrequestQueryFunction query, GrequestFreeFunction free,
                              GrequestCancelFunction cancel, void* extra_state);
void GrequestComplete(Request& request);

}  // namespace mpid::lib
