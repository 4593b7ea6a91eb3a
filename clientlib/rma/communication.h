// Put, get and the accumulates (MPI 5.0, 12.3). Memory of the node's segment is reached by loads,
// stores and atomic instructions; everything else through the target's endpoint.
#pragma once

#include <cstdint>

#include "clientlib/datatype/datatype.h"
#include "clientlib/op/op.h"
#include "clientlib/rma/window.h"

namespace mpid::lib {

struct OriginData {
  const void* address;
  int64_t count;
  const Datatype* type;  // Null if the call does not use this buffer.
};

struct TargetData {
  int rank;
  int64_t displacement;
  int64_t count;
  const Datatype& type;
};

inline void CountDirect() { Driver().endpoint().by_rank.Count(ops::Work::kAccesses); }

// These three give the request of what is still under way, if anything is.
RefPtr<Request> Put(const OriginData& origin, const TargetData& target, Window& window);
RefPtr<Request> Get(const OriginData& result, const TargetData& target, Window& window);
RefPtr<Request> Accumulate(const OriginData& origin, const OriginData& result,
                           const TargetData& target, const Op& op, Window& window);

void FetchAndOp(const void* origin, void* result, const TargetData& target, const Op& op,
                Window& window);
void CompareAndSwap(const void* desired, const void* expected, void* result,
                    const TargetData& target, Window& window);

// For the calls that always give a request.
RefPtr<Request> OrFinished(RefPtr<Request> request, Window& window);

inline bool IsNoOp(const Op& op) {
  return op.predefined() && op.predefined_name<NamedOp>() == NamedOp::kNoOp;
}

}  // namespace mpid::lib
