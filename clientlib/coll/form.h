// The three ways to call a collective, and which of its arguments count at a rank.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/core/constants.h"
#include "ops/collective_tag.h"

namespace mpid::lib {

class Info;

using ops::coll::Form;

// No hint changes a persistent collective.
inline Form Persistent(const Info* /*hints*/) { return Form::kPersistent; }

inline bool IsRoot(int root, const Comm& comm) {
  return root == (comm.is_inter() ? kRoot : comm.rank());
}

// Whether this rank names a buffer of its own that goes to the root or comes from it. No rank in
// the root's group of an intercommunicator does.
inline bool HasOwnBuffer(const void* buffer, int root) { return root >= 0 && !IsInPlace(buffer); }

// These throw for a communicator without a topology.
int SourceCount(const Comm& comm);
int DestinationCount(const Comm& comm);

}  // namespace mpid::lib
