// MPI_Comm_join: two processes swap the names of ports over the program's socket, and then connect
// as any others do, with the same checks.
#pragma once

#include "clientlib/comm/comm.h"

namespace mpid::lib {

// None if they may not connect, or cannot. The socket is then as it was.
RefPtr<Comm> CommJoin(int socket);

}  // namespace mpid::lib
