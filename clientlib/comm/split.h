// The constructors that divide a communicator by what its members tell each other.
#pragma once

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

RefPtr<Comm> CommCreate(Comm& comm, Group& group);
RefPtr<Comm> CommSplit(Comm& comm, int color, int key);
// An unguided split records in `info` which resource it chose.
RefPtr<Comm> CommSplitType(Comm& comm, SplitType type, int key, Info* info);

}  // namespace mpid::lib
