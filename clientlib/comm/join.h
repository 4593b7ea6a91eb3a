// The constructors whose members have no one communicator on which all of them call. They find each
// other by a tag.
#pragma once

#include <string_view>

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

RefPtr<Comm> CommCreateGroup(Comm& comm, Group& group, int tag);
RefPtr<Comm> CommCreateFromGroup(Group& group, std::string_view tag, const Info* info,
                                 Errhandler* handler);

// `bridge` is null except at the local leader.
RefPtr<Comm> IntercommCreate(Comm& local, int local_leader, Comm* bridge, int remote_leader,
                             int tag);
// `remote` is null except at the local leader.
RefPtr<Comm> IntercommCreateFromGroups(Group& local, int local_leader, Group* remote,
                                       int remote_leader, std::string_view tag, const Info* info,
                                       Errhandler* handler);
RefPtr<Comm> IntercommMerge(Comm& inter, bool high);

}  // namespace mpid::lib
