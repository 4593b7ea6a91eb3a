// Puts operations into words. What programs chose comes out escaped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "diagnosis/rank_set.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::diagnosis {

// "MPI_COMM_WORLD", or its name in quotes and its id.
std::string NameOf(const v1::Communicator& communicator);
// Such as "synchronous send".
std::string KindOf(const v1::Operation& operation);
std::string Bytes(uint64_t bytes);

// "rank 3" or "any rank". The rank in the job follows, if it is not that in the communicator. With
// `self`, it is as "rank+1" where that means the same.
std::string PeerOf(const v1::Operation& operation, std::optional<RankId> self = std::nullopt);
// "tag 7" or "any tag".
std::string TagOf(const v1::Operation& operation);

// Such as "MPI_Bcast with root 0". `call` is the function that waits for it, if one does.
std::string CollectiveCall(const v1::Operation& operation, const std::string& call);

// What follows the name of a call or of a kind: "from rank 1, tag 7, on MPI_COMM_WORLD".
std::string Particulars(const v1::Operation& operation, std::optional<RankId> self = std::nullopt);

// Whether `call` waits for requests that other calls have started.
bool WaitsForRequests(const std::string& call);

}  // namespace mpid::diagnosis
